//! The bytes of a stateless check. A second, plain decoder says what they mean, or that they are malformed.

use std::cell::RefCell;

use dimgate_kernel::protocol::wire::{NESTING, TAG_BITS, Tag};
use dimgate_kernel::protocol::{Caller, PolicyInfo, Verdict};
use serde_json::{Map, Number, Value, json};

use super::commands::POLICY;
use crate::check::Encoder;
use crate::host::Host;

thread_local! {
    static LOADED: RefCell<(Host, PolicyInfo)> = RefCell::new(Host::with_policy(POLICY).unwrap());
}

pub fn seeds() -> Vec<Vec<u8>> {
    let names = LOADED.with_borrow(|(_, info)| info.names.clone());
    let all = json!({ "role": ["ops"], "user": { "id": "sam" }, "tenant": "t", "version": "1.0.0", "confidence": 0.9 });
    let args = json!({ "id": "o-1", "count": 2, "tags": ["é", null, true, -0.5, { "a": [] }], "note": "hello" });
    let mut seeds = Vec::new();
    for names in [&names[..], &[]] {
        for (tool, extras) in [("scale", &all), ("scale", &json!({ "role": "ops" })), ("look_up", &Value::Null)] {
            let mut request = Encoder { names, bytes: Vec::new() };
            [&json!("a"), &json!(tool), extras, &args].into_iter().for_each(|value| request.value(value));
            seeds.push(request.bytes);
        }
    }
    seeds
}

pub fn run(input: &[u8]) {
    LOADED.with_borrow_mut(|(host, info)| {
        let decision = host.check_encoded(input);
        let mut decoder = Decoder { names: &info.names, rest: input };
        let request = [(); 4].map(|()| decoder.value(0));
        let ([Some(Value::String(agent)), Some(Value::String(tool)), Some(extras), Some(args)], []) =
            (request, decoder.rest)
        else {
            return assert_eq!(decision.verdict, Verdict::Reject, "the request is malformed");
        };
        let Some((caller, confidence)) = caller(agent, &extras) else { return };
        let traced = host.trace(&caller, &tool, &args.to_string(), confidence);
        // JSON text inside the request can have flaws that are lost in parsing it.
        assert!(
            decision.code == traced.code || decision.verdict == Verdict::Reject,
            "{decision:#?} against {traced:#?}"
        );
    });
}

/// Nothing, if the extras have types that a `Caller` cannot.
fn caller(agent: String, extras: &Value) -> Option<(Caller, Option<f64>)> {
    let roles = match &extras["role"] {
        Value::Null => json!([]),
        one @ Value::String(_) => json!([one]),
        many => many.clone(),
    };
    let (user, tenant, version) = (extras["user"].to_string(), &extras["tenant"], &extras["version"]);
    let caller = json!({ "agent": agent, "roles": roles, "user": user, "tenant": tenant, "version": version });
    serde_json::from_value(json!([caller, extras["confidence"]])).ok()
}

struct Decoder<'d> {
    names: &'d [String],
    rest: &'d [u8],
}

impl<'d> Decoder<'d> {
    fn take(&mut self, size: usize) -> Option<&'d [u8]> {
        self.rest.split_off(..size.next_multiple_of(4))?.get(..size)
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let word = u32::from_le_bytes(self.take(4)?.try_into().ok()?);
        let size = (word >> TAG_BITS) as usize;
        Some(match word % (1 << TAG_BITS) {
            Tag::NULL => Value::Null,
            Tag::BOOL => (size != 0).into(),
            Tag::INTEGER => size.into(),
            Tag::NUMBER => Number::from_f64(f64::from_le_bytes(self.take(8)?.try_into().ok()?))?.into(),
            Tag::STRING => str::from_utf8(self.take(size)?).ok()?.into(),
            Tag::NAME => self.names.get(size)?.as_str().into(),
            Tag::UNREAD => "?".into(),
            Tag::JSON if depth == 0 => serde_json::from_slice(self.take(size)?).ok()?,
            Tag::LIST if depth < NESTING => (0..size).map(|_| self.value(depth + 1)).collect::<Option<_>>()?,
            Tag::MAP if depth < NESTING => {
                let member = |_| Some((self.value(depth + 1)?.as_str()?.into(), self.value(depth + 1)?));
                (0..size).map(member).collect::<Option<Map<_, _>>>().filter(|members| members.len() == size)?.into()
            }
            _ => return None,
        })
    }
}
