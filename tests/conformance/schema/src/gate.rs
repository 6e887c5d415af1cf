//! The kernel with one schema, asked both ways: a trace of JSON text, and a check in the wire encoding.

use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::wire::{TAG_BITS, Tag};
use dimgate_kernel::protocol::{Caller, Code, Load, PolicyInfo, Setup, SetupAnswer, Trace};
use serde_json::{Value, json};

pub struct Gate {
    kernel: Kernel,
    info: PolicyInfo,
    request: Vec<u8>,
    pub unread_texts: usize,
}

impl Gate {
    pub fn new(schema: &Value) -> Self {
        let agent = json!({ "agent_id": "a", "contract": { "allowed_policy_types": ["t"] } });
        let source = json!({ "agent": agent, "tools": { "t": { "args": schema } } }).to_string();
        let mut kernel = Kernel::default();
        match kernel.setup(Setup::Load(Load { source, ..Load::default() })) {
            Ok(SetupAnswer::Load(info)) => Self { kernel, info, request: Vec::new(), unread_texts: 0 },
            other => panic!("{schema} is refused: {:?}", other.err()),
        }
    }

    /// Fails with the two codes, unless they are the same and say whether the schema admits `args`.
    pub fn admits(&mut self, args: &Value) -> Result<bool, [Code; 2]> {
        match [self.trace(args), self.check(args)] {
            [Code::Ok, Code::Ok] => Ok(true),
            [Code::InvalidArgs, Code::InvalidArgs] => Ok(false),
            codes => Err(codes),
        }
    }

    fn trace(&mut self, args: &Value) -> Code {
        let caller = Caller { agent: "a".into(), ..Caller::default() };
        let trace = Trace { handle: 0, caller, tool: "t".into(), args: args.to_string(), confidence: None, now: 0 };
        match self.kernel.setup(Setup::Trace(trace)) {
            Ok(SetupAnswer::Trace(decision)) => decision.code,
            _ => Code::KernelFault,
        }
    }

    fn check(&mut self, args: &Value) -> Code {
        self.request.clear();
        self.write_name("a");
        self.write_name("t");
        self.write_word(Tag::NULL, 0);
        self.write_value(args, true);
        self.kernel.check(0, &self.request, 0)
    }

    fn write_value(&mut self, value: &Value, is_root: bool) {
        match value {
            Value::Null => self.write_word(Tag::NULL, 0),
            Value::Bool(flag) => self.write_word(Tag::BOOL, usize::from(*flag)),
            Value::Number(number) => match number.as_u64().filter(|small| small >> (32 - TAG_BITS) == 0) {
                Some(small) => self.write_word(Tag::INTEGER, small as usize),
                None => {
                    self.write_word(Tag::NUMBER, 0);
                    self.request.extend(number.as_f64().unwrap().to_le_bytes());
                }
            },
            Value::String(text) => self.write_text(text),
            Value::Array(items) => {
                self.write_word(Tag::LIST, items.len());
                items.iter().for_each(|item| self.write_value(item, false));
            }
            Value::Object(members) => {
                self.write_word(Tag::MAP, members.len());
                // Against the order of the JSON text, since no verdict may depend on it.
                for (key, member) in members.iter().rev() {
                    self.write_name(key);
                    if is_root && member.as_str().is_some_and(|text| self.is_unread(key, text)) {
                        self.unread_texts += 1;
                        self.write_word(Tag::UNREAD, 0);
                    } else {
                        self.write_value(member, false);
                    }
                }
            }
        }
    }

    fn is_unread(&self, key: &str, text: &str) -> bool {
        let fits = |longest| (1..=longest).contains(&text.encode_utf16().count());
        self.info.unread[0].iter().any(|&(name, longest)| self.info.names[name] == key && fits(longest))
    }

    fn write_name(&mut self, name: &str) {
        match self.info.names.iter().position(|known| known == name) {
            Some(position) => self.write_word(Tag::NAME, position),
            None => self.write_text(name),
        }
    }

    fn write_text(&mut self, text: &str) {
        self.write_word(Tag::STRING, text.len());
        self.request.extend(text.bytes());
        self.request.resize(self.request.len().next_multiple_of(4), 0);
    }

    fn write_word(&mut self, tag: u32, size: usize) {
        self.request.extend((tag | (size as u32) << TAG_BITS).to_le_bytes());
    }
}
