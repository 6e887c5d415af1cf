//! Makes up arguments for a schema. They may not fit it, so the kernel has the last word.

use serde_json::{Value, json};

/// References may go round in a circle.
const VALUES: usize = 500;
const DEPTH: usize = 24;

const FORMATS: [(&str, &str); 9] = [
    ("date-time", "2027-01-02T10:00:00Z"),
    ("date", "2027-01-02"),
    ("time", "10:00:00Z"),
    ("duration", "PT1H"),
    ("email", "ann@example.com"),
    ("uri", "https://example.com/"),
    ("url", "https://example.com/"),
    ("ipv4", "192.0.2.1"),
    ("uuid", "123e4567-e89b-42d3-a456-426614174000"),
];

pub(super) fn sample(schema: &Value) -> Value {
    match (Sampler { root: schema, left: VALUES }).value(schema, 0) {
        object @ Value::Object(_) => object,
        _ => json!({}),
    }
}

struct Sampler<'s> {
    root: &'s Value,
    left: usize,
}

impl Sampler<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        let Some(left) = self.left.checked_sub(1).filter(|_| depth < DEPTH) else { return Value::Null };
        self.left = left;
        let at = |pointer| schema.pointer(pointer).filter(|value| !value.is_null());
        if let Some(given) = ["/const", "/examples/0", "/default", "/enum/0"].into_iter().find_map(at) {
            return given.clone();
        }
        let target = at("/$ref").and_then(|reference| self.root.pointer(reference.as_str()?.strip_prefix('#')?));
        let form = target.or(["/anyOf/0", "/oneOf/0", "/allOf/0"].into_iter().find_map(at));
        let count = |pointer| at(pointer).and_then(Value::as_u64).map(|count| (count as usize).min(VALUES));
        match (at("/type/0").or(at("/type")).and_then(Value::as_str), form) {
            (None, Some(form)) => self.value(form, depth + 1),
            (Some("string"), _) => {
                match FORMATS.iter().find(|(name, _)| at("/format").is_some_and(|own| own == name)) {
                    Some((_, text)) => json!(text),
                    None => {
                        let length = "example".len().max(count("/minLength").unwrap_or(0));
                        "example"
                            .chars()
                            .cycle()
                            .take(length.min(count("/maxLength").unwrap_or(VALUES)))
                            .collect::<String>()
                            .into()
                    }
                }
            }
            (Some("number" | "integer"), _) => number(schema),
            (Some("boolean"), _) => json!(false),
            (Some("array"), _) => {
                let (item, length) = (at("/items").unwrap_or(&Value::Null), count("/minItems").unwrap_or(1));
                (0..length).map(|_| self.value(item, depth + 1)).collect()
            }
            (Some("null"), _) => Value::Null,
            (None, None) if at("/properties").is_none() => json!("example"),
            _ => {
                let required =
                    at("/required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
                let property = |name: &str| at("/properties").and_then(|all| all.get(name)).unwrap_or(&Value::Null);
                required.map(|name| (name, self.value(property(name), depth + 1))).collect()
            }
        }
    }
}

/// The whole number within the bounds that is nearest to 1.
fn number(schema: &Value) -> Value {
    let bound = |key| schema.get(key).and_then(Value::as_f64);
    let least = bound("minimum").map(f64::ceil).or(bound("exclusiveMinimum").map(|edge| edge.floor() + 1.0));
    let most = bound("maximum").map(f64::floor).or(bound("exclusiveMaximum").map(|edge| edge.ceil() - 1.0));
    json!(least.unwrap_or(1.0).max(1.0).min(most.unwrap_or(f64::MAX)) as i64)
}
