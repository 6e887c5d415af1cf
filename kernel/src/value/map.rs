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

/// It is walked in the order of its keys, so that no answer depends on the order in which a host lists them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Map<'a> {
    /// Sorted if there are `slots`. A small map is sorted only when it is walked, which few are.
    entries: &'a [Entry<'a>],
    /// Behind a second reference to keep `Value` at 16 bytes. A slot holds a position plus one.
    slots: Option<&'a &'a [u32]>,
}

impl<'a> Map<'a> {
    /// Fails with a key that stands twice.
    #[inline(always)]
    pub(crate) fn new(arena: &'a Bump, entries: &'a mut [Entry<'a>]) -> Result<Self, &'a str> {
        if entries.len() > SMALL {
            return Self::large(arena, entries);
        }
        let mut rest = &*entries;
        while let [(key, _), later @ ..] = rest {
            if scan(later, key).is_some() {
                return Err(key);
            }
            rest = later;
        }
        Ok(Self { entries, slots: None })
    }

    #[inline(never)]
    fn large(arena: &'a Bump, entries: &'a mut [Entry<'a>]) -> Result<Self, &'a str> {
        sort(entries);
        match entries.array_windows().find(|[a, b]| same(a.0, b.0)) {
            Some([(key, _), _]) => Err(key),
            None => Ok(Self { slots: Some(arena.alloc(index(arena, entries))), entries }),
        }
    }

    /// A map in which the last entry for a key wins.
    pub(crate) fn merged(arena: &'a Bump, entries: impl IntoIterator<Item = Entry<'a>>) -> Self {
        Self::last_of_each(arena, entries.into_iter().collect())
    }

    fn last_of_each(arena: &'a Bump, mut entries: Vec<Entry<'a>>) -> Self {
        entries.reverse();
        sort(&mut entries);
        entries.dedup_by(|a, b| same(a.0, b.0));
        Self::new(arena, arena.alloc_slice_copy(&entries)).unwrap_or_default()
    }

    /// For work whose result cannot show the order.
    #[inline(always)]
    pub(crate) fn in_any_order(&self) -> &'a [Entry<'a>] {
        self.entries
    }

    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = Entry<'a>> + Clone {
        let positions = self.slots.is_none().then(|| sorted_positions(self.entries));
        (0..self.len()).map(move |rank| {
            let position = positions.as_ref().and_then(|all| all.get(rank)).map_or(rank, |at| usize::from(*at));
            self.entries.get(position).copied().unwrap_or_default()
        })
    }

    /// Whether the two are the very same in memory, and so equal.
    pub(crate) fn is(self, other: Self) -> bool {
        std::ptr::eq(self.entries, other.entries)
    }

    pub(crate) fn keys(self) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        self.iter().map(|(key, _)| key)
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(self, key: &str) -> Option<Value<'a>> {
        self.find(key).map(|entry| entry.1)
    }

    #[inline(always)]
    pub(crate) fn find(&self, key: &str) -> Option<&'a Entry<'a>> {
        match self.slots {
            None => scan(self.entries, key),
            Some(slots) => self.find_hashed(slots, key),
        }
    }

    #[inline(never)]
    fn find_hashed(&self, slots: &[u32], key: &str) -> Option<&'a Entry<'a>> {
        for slot in probes(key, slots.len()) {
            let entry = self.entries.get((*slots.get(slot)? as usize).checked_sub(1)?)?;
            if same(entry.0, key) {
                return Some(entry);
            }
        }
        self.entries.get(self.entries.binary_search_by(|entry| order(entry.0, key)).ok()?)
    }
}

#[inline(always)]
fn scan<'a>(entries: &'a [Entry<'a>], key: &str) -> Option<&'a Entry<'a>> {
    let mut rest = entries;
    while let [entry, later @ ..] = rest {
        if same(entry.0, key) {
            return Some(entry);
        }
        rest = later;
    }
    None
}

/// Of a small map's entries, in the order of their keys.
fn sorted_positions(entries: &[Entry]) -> [u8; SMALL] {
    let mut positions = [0, 1, 2, 3, 4, 5, 6, 7];
    let key = |positions: &[u8; SMALL], at: usize| Some(entries.get(usize::from(*positions.get(at)?))?.0);
    for mut at in 1..entries.len() {
        while at > 0
            && let (Some(before), Some(own)) = (key(&positions, at - 1), key(&positions, at))
            && order(own, before).is_lt()
        {
            positions.swap(at - 1, at);
            at -= 1;
        }
    }
    positions
}

/// Keeps the order of equal keys.
fn sort(entries: &mut [Entry]) {
    entries.sort_by(|a, b| order(a.0, b.0));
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

#[inline(always)]
fn probes(key: &str, slots: usize) -> impl Iterator<Item = usize> + use<> {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(key.as_bytes());
    let start = hasher.finish() as usize;
    (0..PROBES).map(move |step| start.wrapping_add(step) & slots.wrapping_sub(1))
}

/// String equality for short keys. Names that a policy knows are interned, so the address usually
/// settles it; `==` would call a byte-wise `memcmp` in Wasm.
#[inline(always)]
pub(crate) fn same(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len() == b.len() && (std::ptr::eq(a.as_ptr(), b.as_ptr()) || (a.last() == b.last() && same_bytes(a, b)))
}

#[inline(never)]
fn same_bytes(mut a: &[u8], mut b: &[u8]) -> bool {
    let (Some(a_end), Some(b_end)) = (a.last_chunk::<8>(), b.last_chunk::<8>()) else { return a == b };
    while let (Some((a_word, a_rest)), Some((b_word, b_rest))) =
        (a.split_first_chunk::<8>(), b.split_first_chunk::<8>())
    {
        if u64::from_ne_bytes(*a_word) != u64::from_ne_bytes(*b_word) {
            return false;
        }
        (a, b) = (a_rest, b_rest);
    }
    u64::from_ne_bytes(*a_end) == u64::from_ne_bytes(*b_end)
}

#[inline]
fn order(a: &str, b: &str) -> Ordering {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if x != y {
            return x.cmp(y);
        }
        (a, b) = (a_rest, b_rest);
    }
    a.len().cmp(&b.len())
}
