//! The keys of records: `KIND/SPACE/…`, in printable ASCII.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Simulation;
use crate::digest;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
/// Databases bound the size of a key, so a longer part gives way to its digest.
const PART_BYTES: usize = 160;

/// A name as a part of a key. Different names give different parts, and none holds `/`, `@` or `~`.
pub(crate) fn escape(name: &str) -> Cow<'_, str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b':'));
    let escaped = if is_plain { Cow::from(name) } else { utf8_percent_encode(name, ESCAPED).into() };
    if escaped.len() > PART_BYTES { format!("={}", digest::short(&[name])).into() } else { escaped }
}

/// The records of one tenant, in real life or in one scenario. No key of one space starts with another's.
#[derive(Clone, Debug)]
pub(crate) struct Space {
    pub(crate) tenant: Option<String>,
    pub(crate) simulation: Option<String>,
    /// `@TENANT`, after `sim.KEY` in a scenario.
    part: String,
}

impl Space {
    pub(super) fn new(tenant: Option<&str>, simulation: Option<Simulation>) -> Self {
        let tenant = tenant.filter(|tenant| !tenant.is_empty());
        let scenario = simulation.map(|simulation| format!("sim.{}", simulation.key)).unwrap_or_default();
        let part = [&scenario, "@", &escape(tenant.unwrap_or_default())].concat();
        Self { tenant: tenant.map(Into::into), simulation: simulation.map(|simulation| simulation.id.into()), part }
    }

    pub(super) fn of_entry(key: &str, tenant: Option<&str>, simulation: Option<&str>) -> Self {
        let scenario = key.strip_prefix("sim.").and_then(|rest| rest.split('@').next());
        let facts = &serde_json::Value::Null;
        match simulation.map(|id| Simulation { id, key: scenario.unwrap_or_default(), facts }) {
            None if tenant.is_none() && key.starts_with('~') => Self::of_store(),
            simulation => Self::new(tenant, simulation),
        }
    }

    /// For what is done to the store as a whole. Its keys sort after those of every tenant.
    pub(crate) fn of_store() -> Self {
        Self { tenant: None, simulation: None, part: "~".into() }
    }

    /// The prefix of a kind's keys: one tenant's, or else every tenant's. Scenarios are left out.
    pub(crate) fn prefix(kind: &str, tenant: Option<&str>) -> String {
        tenant.map_or_else(|| format!("{kind}/@"), |tenant| Self::new(Some(tenant), None).key(kind, &[""]))
    }

    pub(crate) fn key(&self, kind: &str, names: &[&str]) -> String {
        let mut key = String::with_capacity(128);
        if !kind.is_empty() {
            key.extend([kind, "/"]);
        }
        key.push_str(&self.part);
        names.iter().for_each(|name| key.extend(["/", &escape(name)]));
        key
    }

    /// An id for people to pass around, which finds its record with no tenant beside it.
    pub(crate) fn id(&self, prefix: &str, digest: &str) -> String {
        [prefix, digest, if self.part == "@" { "" } else { "@" }, self.part.strip_prefix('@').unwrap_or(&self.part)]
            .concat()
    }

    /// The key of the record that an [`id`](Self::id) names.
    pub(crate) fn key_of(kind: &str, id: &str) -> String {
        let (local, space) = id.split_once('@').unwrap_or((id, ""));
        let is_ours =
            space.len() <= 2 * PART_BYTES && space.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'/');
        let mark = if space.contains('@') { "" } else { "@" };
        [kind, "/", mark, if is_ours { space } else { "~" }, "/", &escape(local)].concat()
    }
}
