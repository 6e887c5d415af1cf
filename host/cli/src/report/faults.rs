//! What the kernel found wrong with the chains, by the key of the entry.

use std::collections::BTreeSet;

use dimgate::protocol::Selected;
use dimgate::{Error, Gate};

#[derive(Default)]
pub(super) struct Faults(BTreeSet<(String, String)>);

/// What the keys of an entry's flow start with.
pub(super) fn flow_of(key: &str) -> &str {
    key.trim_end_matches(|letter| letter != '/')
}

impl Faults {
    pub(super) fn find(gate: &Gate, part: &Selected) -> Result<Self, Error> {
        // A fault of a flow's head is filed after the flow's entries.
        let filed = |(key, what): (String, _)| {
            (key.strip_prefix("flow/").map_or(key.clone(), |flow| format!("{flow}/head")), what)
        };
        let mut faults = BTreeSet::new();
        for page in gate.verify_part(part) {
            faults.extend(page?.faults.into_iter().map(filed));
        }
        Ok(Self(faults))
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// In order, from a key on.
    pub(super) fn since(&self, key: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0.range((key.into(), String::new())..).map(|(key, what)| (key.as_str(), what.as_str()))
    }

    pub(super) fn at(&self, key: &str) -> Vec<&str> {
        self.since(key).take_while(|(at, _)| *at == key).map(|(_, what)| what).collect()
    }

    pub(super) fn touch(&self, flow: &str) -> bool {
        self.since(flow).next().is_some_and(|(key, _)| key.starts_with(flow))
    }

    /// Those of the flow that lie past its last entry.
    pub(super) fn after(&self, last: &str) -> impl Iterator<Item = (&str, &str)> {
        self.since(last)
            .skip_while(move |(key, _)| *key == last)
            .take_while(move |(key, _)| key.starts_with(flow_of(last)))
    }
}
