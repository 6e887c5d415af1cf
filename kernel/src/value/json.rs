//! Strict JSON in, canonical JSON out.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use bumpalo::Bump;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::text::Plain;
use super::{Builder, Flaw, MAX_EXACT, Output, Value};
use crate::bounds;

/// Refuses what two readers could see differently: duplicate keys, lone surrogates, inexact numbers.
pub(crate) fn parse<'a>(builder: &mut Builder<'a>, text: &str) -> Result<Value<'a>, Flaw> {
    let mut flaw = None;
    let mut source = serde_json::Deserializer::from_str(text);
    let value = Reader { builder, flaw: &mut flaw, depth: 0 }.deserialize(&mut source);
    value.and_then(|value| source.end().map(|()| value)).map_err(|error| {
        builder.open.clear();
        flaw.unwrap_or_else(|| Flaw::Invalid(format!("not valid JSON: {error}")))
    })
}

/// For arguments.
pub(crate) fn data<'a>(arena: &'a Bump, text: &str) -> Result<Value<'a>, Flaw> {
    parse(&mut Builder::for_data(arena), text)
}

/// For results and fetched facts. An integer past 2^53 becomes the text of its digits.
pub(crate) fn lenient<'a>(arena: &'a Bump, text: &str) -> Result<Value<'a>, Flaw> {
    let mut builder = Builder::for_data(arena);
    builder.is_lenient = true;
    parse(&mut builder, text)
}

/// Keys sorted and no spaces: equal values give equal text.
pub(crate) fn write(value: Value) -> String {
    Output::default().json(&value).into_text()
}

pub(crate) fn raw(value: Value) -> Box<RawValue> {
    serde_json::value::to_raw_value(&value).unwrap_or_default()
}

/// Whether the canonical text is longer than `most`. It is written only if a quick bound leaves that open.
pub(crate) fn exceeds(value: Value, most: usize) -> bool {
    fn bound(value: &Value) -> usize {
        let text = |text: &str| text.len().saturating_mul(6).saturating_add(4);
        match value {
            Value::String(own) => text(own),
            Value::List(items) => items.iter().map(bound).fold(3, usize::saturating_add),
            Value::Map(map) => {
                let members = map.in_any_order().iter().map(|(key, member)| text(key).saturating_add(bound(member)));
                members.fold(3, usize::saturating_add)
            }
            _ => "-1.2345678901234567e-308,".len(),
        }
    }
    bound(&value) > most && write(value).len() > most
}

/// Keeps the text that it wrote last, since a call's arguments are digested, claimed and journalled.
#[derive(Default)]
pub(crate) struct Memo<'a>(RefCell<Option<(Value<'a>, Rc<RawValue>)>>);

impl<'a> Memo<'a> {
    pub(crate) fn raw(&self, value: Value<'a>) -> Rc<RawValue> {
        let last = &mut *self.0.borrow_mut();
        last.take_if(|(own, _)| !own.is_same_map(value));
        last.get_or_insert_with(|| (value, raw(value).into())).1.clone()
    }
}

/// For answers that hand data to the host.
pub(crate) fn owned(value: Value) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Null => out.serialize_unit(),
            Self::Bool(flag) => out.serialize_bool(flag),
            Self::Number(n) if n.fract() == 0.0 && n.abs() <= MAX_EXACT => out.serialize_i64(n as i64),
            Self::Number(n) => out.serialize_f64(n),
            Self::String(text) => out.serialize_str(text),
            Self::List(items) => out.collect_seq(items),
            Self::Map(map) => out.collect_map(map.iter()),
            Self::Timestamp(..) | Self::Duration(..) => out.collect_str(&Plain(*self)),
        }
    }
}

struct Reader<'r, 'a> {
    builder: &'r mut Builder<'a>,
    /// serde's errors are text, so the typed cause travels beside them.
    flaw: &'r mut Option<Flaw>,
    depth: usize,
}

impl<'a> Reader<'_, 'a> {
    fn inner(&mut self) -> Reader<'_, 'a> {
        Reader { builder: self.builder, flaw: self.flaw, depth: self.depth + 1 }
    }

    fn refuse<E: de::Error>(&mut self, flaw: Flaw) -> E {
        *self.flaw = Some(flaw);
        E::custom("refused")
    }

    fn integer<E: de::Error>(self, number: f64, digits: &dyn fmt::Display) -> Result<Value<'a>, E> {
        let is_text = self.builder.is_lenient && number.abs() > MAX_EXACT;
        if is_text { self.visit_str(&digits.to_string()) } else { self.visit_f64(number) }
    }

    fn open<E: de::Error>(&mut self) -> Result<usize, E> {
        if self.depth < bounds::NESTING { Ok(self.builder.open.len()) } else { Err(self.refuse(Flaw::too_deep())) }
    }
}

impl<'de, 'a> DeserializeSeed<'de> for Reader<'_, 'a> {
    type Value = Value<'a>;

    fn deserialize<D: de::Deserializer<'de>>(self, source: D) -> Result<Value<'a>, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de, 'a> Visitor<'de> for Reader<'_, 'a> {
    type Value = Value<'a>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value<'a>, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value<'a>, E> {
        self.integer(number as f64, &number)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value<'a>, E> {
        self.integer(number as f64, &number)
    }

    fn visit_f64<E: de::Error>(mut self, number: f64) -> Result<Value<'a>, E> {
        self.builder.number(number).map_err(|flaw| self.refuse(flaw))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value<'a>, E> {
        Ok(Value::String(self.builder.text(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Value<'a>, A::Error> {
        let start = self.open()?;
        while let Some(item) = items.next_element_seed(self.inner())? {
            self.builder.open.push(("", item));
        }
        Ok(self.builder.close_list(start))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Value<'a>, A::Error> {
        let start = self.open()?;
        while let Some(key) = members.next_key_seed(self.inner())? {
            let key = self.builder.key(key.as_str().unwrap_or_default()).map_err(|flaw| self.refuse(flaw))?;
            let value = members.next_value_seed(self.inner())?;
            self.builder.open.push((key, value));
        }
        self.builder.close_map(start).map(Value::Map).map_err(|key| self.refuse(Flaw::duplicate(key)))
    }
}
