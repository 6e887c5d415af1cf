//! Reads the encoding in which a stateless check crosses; `protocol::wire` describes it.

use bumpalo::Bump;

use super::builder::{exact, plain_key};
use super::{Flaw, Map, Value, json};
use crate::bounds;
use crate::protocol::wire::{TAG_BITS, Tag};

pub(crate) struct Reader<'a> {
    arena: &'a Bump,
    names: &'a [&'a str],
    rest: &'a [u8],
    /// Set on failure, so that the usual path returns no more than a value.
    flaw: Option<Flaw>,
}

/// A string that may be one of the policy's names.
#[derive(Clone, Copy)]
pub(crate) enum Name<'a> {
    Known(usize),
    Text(&'a str),
}

impl<'a> Reader<'a> {
    pub(crate) fn new(arena: &'a Bump, names: &'a [&'a str], bytes: &'a [u8]) -> Self {
        Self { arena, names, rest: bytes, flaw: None }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// Why the last read gave nothing.
    #[cold]
    pub(crate) fn flaw(&mut self) -> Flaw {
        self.flaw.take().unwrap_or_else(|| Flaw::Invalid("the request is not well encoded".into()))
    }

    #[inline]
    pub(crate) fn name(&mut self) -> Option<Name<'a>> {
        match self.token()? {
            (Tag::NAME, index) => Some(Name::Known(index)),
            (Tag::STRING, length) => self.text(length).map(Name::Text),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn value(&mut self) -> Option<Value<'a>> {
        self.nested(0)
    }

    #[inline(always)]
    fn nested(&mut self, depth: usize) -> Option<Value<'a>> {
        match self.token()? {
            (Tag::STRING, length) => self.text(length).map(Value::String),
            (Tag::INTEGER, number) => Some(Value::Number(f64::from(number as u32))),
            (Tag::NAME, index) => self.names.get(index).copied().map(Value::String),
            (Tag::NULL, _) => Some(Value::Null),
            (Tag::BOOL, flag) => Some(Value::Bool(flag != 0)),
            (Tag::MAP, count) => self.map(count, depth),
            (tag, size) => self.uncommon(tag, size, depth),
        }
    }

    fn map(&mut self, count: usize, depth: usize) -> Option<Value<'a>> {
        self.open(count, depth)?;
        let entries = self.arena.alloc_slice_fill_copy(count, ("", Value::Null));
        for entry in entries.iter_mut() {
            let key = match self.name()? {
                Name::Known(index) => self.names.get(index)?,
                Name::Text(text) => text,
            };
            entry.0 = plain_key(key).map_or_else(|flaw| self.refuse(flaw), Some)?;
            entry.1 = self.nested(depth + 1)?;
        }
        match Map::new(self.arena, entries) {
            Ok(map) => Some(Value::Map(map)),
            Err(key) => self.refuse(Flaw::duplicate(key)),
        }
    }

    fn uncommon(&mut self, tag: u32, size: usize, depth: usize) -> Option<Value<'a>> {
        let value = match tag {
            Tag::NUMBER => exact(f64::from_le_bytes(self.take()?)),
            Tag::LIST => {
                self.open(size, depth)?;
                let items = self.arena.alloc_slice_fill_copy(size, Value::Null);
                for item in items.iter_mut() {
                    *item = self.nested(depth + 1)?;
                }
                Ok(Value::List(items))
            }
            Tag::JSON if depth == 0 => json::data(self.arena, self.text(size)?),
            Tag::INVALID => Err(Flaw::Invalid(self.text(size)?.into())),
            Tag::TOO_LARGE => Err(Flaw::TooLarge(self.text(size)?.into())),
            _ => return None,
        };
        value.map_or_else(|flaw| self.refuse(flaw), Some)
    }

    /// A count is believed only as far as the bytes that are left can bear it out.
    #[inline]
    fn open(&mut self, count: usize, depth: usize) -> Option<()> {
        if depth >= bounds::NESTING {
            return self.refuse(Flaw::too_deep());
        }
        (count <= self.rest.len() / 4).then_some(())
    }

    #[cold]
    fn refuse<T>(&mut self, flaw: Flaw) -> Option<T> {
        self.flaw = Some(flaw);
        None
    }

    #[inline]
    fn token(&mut self) -> Option<(u32, usize)> {
        let word = u32::from_le_bytes(self.take()?);
        Some((word & ((1 << TAG_BITS) - 1), (word >> TAG_BITS) as usize))
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*bytes)
    }

    #[inline]
    fn text(&mut self, length: usize) -> Option<&'a str> {
        let (padded, rest) = self.rest.split_at_checked(length.next_multiple_of(4))?;
        self.rest = rest;
        str::from_utf8(padded.get(..length)?).ok()
    }
}
