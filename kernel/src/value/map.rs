//! Maps with string keys.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use bumpalo::Bump;
use foldhash::fast::FixedState;

use super::Value;

pub(crate) type Entry<'a> = (&'a str, Value<'a>);

/// Up to this many entries, a scan beats hashing.
const SMALL: usize = 8;
/// Slots tried before a lookup turns to binary search. The hash has no secret, so keys can be made
/// to collide; this bounds what they cost.
const PROBES: usize = 8;

/// Entries are sorted by key, so that no answer depends on the order in which a host lists them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Map<'a> {
    entries: &'a [Entry<'a>],
    /// Behind a second reference to keep `Value` at 16 bytes. A slot holds a position plus one.
    slots: Option<&'a &'a [u32]>,
}

impl<'a> Map<'a> {
    /// Fails with a key that stands twice.
    #[inline]
    pub(crate) fn new(arena: &'a Bump, entries: &'a mut [Entry<'a>]) -> Result<Self, &'a str> {
        if !entries.is_sorted_by(|a, b| order(a.0, b.0).is_lt()) {
            entries.sort_unstable_by(|a, b| order(a.0, b.0));
            if let Some([(key, _), _]) = entries.array_windows().find(|[a, b]| same(a.0, b.0)) {
                return Err(key);
            }
        }
        let slots = (entries.len() > SMALL).then(|| &*arena.alloc(index(arena, entries)));
        Ok(Self { entries, slots })
    }

    /// A map in which the last entry for a key wins.
    pub(crate) fn merged(arena: &'a Bump, entries: impl IntoIterator<Item = Entry<'a>>) -> Self {
        let unique = std::collections::BTreeMap::from_iter(entries);
        Self::new(arena, arena.alloc_slice_fill_iter(unique)).unwrap_or_default()
    }

    pub(crate) fn entries(self) -> &'a [Entry<'a>] {
        self.entries
    }

    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = Entry<'a>> + Clone {
        self.entries.iter().copied()
    }

    pub(crate) fn keys(self) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub(crate) fn len(self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(crate) fn get(self, key: &str) -> Option<Value<'a>> {
        self.find(key).map(|entry| entry.1)
    }

    #[inline]
    pub(crate) fn find(self, key: &str) -> Option<&'a Entry<'a>> {
        match self.slots {
            None => self.entries.iter().find(|entry| same(entry.0, key)),
            Some(slots) => self.find_hashed(slots, key),
        }
    }

    fn find_hashed(self, slots: &[u32], key: &str) -> Option<&'a Entry<'a>> {
        for slot in probes(key, slots.len()) {
            let entry = self.entries.get((*slots.get(slot)? as usize).checked_sub(1)?)?;
            if same(entry.0, key) {
                return Some(entry);
            }
        }
        self.entries.get(self.entries.binary_search_by(|entry| order(entry.0, key)).ok()?)
    }
}

fn index<'a>(arena: &'a Bump, entries: &[Entry]) -> &'a [u32] {
    let slots = arena.alloc_slice_fill_copy((entries.len() * 2).next_power_of_two(), 0);
    for (position, (key, _)) in (1..).zip(entries) {
        let free = probes(key, slots.len()).find(|&slot| slots.get(slot) == Some(&0));
        if let Some(slot) = free.and_then(|slot| slots.get_mut(slot)) {
            *slot = position;
        }
    }
    slots
}

#[inline]
fn probes(key: &str, slots: usize) -> impl Iterator<Item = usize> + use<> {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(key.as_bytes());
    let start = hasher.finish() as usize;
    (0..PROBES).map(move |step| start.wrapping_add(step) & slots.wrapping_sub(1))
}

/// String equality for short keys. Names that a policy knows are interned, so the address usually
/// settles it; `==` would call a byte-wise `memcmp` in Wasm.
#[inline]
pub(crate) fn same(a: &str, b: &str) -> bool {
    a.len() == b.len() && (std::ptr::eq(a.as_ptr(), b.as_ptr()) || same_bytes(a.as_bytes(), b.as_bytes()))
}

#[inline]
fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    match (a.last_chunk::<8>(), b.last_chunk::<8>()) {
        (Some(a_end), Some(b_end)) => {
            let word = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
            word(a_end) == word(b_end) && a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(a, b)| word(a) == word(b))
        }
        _ => a.iter().zip(b).all(|(a, b)| a == b),
    }
}

#[inline]
fn order(a: &str, b: &str) -> Ordering {
    match a.bytes().zip(b.bytes()).find(|(a, b)| a != b) {
        Some((a, b)) => a.cmp(&b),
        None => a.len().cmp(&b.len()),
    }
}
