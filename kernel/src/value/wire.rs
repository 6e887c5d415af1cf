//! Reads the encoding in which a stateless check crosses; `protocol::wire` describes it.

use bumpalo::Bump;

use super::builder::{exact, is_special_key};
use super::{Flaw, Map, Value, json};
use crate::bounds;
use crate::protocol::wire::{TAG_BITS, Tag};

pub(crate) struct Reader<'a> {
    arena: &'a Bump,
    /// None of them is a special key.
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
    #[inline(always)]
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

    #[inline(always)]
    pub(crate) fn name(&mut self) -> Option<Name<'a>> {
        match self.token()? {
            (Tag::NAME, index) => Some(Name::Known(index)),
            (Tag::STRING, length) => self.text(length).map(Name::Text),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn value(&mut self) -> Option<&'a Value<'a>> {
        match self.token()? {
            (Tag::NULL, _) => Some(&Value::Null),
            (tag, size) => {
                let value = self.arena.alloc(Value::Null);
                if tag == Tag::MAP { self.map(size, 0, value) } else { self.uncommon(tag, size, 0, value) }?;
                Some(value)
            }
        }
    }

    /// Values are written where they will stay, since copying one that was just written is slow.
    #[inline(always)]
    fn read_into(&mut self, value: &mut Value<'a>, depth: usize) -> Option<()> {
        match self.token()? {
            (Tag::STRING, length) => *value = Value::String(self.text(length)?),
            (Tag::INTEGER, number) => *value = Value::Number(f64::from(number as i32)),
            (Tag::UNREAD, _) => *value = Value::String("?"),
            (tag, size) => self.uncommon(tag, size, depth, value)?,
        }
        Some(())
    }

    #[inline(always)]
    fn map(&mut self, count: usize, depth: usize, value: &mut Value<'a>) -> Option<()> {
        self.open(count, depth)?;
        let entries = self.arena.alloc_slice_fill_with(count, |_| ("", Value::Null));
        for (key, member) in entries.iter_mut() {
            *key = match self.name()? {
                Name::Known(index) => self.names.get(index)?,
                Name::Text(text) if is_special_key(text) => return self.refuse(Flaw::special(text)),
                Name::Text(text) => text,
            };
            self.read_into(member, depth + 1)?;
        }
        match Map::new(self.arena, entries) {
            Ok(map) => *value = Value::Map(map),
            Err(key) => return self.refuse(Flaw::duplicate(key)),
        }
        Some(())
    }

    #[inline(never)]
    fn uncommon(&mut self, tag: u32, size: usize, depth: usize, value: &mut Value<'a>) -> Option<()> {
        let read = match tag {
            Tag::MAP => return self.map(size, depth, value),
            Tag::NULL => Ok(Value::Null),
            Tag::BOOL => Ok(Value::Bool(size != 0)),
            Tag::INTEGER => Ok(Value::Number(size as f64)),
            Tag::NUMBER => exact(f64::from_le_bytes(self.take()?)),
            Tag::STRING => Ok(Value::String(self.text(size)?)),
            Tag::NAME => Ok(Value::String(self.names.get(size)?)),
            Tag::LIST => {
                self.open(size, depth)?;
                let items = self.arena.alloc_slice_fill_with(size, |_| Value::Null);
                for item in items.iter_mut() {
                    self.read_into(item, depth + 1)?;
                }
                Ok(Value::List(items))
            }
            Tag::JSON if depth == 0 => json::data(self.arena, self.text(size)?),
            Tag::INVALID => Err(Flaw::Invalid(self.text(size)?.into())),
            Tag::TOO_LARGE => Err(Flaw::TooLarge(self.text(size)?.into())),
            _ => return None,
        };
        read.map_or_else(
            |flaw| self.refuse(flaw),
            |read| {
                *value = read;
                Some(())
            },
        )
    }

    /// A count is believed only as far as the bytes that are left can bear it out.
    #[inline(always)]
    fn open(&mut self, count: usize, depth: usize) -> Option<()> {
        if depth >= bounds::NESTING {
            return self.refuse(Flaw::too_deep());
        }
        (count <= self.rest.len() / 4).then_some(())
    }

    #[cold]
    fn refuse<T>(&mut self, flaw: Flaw) -> Option<T> {
        self.flaw.get_or_insert(flaw);
        None
    }

    #[inline(always)]
    fn token(&mut self) -> Option<(u32, usize)> {
        let word = u32::from_le_bytes(self.take()?);
        Some((word & ((1 << TAG_BITS) - 1), (word >> TAG_BITS) as usize))
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*bytes)
    }

    #[inline(always)]
    fn text(&mut self, length: usize) -> Option<&'a str> {
        let (padded, rest) = self.rest.split_at_checked(length.wrapping_add(3) & !3)?;
        self.rest = rest;
        simdutf8::basic::from_utf8(padded.get(..length)?).ok()
    }
}
