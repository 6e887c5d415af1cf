//! What the readers of JSON and YAML share: where their values go, and what they refuse.

use std::collections::HashSet;

use bumpalo::Bump;
use foldhash::fast::FixedState;

use super::text::Quoted;
use super::{Entry, MAX_EXACT, Map, Value};
use crate::bounds;

/// Why input cannot become a value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Flaw {
    /// It passes a stated limit.
    TooLarge(String),
    /// It is malformed, or holds something that JSON cannot keep whole.
    Invalid(String),
}

impl Flaw {
    #[cold]
    pub(crate) fn too_deep() -> Self {
        Self::TooLarge(format!("lists and maps nest deeper than {}", bounds::NESTING))
    }

    #[cold]
    pub(crate) fn duplicate(key: &str) -> Self {
        Self::Invalid(format!("the key {} stands twice", Quoted(key)))
    }

    #[cold]
    pub(super) fn special(key: &str) -> Self {
        Self::Invalid(format!("the key {} cannot be kept whole", Quoted(key)))
    }

    #[cold]
    pub(crate) fn inexact() -> Self {
        Self::Invalid("a number past 2^53 cannot be kept whole; write it as a string".into())
    }

    pub(crate) fn message(&self) -> &str {
        match self {
            Self::TooLarge(message) | Self::Invalid(message) => message,
        }
    }
}

/// Longer strings rarely repeat.
const INTERNED_BYTES: usize = 40;

pub(crate) struct Builder<'a> {
    pub(crate) arena: &'a Bump,
    /// Present for a policy: one address for each name makes its lookups cheap and its facts small.
    interned: Option<HashSet<&'a str, FixedState>>,
    /// Set for what no tool will get, where an unread 64-bit id must not spoil the rest.
    pub(super) is_lenient: bool,
    /// The members of the lists and maps that are still open. A list's have empty keys.
    pub(super) open: Vec<Entry<'a>>,
}

impl<'a> Builder<'a> {
    /// For arguments, whose numbers must be exact.
    pub(crate) fn for_data(arena: &'a Bump) -> Self {
        Self { arena, interned: None, is_lenient: false, open: Vec::new() }
    }

    /// For a policy, whose schemas may name bounds such as 2^63.
    pub(crate) fn for_policy(arena: &'a Bump) -> Self {
        Self { interned: Some(HashSet::default()), ..Self::for_data(arena) }
    }

    pub(crate) fn text(&mut self, text: &str) -> &'a str {
        match &mut self.interned {
            Some(interned) if text.len() <= INTERNED_BYTES => interned.get(text).copied().unwrap_or_else(|| {
                let copy = &*self.arena.alloc_str(text);
                interned.insert(copy);
                copy
            }),
            _ => self.arena.alloc_str(text),
        }
    }

    pub(super) fn number(&self, number: f64) -> Result<Value<'a>, Flaw> {
        if self.interned.is_some() || self.is_lenient { Ok(Value::Number(number + 0.0)) } else { exact(number) }
    }

    pub(super) fn key(&self, key: &'a str) -> Result<&'a str, Flaw> {
        let is_strict = self.interned.is_none() && !self.is_lenient;
        if is_strict && is_special_key(key) { Err(Flaw::special(key)) } else { Ok(key) }
    }

    pub(super) fn close_list(&mut self, start: usize) -> Value<'a> {
        Value::List(self.arena.alloc_slice_fill_iter(self.open.drain(start..).map(|(_, item)| item)))
    }

    /// Fails with a key that stands twice.
    pub(super) fn close_map(&mut self, start: usize) -> Result<Map<'a>, &'a str> {
        Map::new(self.arena, self.arena.alloc_slice_fill_iter(self.open.drain(start..)))
    }
}

/// Adding zero turns `-0` into `0`, which JSON does not tell apart.
#[inline]
pub(super) fn exact<'a>(number: f64) -> Result<Value<'a>, Flaw> {
    if number.abs() <= MAX_EXACT { Ok(Value::Number(number + 0.0)) } else { Err(Flaw::inexact()) }
}

/// JavaScript and serde_json give these keys a meaning of their own, so a tool could see other values
/// than the kernel did.
#[inline(always)]
pub(crate) fn is_special_key(key: &str) -> bool {
    matches!(key.as_bytes(), [b'_' | b'$', ..]) && (key == "__proto__" || key.starts_with("$serde_json::private"))
}
