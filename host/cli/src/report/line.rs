//! A journal entry, read leniently: a damaged one must be shown too.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Line<'l> {
    /// Empty if the entry cannot be read.
    pub(super) kind: &'l str,
    pub(super) tenant: Option<String>,
    pub(super) simulation: Option<String>,
    pub(super) dfid: String,
    pub(super) seq: u64,
    pub(super) time: &'l str,
    pub(super) policy: Option<&'l str>,
    pub(super) agent: Option<String>,
    pub(super) tool: Option<String>,
    pub(super) verdict: Option<&'l str>,
    pub(super) code: Option<&'l str>,
    pub(super) status: Option<&'l str>,
    pub(super) hash: &'l str,
    /// None once it is erased.
    #[serde(borrow)]
    pub(super) payload: Option<Fields<'l>>,
}

/// The members of an object, as they are written, so that no number is rounded.
#[derive(Default, Deserialize)]
pub(super) struct Fields<'l>(#[serde(borrow)] BTreeMap<&'l str, &'l RawValue>);

impl<'l> Line<'l> {
    pub(super) fn parse(text: &'l str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    pub(super) fn is_mark(&self) -> bool {
        matches!(self.kind, "SIMULATION_START" | "SIMULATION_END")
    }

    pub(super) fn fields(&self) -> &Fields<'l> {
        static NONE: Fields = Fields(BTreeMap::new());
        self.payload.as_ref().unwrap_or(&NONE)
    }
}

impl<'l> Fields<'l> {
    /// A string's text, or any other value's JSON. What is null or empty gives nothing.
    pub(super) fn text(&self, name: &str) -> Option<Cow<'l, str>> {
        let json = self.0.get(name)?.get();
        let text = || if json.starts_with('"') { serde_json::from_str(json).ok().map(Cow::Owned) } else { None };
        (!matches!(json, "null" | "\"\"" | "[]" | "{}")).then(|| text().unwrap_or(json.into()))
    }

    /// The member as a `T`, or else an empty one.
    pub(super) fn get<T: Deserialize<'l> + Default>(&self, name: &str) -> T {
        self.0.get(name).and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'l str> {
        self.0.keys().copied()
    }
}
