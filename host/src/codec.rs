//! Writes the encoding of `protocol::wire`.

use serde_json::Value;

use crate::protocol::wire::{NESTING, REQUEST_BYTES, TAG_BITS, Tag};

/// A call's arguments.
#[derive(Clone, Copy, Debug)]
pub enum Args<'a> {
    /// Already parsed.
    Value(&'a Value),
    /// JSON as the model wrote it. The kernel then also refuses duplicate keys, which parsing hides.
    Text(&'a str),
}

impl<'a> From<&'a Value> for Args<'a> {
    fn from(value: &'a Value) -> Self {
        Self::Value(value)
    }
}

/// The arguments are past a limit.
struct TooLarge(&'static str);

const TOO_LONG: TooLarge = TooLarge("they are larger than 8 MiB");
const TOO_DEEP: TooLarge = TooLarge("lists and maps nest deeper than 64");

pub(crate) struct Encoder<'b>(pub(crate) &'b mut Vec<u8>);

impl Encoder<'_> {
    #[inline]
    pub(crate) fn word(&mut self, tag: u32, size: usize) {
        self.0.extend_from_slice(&((size as u32) << TAG_BITS | tag).to_le_bytes());
    }

    #[inline]
    fn text(&mut self, tag: u32, text: &str) -> Result<(), TooLarge> {
        if self.0.len() + text.len() > REQUEST_BYTES {
            return Err(TOO_LONG);
        }
        self.word(tag, text.len());
        let end = self.0.len() + text.len().next_multiple_of(4);
        self.0.extend_from_slice(text.as_bytes());
        self.0.extend_from_slice(&[0; 4]);
        self.0.truncate(end);
        Ok(())
    }

    /// A name that is too long to send is one that no policy has.
    #[inline]
    pub(crate) fn name(&mut self, name: &str) {
        self.text(Tag::STRING, name).unwrap_or_else(|_| self.word(Tag::STRING, 0));
    }

    /// What cannot be sent is replaced by why, so that the kernel still gives the decision.
    #[inline]
    pub(crate) fn args(&mut self, args: Args) {
        let start = self.0.len();
        let written = match args {
            Args::Value(value) => self.value(value, 0),
            Args::Text(text) => self.text(Tag::JSON, text),
        };
        if let Err(TooLarge(why)) = written {
            self.0.truncate(start);
            _ = self.text(Tag::TOO_LARGE, why);
        }
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), TooLarge> {
        match value {
            Value::String(text) => return self.text(Tag::STRING, text),
            Value::Null => self.word(Tag::NULL, 0),
            Value::Bool(flag) => self.word(Tag::BOOL, usize::from(*flag)),
            Value::Number(number) => match number.as_u64().filter(|whole| *whole < 1 << (32 - TAG_BITS)) {
                Some(small) => self.word(Tag::INTEGER, small as usize),
                None => {
                    self.word(Tag::NUMBER, 0);
                    self.0.extend_from_slice(&number.as_f64().unwrap_or(f64::NAN).to_le_bytes());
                }
            },
            _ if depth >= NESTING => return Err(TOO_DEEP),
            Value::Array(items) => {
                self.word(Tag::LIST, items.len());
                items.iter().try_for_each(|item| self.value(item, depth + 1))?;
            }
            Value::Object(members) => {
                self.word(Tag::MAP, members.len());
                members.iter().try_for_each(|(key, member)| {
                    self.text(Tag::STRING, key).and_then(|()| self.value(member, depth + 1))
                })?;
            }
        }
        if self.0.len() > REQUEST_BYTES { Err(TOO_LONG) } else { Ok(()) }
    }
}

impl Args<'_> {
    pub(crate) fn to_text(self) -> String {
        match self {
            Self::Value(value) => value.to_string(),
            Self::Text(text) => text.into(),
        }
    }
}
