//! What a line of input may say. It has no key for facts, so none can come from it.

use dimgate::protocol::{Caller, Millis, Status};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::BadLine;
use crate::time;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Request<'a> {
    pub(super) agent: String,
    pub(super) tool: Option<String>,
    #[serde(borrow, default, deserialize_with = "raw")]
    pub(super) args: Option<&'a str>,
    #[serde(rename = "role", default, deserialize_with = "roles")]
    pub(super) roles: Vec<String>,
    pub(super) user: Option<Value>,
    pub(super) tenant: Option<String>,
    pub(super) version: Option<String>,
    pub(super) confidence: Option<f64>,
    #[serde(default, deserialize_with = "moment")]
    pub(super) now: Option<Millis>,
    pub(super) dfid: Option<String>,
    pub(super) call_id: Option<String>,
    pub(super) parent: Option<String>,
    pub(super) turn: Option<String>,
    #[serde(borrow)]
    pub(super) settle: Option<Report<'a>>,
}

/// What became of a call that was accepted.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `status`")]
pub(super) struct Report<'a> {
    pub(super) status: Status,
    #[serde(borrow, default, deserialize_with = "raw")]
    pub(super) result: Option<&'a str>,
    pub(super) error: Option<String>,
    pub(super) attempt: Option<u32>,
}

impl<'a> Request<'a> {
    pub(super) fn parse(line: &'a str) -> Result<Self, BadLine> {
        // Serde would also fill a struct from a list.
        if !line.trim_ascii_start().starts_with('{') {
            return Err(BadLine::invalid("expected one JSON object on each line"));
        }
        serde_json::from_str(line)
            .map_err(|error| BadLine::invalid(error.to_string().replace(" at line 1 column ", " at column ")))
    }

    pub(super) fn caller(&self) -> Caller {
        Caller {
            agent: self.agent.clone(),
            roles: self.roles.clone(),
            user: self.user.as_ref().map(Value::to_string),
            tenant: self.tenant.clone(),
            version: self.version.clone(),
        }
    }

    /// The first key that means nothing without a store.
    pub(super) fn stateful_key(&self) -> Option<&'static str> {
        let ids = [("dfid", &self.dfid), ("callId", &self.call_id), ("parent", &self.parent), ("turn", &self.turn)];
        let id = ids.into_iter().find_map(|(key, id)| id.as_ref().map(|_| key));
        self.settle.as_ref().map(|_| "settle").or(id)
    }
}

/// The text as it was written, even of `null`, so that the kernel alone decides how it is read.
fn raw<'de, D: Deserializer<'de>>(input: D) -> Result<Option<&'de str>, D::Error> {
    <&RawValue>::deserialize(input).map(|raw| Some(raw.get()))
}

fn roles<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(input)? {
        Value::Null => Ok(Vec::new()),
        Value::String(role) => Ok(vec![role]),
        list => serde_json::from_value(list).map_err(|_| Error::custom("`role` must be a name or a list of names")),
    }
}

fn moment<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Millis>, D::Error> {
    let millis = match Value::deserialize(input)? {
        Value::Null => return Ok(None),
        Value::String(text) => time::parse(&text).ok(),
        number => number.as_i64().filter(|millis| jiff::Timestamp::from_millisecond(*millis).is_ok()),
    };
    let expected = "`now` must be a time with its offset, such as `2027-01-02T10:00:00Z`, or milliseconds since 1970";
    millis.map(Some).ok_or_else(|| Error::custom(expected))
}
