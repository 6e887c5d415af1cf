//! The Rust process of the store, crash and race tests: a request on each input line, its answer on each
//! output line. `tests/stores/node/worker.mjs` does the same in Node.

mod calls;
mod steps;

use std::time::Duration;

use dimgate::store::{self, PostgresStore, SqliteStore, Store};
use dimgate::{Error, FailureCode, Gate, Policy};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Request {
    /// With a policy it opens a gate, and otherwise the bare store.
    Open {
        location: String,
        busy_timeout: Option<u64>,
        policy: Option<String>,
    },
    Step(steps::Step),
    Run(calls::Run),
    Audit {},
}

enum Opened {
    Nothing,
    Store(Box<dyn Store>),
    Gate(Gate),
}

fn open(location: &str, busy_timeout: Option<Duration>) -> Result<Box<dyn Store>, Error> {
    Ok(match busy_timeout {
        None => store::open(location)?,
        Some(timeout) if location.contains("://") => Box::new(PostgresStore::open(location)?.busy_timeout(timeout)),
        Some(timeout) => Box::new(SqliteStore::open(location)?.busy_timeout(timeout)),
    })
}

fn answer(opened: &mut Opened, request: Request) -> Result<Value, Error> {
    match (request, &*opened) {
        (Request::Open { location, busy_timeout, policy }, _) => {
            let store = open(&location, busy_timeout.map(Duration::from_millis))?;
            *opened = match policy {
                Some(policy) => {
                    Opened::Gate(Gate::builder().policy(&Policy::parse(&policy)?).boxed_store(store).open()?)
                }
                None => Opened::Store(store),
            };
            Ok(Value::Null)
        }
        (Request::Step(step), Opened::Store(store)) => steps::perform(store.as_ref(), step),
        (Request::Run(run), Opened::Gate(gate)) => run.through(gate),
        (Request::Audit {}, Opened::Gate(gate)) => {
            Ok(json!({ "verified": gate.verify(None)?, "replayed": gate.replay(None)? }))
        }
        _ => Err(Error::new(FailureCode::BadRequest, "that is not open")),
    }
}

/// Inside an async task, where a store must work too. The lanes of a run are plain threads.
fn main() -> std::io::Result<()> {
    tokio::runtime::Builder::new_current_thread().build()?.block_on(async { serve() })
}

fn serve() -> std::io::Result<()> {
    let mut opened = Opened::Nothing;
    for line in std::io::stdin().lines() {
        let answer = answer(&mut opened, serde_json::from_str(&line?)?);
        println!("{}", answer.unwrap_or_else(|error| json!({ "error": error.code(), "message": error.to_string() })));
    }
    Ok(())
}
