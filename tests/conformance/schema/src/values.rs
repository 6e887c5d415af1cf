//! Generates values that follow a schema most of the way, and stand on or beside its bounds.

use fastrand::Rng;
use jsonschema::Draft;
use serde_json::{Map, Value};

use crate::{formats, one_in, pick};

pub const KEYS: [&str; 7] = ["a", "b", "ab", "é", "😀", "1", ""];
const LETTERS: [char; 12] = ['a', 'a', 'b', 'b', '1', '_', ' ', '\n', 'é', '٣', '\u{301}', '😀'];
const MAX_EXACT: f64 = 9_007_199_254_740_991.0;
#[rustfmt::skip]
const NUMBERS: [f64; 18] = [
    0.0, 1.0, 2.0, 3.0, 6.0, -1.0, 0.5, -1.5, 0.3, 19.99, 1e-7, 127.0, -128.0, 255.0, 256.0, 268_435_456.0, MAX_EXACT,
    -MAX_EXACT,
];

/// A whole number is written without a point.
pub fn json(number: f64) -> Value {
    if number.fract() == 0.0 { (number as i64).into() } else { number.into() }
}

pub fn number(rng: &mut Rng) -> Value {
    json(pick(rng, &NUMBERS))
}

fn text(rng: &mut Rng, length: usize) -> Value {
    (0..length).map(|_| pick(rng, &LETTERS)).collect::<String>().into()
}

pub fn any(rng: &mut Rng, depth: usize) -> Value {
    let size = rng.usize(..3);
    match rng.usize(..if depth == 0 { 6 } else { 8 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 | 3 => number(rng),
        4 | 5 => text(rng, size),
        6 => (0..size).map(|_| any(rng, depth - 1)).collect(),
        _ => (0..size).map(|_| (pick(rng, &KEYS), any(rng, depth - 1))).collect(),
    }
}

pub fn arguments(rng: &mut Rng, draft: Draft, schema: &Value) -> Value {
    Follower { rng, draft }.object(schema, schema, 4)
}

struct Follower<'r> {
    rng: &'r mut Rng,
    draft: Draft,
}

impl Follower<'_> {
    /// `base` is the document in which the schema's references start.
    fn value(&mut self, schema: &Value, base: &Value, depth: usize) -> Value {
        let Some(keywords) = schema.as_object().filter(|_| depth > 0 && !one_in(self.rng, 12)) else {
            return any(self.rng, 1);
        };
        let base = if keywords.contains_key("$id") { schema } else { base };
        let Some((keyword, member)) = self.rng.choice(keywords) else { return any(self.rng, 1) };
        let member = member.as_array().and_then(|items| self.rng.choice(items)).unwrap_or(member);
        let kind = if keyword == "type" { member.as_str().unwrap() } else { kind_checked_by(keyword, member) };
        match (keyword.as_str(), kind) {
            ("const", _) => schema["const"].clone(),
            ("enum", _) => member.clone(),
            ("$ref", _) => {
                let pointer = member.as_str().unwrap()[1..].replace("%C3%A9%20%25", "é %");
                self.value(base.pointer(&pointer).unwrap(), base, depth)
            }
            ("allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else", _) => self.value(member, base, depth),
            (_, "object") => self.object(schema, base, depth - 1),
            (_, "array") => self.array(schema, base, depth - 1),
            (_, "string") => self.string(schema),
            (_, "number" | "integer") => self.number(schema),
            (_, "boolean") => self.rng.bool().into(),
            _ => Value::Null,
        }
    }

    fn near(&mut self, schema: &Value, bounds: [&str; 2]) -> usize {
        let bound = schema[pick(self.rng, &bounds)].as_u64().unwrap_or(2) as usize;
        (bound + self.rng.usize(..3)).saturating_sub(1)
    }

    fn number(&mut self, schema: &Value) -> Value {
        let keyword = pick(self.rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]);
        let edge = schema[keyword].as_f64().unwrap_or_else(|| pick(self.rng, &NUMBERS));
        let multiple = (edge * f64::from(self.rng.i16(..)) * 100.0).round() / 100.0;
        let near = [edge, edge, edge + 1.0, edge - 1.0, edge.next_up(), edge.next_down(), multiple];
        let number = pick(self.rng, &near).clamp(-MAX_EXACT, MAX_EXACT);
        // In draft 4 `2.0` is no integer, and to the kernel it is `2`.
        if self.draft > Draft::Draft4 && one_in(self.rng, 4) { number.into() } else { json(number) }
    }

    fn string(&mut self, schema: &Value) -> Value {
        if let Some(content) = schema.get("contentSchema").filter(|_| !one_in(self.rng, 5)) {
            return self.value(content, content, 1).to_string().into();
        }
        let length = self.near(schema, ["minLength", "maxLength"]);
        let formatted = schema["format"].as_str().and_then(|format| formats::text(self.rng, format));
        formatted.map_or_else(|| text(self.rng, length), Value::from)
    }

    fn array(&mut self, schema: &Value, base: &Value, depth: usize) -> Value {
        let mut items: Vec<Value> = Vec::new();
        for index in 0..self.near(schema, ["minItems", "maxItems"]) {
            let positional = schema["prefixItems"].get(index).or(schema["items"].get(index));
            let rest = [&schema["additionalItems"], &schema["items"], &schema["contains"]];
            let own = positional
                .or(self.rng.choice(rest.iter().filter(|rest| rest.is_object()).collect::<Vec<_>>()).copied());
            let repeated = self.rng.choice(&items).filter(|_| one_in(self.rng, 6)).cloned();
            items.push(repeated.unwrap_or_else(|| self.value(own.unwrap_or(&Value::Null), base, depth)));
        }
        items.into()
    }

    fn object(&mut self, schema: &Value, base: &Value, depth: usize) -> Value {
        let declared = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut keys: Vec<_> = declared.filter(|_| !one_in(self.rng, 3)).collect();
        keys.extend(required.filter(|_| !one_in(self.rng, 10)));
        keys.extend(one_in(self.rng, 3).then(|| pick(self.rng, &KEYS)));
        let own = |key| schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
        keys.into_iter().map(|key| (key, self.value(own(key), base, depth))).collect()
    }
}

fn kind_checked_by(keyword: &str, member: &Value) -> &'static str {
    let has = |parts: &[&str]| parts.iter().any(|part| keyword.contains(part));
    match keyword {
        "nullable" => "null",
        _ if has(&["imum", "multipleOf"]) || *member == "int8" || *member == "uint8" => "number",
        _ if has(&["tems", "ontains"]) => "array",
        _ if has(&["Length", "content", "format"]) || keyword == "pattern" => "string",
        _ => "object",
    }
}
