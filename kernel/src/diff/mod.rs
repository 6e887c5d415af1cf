//! What a new policy allows that an old one did not. Whatever cannot be proved narrower counts as wider.

mod bounds;
mod contracts;
mod schemas;
mod tools;

use std::collections::HashSet;

use foldhash::fast::FixedState;

use crate::policy::{Policy, Screen};
use crate::protocol::Difference;
use crate::protocol::Direction::{self, Narrower, Neutral, Wider};
use crate::value::text::{Brief, Plain, Quoted};
use crate::value::{Map, Value, json};

pub(crate) fn diff<'a>(old: &Policy<'a>, new: &Policy<'a>) -> Vec<Difference> {
    let mut diff = Diff { old, new, found: Vec::new() };
    if old.digest != new.digest {
        diff.contracts();
        diff.tools();
        diff.limits();
        diff.facts();
        diff.screens();
    }
    diff.found
}

struct Diff<'p, 'a> {
    old: &'p Policy<'a>,
    new: &'p Policy<'a>,
    found: Vec<Difference>,
}

/// A part of the old policy and the same part of the new. Each is null where it is absent.
#[derive(Clone, Copy)]
struct Pair<'a>(Value<'a>, Value<'a>);

impl<'a> Pair<'a> {
    fn get(self, key: &str) -> Self {
        Self(self.0.get(key).unwrap_or_default(), self.1.get(key).unwrap_or_default())
    }

    fn is_same(self) -> bool {
        json::write(self.0) == json::write(self.1)
    }

    fn is_added(self) -> bool {
        matches!(self.0, Value::Null)
    }

    fn is_removed(self) -> bool {
        matches!(self.1, Value::Null)
    }

    /// The members of two maps that differ.
    fn changes(self) -> impl Iterator<Item = (&'a str, Self)> {
        let [old, new] = [self.0, self.1].map(|map| map.as_map().unwrap_or_default());
        let keys = old.keys().chain(new.keys().filter(move |key| old.get(key).is_none()));
        keys.map(move |key| (key, self.get(key))).filter(|(_, pair)| !pair.is_same())
    }

    /// Whether the new number is no greater, or the new list has nothing that the old lacks.
    fn shrinks(self) -> bool {
        match self {
            Self(Value::Number(old), Value::Number(new)) => new <= old,
            Self(Value::List(old), Value::List(new)) => {
                let mut known = HashSet::<_, FixedState>::default();
                old.iter().for_each(|item| _ = known.insert(json::write(*item)));
                new.iter().all(|item| known.contains(&json::write(*item)))
            }
            _ => false,
        }
    }

    fn grows(self) -> bool {
        Self(self.1, self.0).shrinks()
    }
}

fn narrower_if(proved: bool) -> Direction {
    if proved { Narrower } else { Wider }
}

impl<'a> Diff<'_, 'a> {
    fn documents(&self) -> Pair<'a> {
        Pair(self.old.document, self.new.document)
    }

    fn note(&mut self, direction: Direction, path: &[&str], message: String) {
        self.found.push(Difference { direction, path: path.join("."), message });
    }

    fn note_change(&mut self, direction: Direction, path: &[&str], pair: Pair) {
        let (old, new) = (Brief(Plain(pair.0)), Brief(Plain(pair.1)));
        let message = match pair {
            _ if pair.is_added() => format!("added: {new}"),
            _ if pair.is_removed() => format!("removed: {old}"),
            _ => format!("{old} becomes {new}"),
        };
        self.note(direction, path, message);
    }

    fn limits(&mut self) {
        let arena = bumpalo::Bump::new();
        let by_name = |list: Value<'a>| {
            let named = list
                .as_list()
                .unwrap_or_default()
                .iter()
                .filter_map(|limit| Some((limit.get("name")?.as_str()?, *limit)));
            Value::Map(Map::merged(&arena, named))
        };
        let lists = self.documents().get("limits");
        for (name, limit) in Pair(by_name(lists.0), by_name(lists.1)).changes() {
            if limit.is_added() || limit.is_removed() {
                let message =
                    if limit.is_added() { "added" } else { "removed; under another name it would start from zero" };
                self.note(narrower_if(limit.is_added()), &["limits", name], message.into());
                continue;
            }
            for (key, pair) in limit.changes() {
                let direction = match key {
                    "feedback" => Neutral,
                    "max" => narrower_if(pair.shrinks()),
                    "tools" => narrower_if(pair.is_removed() || pair.grows()),
                    "window" => narrower_if(pair.is_removed() || bounds::durations(pair).grows()),
                    // Another `per` starts from zero, and another `sum` may count less.
                    _ => Wider,
                };
                self.note_change(direction, &["limits", name, key], pair);
            }
        }
    }

    fn facts(&mut self) {
        // A record in any collection can make a resource exist.
        let searches_all = self.new.agents.iter().any(|agent| agent.environments.is_some());
        let is_new = |name: &str| self.old.collections.iter().all(|collection| collection.name != name);
        let mut changes = Vec::new();
        for (name, records) in self.documents().get("context_store").changes() {
            let keys: Vec<_> = records.changes().map(|(key, _)| key).collect();
            let message = match keys.first() {
                _ if records.is_added() => "added".into(),
                _ if records.is_removed() => "removed".into(),
                Some(first) => format!("{} of its records differ, the first {}", keys.len(), Quoted(first)),
                None => "changed".into(),
            };
            changes.push((is_new(name), ["context_store", name], message));
        }
        for key in ["live_facts", "stored_facts"] {
            let lists = self.documents().get(key);
            let has = |list: Value, name: &str| list.one_or_many().iter().any(|item| item.as_str() == Some(name));
            let names = [lists.0, lists.1]
                .into_iter()
                .flat_map(|list| list.as_list().unwrap_or_default())
                .filter_map(|name| name.as_str());
            for name in names.filter(|name| has(lists.0, name) != has(lists.1, name)) {
                changes.push((is_new(name), [key, name], if has(lists.1, name) { "added" } else { "removed" }.into()));
            }
        }
        for (is_new, path, message) in changes {
            self.note(if is_new && !searches_all { Neutral } else { Wider }, &path, message);
        }
    }

    fn screens(&mut self) {
        let (old, new) = (self.old, self.new);
        let find = |all: &'_ [Screen<'a>], id: &str| all.iter().position(|screen| screen.id == id);
        for screen in new.screens.iter().filter(|screen| find(&old.screens, &screen.id).is_none()) {
            self.note(Narrower, &["screens", screen.name], "added".into());
        }
        for was in &old.screens {
            let Some(now) = find(&new.screens, &was.id).and_then(|position| new.screens.get(position)) else {
                self.note(if was.enabled { Wider } else { Neutral }, &["screens", was.name], "removed".into());
                continue;
            };
            for (key, pair) in Pair(was.stated, now.stated).changes().filter(|(key, _)| !["id", "about"].contains(key))
            {
                let direction = match key {
                    "name" | "description" | "priority" => Neutral,
                    _ if !was.enabled => Narrower,
                    "enabled" => narrower_if(now.enabled),
                    "action" => narrower_if(now.action > was.action),
                    "confidence_threshold" => narrower_if(now.threshold <= was.threshold),
                    "stage" => narrower_if(now.stage == was.stage),
                    _ => Wider,
                };
                self.note_change(direction, &["screens", was.name, key], pair);
            }
        }
    }
}
