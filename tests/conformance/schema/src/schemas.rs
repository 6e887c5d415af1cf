//! Generates schemas, each in the forms of one draft.

use fastrand::Rng;
use jsonschema::Draft::{self, Draft4, Draft6, Draft7, Draft201909, Draft202012};
use serde_json::{Map, Value, json};

use crate::{one_in, pick, values};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
#[rustfmt::skip]
const PATTERNS: [&str; 13] = [
    "^a", "b$", "^[a-cé]*$", r"^\d+$", r"^\w{1,2}$", r"\s", "^[^a]{2}$", "é|😀", r"^\p{L}+$", "^(?!a)", "^(a|b1?)+$",
    r"\D\W", "^.{2}$",
];
/// Those that every draft has, and in which no difference is listed.
const FORMATS: [&str; 4] = ["date-time", "ipv4", "ipv6", "uri"];
/// Each with its spelling in a reference.
const DEFINITIONS: [(&str, &str); 3] = [("A", "A"), ("b/~c", "b~1~0c"), ("é %", "%C3%A9%20%25")];

type Keywords = Map<String, Value>;

pub fn generate(rng: &mut Rng) -> (Draft, Value) {
    let draft = pick(rng, &[Draft4, Draft6, Draft7, Draft201909, Draft202012, Draft202012]);
    (draft, Generator { rng, draft, ids: 0 }.document(3).into())
}

/// Where a subschema stands, which says what it may refer to without going round in a circle.
#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    /// How many of the document's definitions it may refer to.
    usable: usize,
    /// How many the document has, unless it cannot be referred to at all.
    defined: Option<usize>,
    /// Whether it describes a part of the value, so that it may refer to the root and to every definition.
    is_part: bool,
}

impl Place {
    fn beside(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }

    fn part(self) -> Self {
        Self { usable: self.defined.unwrap_or(0), is_part: self.defined.is_some(), ..self.beside() }
    }
}

struct Generator<'r> {
    rng: &'r mut Rng,
    draft: Draft,
    ids: usize,
}

impl Generator<'_> {
    fn one_in(&mut self, odds: usize) -> bool {
        one_in(self.rng, odds)
    }

    fn maybe(&mut self, out: &mut Keywords, odds: usize, keyword: &str, make: impl FnOnce(&mut Self) -> Value) -> bool {
        self.one_in(odds) && out.insert(keyword.into(), make(self)).is_none()
    }

    fn maybe_count(&mut self, out: &mut Keywords, odds: usize, min: &str, max: &str) {
        self.maybe(out, odds, min, |this| this.rng.usize(..3).into());
        self.maybe(out, odds, max, |this| this.rng.usize(..5).into());
    }

    fn definitions_keyword(&self) -> &'static str {
        if self.draft >= Draft201909 { "$defs" } else { "definitions" }
    }

    fn document(&mut self, depth: usize) -> Keywords {
        let defined = self.rng.usize(..=DEFINITIONS.len());
        let place = |depth, usable| Place { depth, usable, defined: Some(defined), is_part: false };
        let definitions: Keywords =
            (0..defined).map(|index| (DEFINITIONS[index].0.into(), self.schema(place(depth / 2, index)))).collect();
        let mut out = Keywords::from_iter([(self.definitions_keyword().into(), definitions.into())]);
        self.maybe(&mut out, 2, "type", |_| "object".into());
        self.object(&mut out, place(depth, defined));
        if self.one_in(4) {
            self.combination(&mut out, place(depth, defined));
        }
        out
    }

    fn schema(&mut self, place: Place) -> Value {
        if self.draft >= Draft6 && self.one_in(20) {
            return self.rng.bool().into();
        }
        if self.draft >= Draft201909 && place.depth > 0 && self.one_in(30) {
            let mut embedded = self.document(place.depth);
            self.ids += 1;
            embedded.insert("$id".into(), format!("https://example.com/{}", self.ids).into());
            return embedded.into();
        }
        let mut out = Keywords::new();
        if let Some(reference) = self.one_in(5).then(|| self.reference(place)).flatten() {
            out.insert("$ref".into(), reference.into());
            // The older drafts ignore what stands beside a reference, and the kernel never does.
            if self.draft < Draft201909 || self.rng.bool() {
                return out.into();
            }
        }
        let (kind, other) = (pick(self.rng, &[0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6]), self.rng.usize(1..TYPES.len()));
        if self.maybe(&mut out, 2, "type", |_| TYPES[kind].into()) && TYPES[kind] != "null" {
            self.maybe(&mut out, 8, "nullable", |_| true.into());
        } else {
            self.maybe(&mut out, 4, "type", |_| json!([TYPES[kind], TYPES[(kind + other) % TYPES.len()]]));
        }
        match TYPES[kind] {
            "object" if place.depth > 0 => self.object(&mut out, place),
            "array" if place.depth > 0 => self.array(&mut out, place),
            "string" => self.string(&mut out, place),
            "number" | "integer" => self.number(&mut out),
            _ => {}
        }
        self.maybe(&mut out, 15, "enum", |this| json!([values::any(this.rng, 1), "abab", 7]));
        if self.draft >= Draft6 {
            self.maybe(&mut out, 25, "const", |this| values::any(this.rng, 2));
        }
        // A pattern under `allOf` can take the place of a format.
        if place.depth > 0 && !out.contains_key("format") && self.one_in(3) {
            self.combination(&mut out, place);
        }
        out.into()
    }

    fn schemas(&mut self, place: Place) -> Value {
        (0..self.rng.usize(1..4)).map(|_| self.schema(place)).collect()
    }

    /// Every draft has `true` and `false` for what is additional.
    fn rest(&mut self, place: Place) -> Value {
        if self.rng.bool() { self.one_in(4).into() } else { self.schema(place) }
    }

    fn reference(&mut self, place: Place) -> Option<String> {
        match self.rng.usize(..=place.usable).checked_sub(1) {
            Some(index) => Some(format!("#/{}/{}", self.definitions_keyword(), DEFINITIONS[index].1)),
            None => place.is_part.then(|| "#".into()),
        }
    }

    fn combination(&mut self, out: &mut Keywords, place: Place) {
        let place = place.beside();
        for keyword in ["allOf", "anyOf", "oneOf"] {
            self.maybe(out, 4, keyword, |this| this.schemas(place));
        }
        self.maybe(out, 5, "not", |this| this.schema(place));
        if self.draft >= Draft7 && self.maybe(out, 3, "if", |this| this.schema(place)) {
            self.maybe(out, 2, "then", |this| this.schema(place));
            self.maybe(out, 2, "else", |this| this.schema(place));
        }
    }

    fn number(&mut self, out: &mut Keywords) {
        for (inclusive, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            let is_bounded = self.maybe(out, 3, inclusive, |this| values::number(this.rng));
            match self.draft {
                Draft4 => is_bounded && self.maybe(out, 2, exclusive, |this| this.rng.bool().into()),
                _ => self.maybe(out, 4, exclusive, |this| values::number(this.rng)),
            };
        }
        self.maybe(out, 4, "multipleOf", |this| values::json(pick(this.rng, &[1.0, 2.0, 3.0, 0.5, 1.5, 0.1, 0.01])));
        self.maybe(out, 10, "format", |this| pick(this.rng, &["int8", "uint8"]).into());
    }

    fn string(&mut self, out: &mut Keywords, place: Place) {
        match self.rng.usize(..12) {
            0 => _ = out.insert("format".into(), pick(self.rng, &FORMATS).into()),
            1 if place.depth > 0 => {
                out.insert("contentMediaType".into(), "application/json".into());
                let apart = Place { depth: 0, usable: 0, defined: None, is_part: false };
                out.insert("contentSchema".into(), self.schema(apart));
            }
            _ => {
                self.maybe_count(out, 2, "minLength", "maxLength");
                self.maybe(out, 5, "pattern", |this| pick(this.rng, &PATTERNS).into());
            }
        }
    }

    fn array(&mut self, out: &mut Keywords, place: Place) {
        let place = place.part();
        let (tuple, rest) =
            if self.draft == Draft202012 { ("prefixItems", "items") } else { ("items", "additionalItems") };
        if self.maybe(out, 3, tuple, |this| this.schemas(place)) {
            self.maybe(out, 2, rest, |this| this.rest(place));
        } else {
            self.maybe(out, 2, "items", |this| this.schema(place));
        }
        self.maybe_count(out, 4, "minItems", "maxItems");
        self.maybe(out, 3, "uniqueItems", |this| (!this.one_in(4)).into());
        if self.draft >= Draft6
            && self.maybe(out, 4, "contains", |this| this.schema(place))
            && self.draft >= Draft201909
        {
            self.maybe_count(out, 2, "minContains", "maxContains");
        }
    }

    fn object(&mut self, out: &mut Keywords, place: Place) {
        let mut names = self.names();
        // Past sixteen, the kernel finds a property in another way.
        if self.one_in(40) {
            names.extend((0..17).map(|index| format!("p{index}")));
        }
        let inner = if names.len() > 16 { Place { depth: 0, ..place.part() } } else { place.part() };
        out.insert("properties".into(), names.into_iter().map(|name| (name, self.schema(inner))).collect());
        self.maybe(out, 3, "required", |this| this.names().into());
        self.maybe(out, 12, "patternProperties", |this| json!({ pick(this.rng, &PATTERNS): this.schema(inner) }));
        self.maybe(out, 4, "additionalProperties", |this| this.rest(inner));
        self.maybe_count(out, 12, "minProperties", "maxProperties");
        if self.draft >= Draft6 {
            self.maybe(out, 15, "propertyNames", |this| this.schema(inner));
        }
        let [keys, schemas] =
            if self.draft >= Draft201909 { ["dependentRequired", "dependentSchemas"] } else { ["dependencies"; 2] };
        self.maybe(out, 12, keys, |this| json!({ pick(this.rng, &values::KEYS): this.names() }));
        self.maybe(out, 12, schemas, |this| json!({ pick(this.rng, &values::KEYS): this.schema(place.beside()) }));
    }

    fn names(&mut self) -> Vec<String> {
        let count = self.rng.usize(1..4);
        self.rng.choose_multiple(values::KEYS.map(String::from), count)
    }
}
