//! Facts that are not in the policy: live ones from the application, and those kept in the store.

use bumpalo::Bump;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::evidence::Fact;
use crate::expr::{Collection, Source};
use crate::policy;
use crate::protocol::{FailureCode, Json, ListFacts, Page, PutFacts, Table};
use crate::records::journal::{Chain, Header, Kind, OPERATOR_FLOW};
use crate::records::{Space, Work, Worked, decode};
use crate::value::document::Focus;
use crate::value::text::{Quoted, suggest};
use crate::value::{Builder, Value, json};
use crate::{bounds, digest};

const FACTS: &str = "fact";

/// It has its key, since a long one is only a digest in the record's.
#[derive(Deserialize, Serialize)]
struct Stored<K, V> {
    key: K,
    value: V,
}

/// `None` if the application has yet to be asked.
pub(super) fn look_up(work: &Work, space: &Space, arena: &Bump, collection: &Collection, key: &str) -> Option<Fact> {
    let stored = |space: &Space| work.records.text(&space.key(FACTS, &[collection.name, key]));
    let text: Result<Option<String>, String> = match (work.simulation, collection.source) {
        (Some(simulation), _) => {
            let fixture =
                || work.policy?.document.get("context_store")?.get(collection.name)?.get(key).map(json::write);
            Ok(simulation
                .facts
                .get(collection.name)
                .and_then(|records| records.get(key))
                .map(Json::to_string)
                .or_else(fixture))
        }
        (None, Source::Stored) => {
            let row = stored(space).or_else(|| stored(&work.space(None)));
            let value = |row: &str| {
                serde_json::from_str::<Stored<String, &RawValue>>(row).map(|stored| stored.value.get().into())
            };
            row.map(|row| value(&row)).transpose().map_err(|error| format!("the stored record is damaged: {error}"))
        }
        (None, _) => {
            let fetched = work.facts.iter().find(|fact| fact.collection == collection.name && fact.key == key)?;
            fetched.error.clone().map_or_else(|| Ok(fetched.value.clone()), Err)
        }
    };
    let record = text.and_then(|text| match text {
        Some(text) if text.len() > bounds::RESULT_BYTES => Err("the record is larger than 8 MiB".into()),
        text => json::data(arena, text.as_deref().unwrap_or("null")).map_err(|flaw| flaw.message().into()),
    });
    let value = record.as_ref().ok().filter(|record| !matches!(record, Value::Null)).copied().map(json::raw);
    Some(Fact { collection: collection.name.into(), key: key.into(), value, error: record.err() })
}

pub(crate) fn put(work: &Work, PutFacts { tenant, facts }: &PutFacts) -> Worked<usize> {
    let (arena, space) = (Bump::new(), work.space(tenant.as_deref()));
    let collections = policy::read(&mut Builder::for_policy(&arena), facts, FailureCode::InvalidContext, |_, root| {
        let root = policy::facts_in_file(root);
        for (name, records) in root.members() {
            records.data();
            records.map();
            let declared =
                work.policy.map(|policy| policy.collections.iter().filter(|own| matches!(own.source, Source::Stored)));
            if let Some(names) =
                declared.map(|stored| stored.map(|own| own.name)).filter(|names| names.clone().all(|own| own != name))
            {
                records.complain(
                    Focus::Key,
                    format!("the policy has no {} under `stored_facts`", Quoted(name)),
                    suggest(name, names),
                );
            }
        }
        root.map()
    })?;
    let mut counts = std::collections::BTreeMap::<String, usize>::new();
    for (name, records) in collections.iter().map(|(name, records)| (name, records.as_map().unwrap_or_default())) {
        for (key, value) in records.iter() {
            let record_key = space.key(FACTS, &[name, key]);
            if let Value::Null = value {
                work.records.delete(&record_key)
            } else {
                work.records.put(&record_key, &Stored { key, value })
            }
        }
        counts.insert(name.into(), records.len());
    }
    let payload = serde_json::json!({ "records": counts, "digest": digest::of_value(Value::Map(collections)) });
    Chain::open(work, &space, OPERATOR_FLOW)?.append(Header { kind: Kind::Facts, ..Header::default() }, payload);
    Ok(counts.values().sum())
}

pub(crate) fn list(work: &Work, ListFacts { tenant, collection }: &ListFacts) -> Worked<Page<(String, Json)>> {
    let (rows, next) =
        work.scan(Table::Records, &work.space(tenant.as_deref()).key(FACTS, &[collection, ""]), work.cursor)?;
    let items = rows.iter().map(|row| decode(&row.key, &row.value).map(|Stored { key, value }| (key, value)));
    Ok(Page { items: items.collect::<Worked<_>>()?, next })
}
