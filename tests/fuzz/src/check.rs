//! Puts one call to every way of checking it, which must agree.

use dimgate_kernel::protocol::wire::{TAG_BITS, Tag};
use dimgate_kernel::protocol::*;
use serde_json::{Value, json};

use crate::host::{Host, flow};

/// Writes requests as a host does.
pub struct Encoder<'n> {
    pub names: &'n [String],
    pub bytes: Vec<u8>,
}

impl Encoder<'_> {
    fn word(&mut self, tag: u32, size: usize) {
        self.bytes.extend((tag | (size as u32) << TAG_BITS).to_le_bytes());
    }

    fn text(&mut self, tag: u32, text: &str) {
        self.word(tag, text.len());
        self.bytes.extend(text.as_bytes());
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    fn string(&mut self, text: &str) {
        match self.names.iter().position(|name| name == text) {
            Some(position) => self.word(Tag::NAME, position),
            None => self.text(Tag::STRING, text),
        }
    }

    pub fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.word(Tag::NULL, 0),
            Value::Bool(flag) => self.word(Tag::BOOL, usize::from(*flag)),
            Value::Number(number) => match number.as_u64().filter(|whole| *whole < 1 << 27) {
                Some(whole) => self.word(Tag::INTEGER, whole as usize),
                None => {
                    self.word(Tag::NUMBER, 0);
                    self.bytes.extend(number.as_f64().unwrap().to_le_bytes());
                }
            },
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                self.word(Tag::LIST, items.len());
                items.iter().for_each(|item| self.value(item));
            }
            Value::Object(members) => {
                self.word(Tag::MAP, members.len());
                for (key, member) in members {
                    self.string(key);
                    self.value(member);
                }
            }
        }
    }
}

impl Host {
    /// The decision on an encoded request.
    pub fn check_encoded(&mut self, request: &[u8]) -> Decision {
        let decision = self.kernel.explain(0, request, self.now);
        assert_eq!(self.kernel.check(0, request, self.now), decision.code, "check and explain differ: {decision:?}");
        assert_eq!(decision.verdict, decision.code.verdict());
        decision
    }

    pub fn trace(&mut self, caller: &Caller, tool: &str, args: &str, confidence: Option<f64>) -> Decision {
        let (caller, now) = (caller.clone(), self.now);
        self.setup(Trace { handle: 0, caller, tool: tool.into(), args: args.into(), confidence, now }).unwrap()
    }

    /// Checks the arguments traced, as JSON text, as values, and without the strings that nothing reads.
    pub fn check_as(&mut self, info: &PolicyInfo, caller: &Caller, tool: &str, args: &str) -> Decision {
        let traced = self.trace(caller, tool, args, None);
        let Ok(user) = serde_json::from_str::<Value>(caller.user.as_deref().unwrap_or("null")) else { return traced };
        let extras = json!({ "role": caller.roles, "user": user, "tenant": caller.tenant, "version": caller.version });
        let parsed = serde_json::from_str::<Value>(args);
        // Parsing loses a key that stands twice, so values are held to the text that they make.
        let of_values =
            parsed.as_ref().map_or(traced.clone(), |args| self.trace(caller, tool, &args.to_string(), None));
        let mut agrees = |way: &str, traced: &Decision, write_args: &dyn Fn(&mut Encoder)| {
            let mut request = Encoder { names: &info.names, bytes: Vec::new() };
            request.string(&caller.agent);
            request.string(tool);
            request.value(&extras);
            write_args(&mut request);
            let decision = self.check_encoded(&request.bytes);
            assert_eq!(decision.code, traced.code, "{way}: {decision:#?} against {traced:#?}");
        };
        agrees("as text", &traced, &|request| request.text(Tag::JSON, args));
        match parsed {
            Ok(Value::Object(members)) => {
                agrees("as values", &of_values, &|request| request.value(&members.clone().into()));
                let unread = info.tools.iter().position(|name| name == tool).map_or(&[][..], |at| &info.unread[at]);
                agrees("unread", &of_values, &|request| {
                    request.word(Tag::MAP, members.len());
                    for (key, member) in &members {
                        let length = member.as_str().map_or(0, |text| text.encode_utf16().count());
                        let is_unread = unread
                            .iter()
                            .any(|(name, most)| info.names[*name] == *key && (1..=*most).contains(&length));
                        request.string(key);
                        if is_unread { request.word(Tag::UNREAD, 0) } else { request.value(member) }
                    }
                });
            }
            _ => assert_eq!(traced.verdict, Verdict::Reject, "the arguments are no JSON object"),
        }
        traced
    }

    /// As the agent `a`.
    pub fn check(&mut self, info: &PolicyInfo, tool: &str, args: &str) -> Decision {
        self.check_as(info, &flow().caller, tool, args)
    }
}
