//! What a report shows beyond the journal's text: how each decision came about, and under which terms.

use bumpalo::Bump;

use super::replay;
use crate::protocol::{GetTerms, Inspect, Inspected, JsonText, Page, Row, Table};
use crate::records::journal::{Entry, Kind};
use crate::records::{Work, Worked};
use crate::value::{Map, Value, json};

pub(crate) fn inspect(work: &Work, Inspect { prefix }: &Inspect) -> Worked<Page<Inspected>> {
    let (rows, next) = work.scan(Table::Journal, prefix, work.cursor)?;
    let (mut items, mut arena) = (Vec::new(), Bump::new());
    for Row { key, value, .. } in rows {
        let mut item = Inspected { key: key.clone(), line: value.clone(), ..Inspected::default() };
        if let Some(entry) = Entry::parse(value).filter(|entry| entry.header.kind == Kind::Decision) {
            arena.reset();
            let mut facts = Vec::new();
            match replay::decide(work, &arena, None, key, &entry, Some(&mut facts)) {
                Ok(again) if Some(again.code) == entry.header.code => {
                    (item.trace, item.facts) = (again.trace.unwrap_or_default(), facts);
                }
                // That trace would explain a decision which was never made.
                Ok(again) => item.untraced = Some(["decided again, it comes out as ", again.code.as_str()].concat()),
                Err(why) => item.untraced = Some(why),
            }
        }
        items.push(item);
    }
    Ok(Page { items, next })
}

pub(crate) fn terms(work: &Work, GetTerms { digest }: &GetTerms) -> Option<JsonText> {
    let (stored, arena) = (work.stored_policy(digest)?, Bump::new());
    let document = stored.policy().document.as_map()?;
    let terms = Map::merged(&arena, document.iter().filter(|(key, _)| *key != "context_store"));
    Some(json::write(Value::Map(terms)))
}
