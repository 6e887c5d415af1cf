//! What a line of input or the body of a request may say. It has no key for facts, so none can come from it.

use dimgate::Args;
use dimgate::protocol::{Caller, Millis, Status};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::invalid;
use crate::time;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Request<'a> {
    pub(crate) agent: String,
    pub(crate) tool: Option<String>,
    #[serde(borrow, default, deserialize_with = "raw")]
    pub(crate) args: Option<&'a str>,
    #[serde(rename = "role", default, deserialize_with = "roles")]
    pub(crate) roles: Vec<String>,
    pub(crate) user: Option<Value>,
    pub(crate) tenant: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) confidence: Option<f64>,
    #[serde(default, deserialize_with = "moment")]
    pub(crate) now: Option<Millis>,
    pub(crate) dfid: Option<String>,
    pub(crate) call_id: Option<String>,
    pub(crate) parent: Option<String>,
    pub(crate) turn: Option<String>,
    /// What the user has said, in place of a call.
    pub(crate) input: Option<String>,
    #[serde(borrow)]
    pub(crate) settle: Option<Report<'a>>,
}

/// What became of a call that was accepted.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `status`")]
pub(crate) struct Report<'a> {
    pub(crate) status: Status,
    #[serde(borrow, default, deserialize_with = "raw")]
    pub(crate) result: Option<&'a str>,
    pub(crate) error: Option<String>,
    pub(crate) attempt: Option<u32>,
}

impl<'a> Request<'a> {
    pub(crate) fn parse(line: &'a str) -> Result<Self, dimgate::Error> {
        // Serde would also fill a struct from a list.
        if !line.trim_ascii_start().starts_with('{') {
            return Err(invalid("expected one JSON object on each line"));
        }
        serde_json::from_str(line)
            .map_err(|error| invalid(error.to_string().replace(" at line 1 column ", " at column ")))
    }

    pub(crate) fn caller(&self) -> Caller {
        Caller {
            agent: self.agent.clone(),
            roles: self.roles.clone(),
            user: self.user.as_ref().map(Value::to_string),
            tenant: self.tenant.clone(),
            version: self.version.clone(),
        }
    }

    pub(crate) fn args(&self) -> Args<'a> {
        Args::Text(self.args.unwrap_or("{}"))
    }

    /// The first key that means nothing without a store.
    pub(crate) fn stateful_key(&self) -> Option<&'static str> {
        let ids = [
            ("input", &self.input),
            ("dfid", &self.dfid),
            ("callId", &self.call_id),
            ("parent", &self.parent),
            ("turn", &self.turn),
        ];
        let id = ids.into_iter().find_map(|(key, id)| id.as_ref().map(|_| key));
        self.settle.as_ref().map(|_| "settle").or(id)
    }
}

/// The text as it was written, even of `null`, so that the kernel alone decides how it is read.
fn raw<'de, D: Deserializer<'de>>(input: D) -> Result<Option<&'de str>, D::Error> {
    <&RawValue>::deserialize(input).map(|raw| Some(raw.get()))
}

pub(crate) fn roles<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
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
