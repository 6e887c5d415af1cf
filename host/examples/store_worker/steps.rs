//! Runs the steps of `tests/stores/cases.mjs` on any store.

use dimgate::protocol::Table;
use dimgate::store::{Change, Store};
use dimgate::{Error, FailureCode};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Step {
    Get(Table, Vec<String>),
    Scan(Table, String, String, usize),
    /// The first change, and one for each conflict. It gives the fresh records of each conflict.
    Commit(Vec<Change>),
    Now(),
    SecretKey(),
}

pub(crate) fn perform(store: &dyn Store, step: Step) -> Result<Value, Error> {
    Ok(match step {
        Step::Get(table, keys) => {
            let mut rows = store.get(table, &keys)?;
            rows.sort_by(|a, b| a.key.cmp(&b.key));
            json!(rows)
        }
        Step::Scan(table, after, before, limit) => json!(store.scan(table, &after, &before, limit)?),
        Step::Commit(changes) => {
            let (mut changes, mut conflicts) = (changes.into_iter(), Vec::new());
            let mut next = || changes.next().ok_or_else(|| Error::new(FailureCode::KernelFault, "no change is left"));
            store.commit(next()?, &mut |fresh| {
                conflicts.push(fresh);
                next()
            })?;
            json!(conflicts)
        }
        Step::Now() => json!(store.now()),
        Step::SecretKey() => json!(store.secret_key()?),
    })
}
