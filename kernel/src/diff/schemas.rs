//! Whether a new schema admits only what the old one did, and fills in the same defaults.

use super::Pair;
use crate::value::{Value, json};

pub(super) fn is_narrower(schemas: Pair) -> bool {
    // A part that is referred to may stand under a `not`, where stricter is looser.
    let text = json::write(schemas.1);
    let refers_to_parts = text
        .split("\"$ref\":\"")
        .skip(1)
        .any(|target| !target.starts_with("#/$defs/") && !target.starts_with("#/definitions/"));
    !refers_to_parts && narrows(schemas)
}

fn narrows(schemas: Pair) -> bool {
    match schemas {
        Pair(old, Value::Bool(false)) => changes_nothing(old),
        Pair(Value::Null | Value::Bool(true), new) => changes_nothing(new),
        Pair(Value::Map(_), Value::Map(_)) => {
            schemas.changes().all(|(keyword, pair)| keyword_narrows(schemas.0, keyword, pair))
        }
        _ => false,
    }
}

/// A default changes what rules read, and what runs.
fn changes_nothing(schema: Value) -> bool {
    let text = json::write(schema);
    !text.contains("\"default\":") && !text.contains("\"$ref\":")
}

fn keyword_narrows(old: Value, keyword: &str, pair: Pair) -> bool {
    let lacks = |keywords: &[&str]| keywords.iter().all(|other| old.get(other).is_none());
    match keyword {
        "title" | "description" | "examples" | "$comment" | "$schema" | "deprecated" => true,
        "maximum" | "maxLength" | "maxItems" | "maxProperties" | "enum" => pair.is_added() || pair.shrinks(),
        "minimum" | "minLength" | "minItems" | "minProperties" | "required" => pair.is_added() || pair.grows(),
        "exclusiveMaximum" => pair.is_added() || pair.shrinks(),
        "exclusiveMinimum" => pair.is_added() || pair.grows(),
        "const" | "multipleOf" | "format" | "uniqueItems" => pair.is_added() && lacks(&["pattern"]),
        // A pattern can stand in for the format beside it.
        "pattern" => pair.is_added() && lacks(&["format"]),
        "type" => {
            let is_within = |new: &Value| {
                pair.0.one_or_many().iter().any(|old| {
                    old.as_str() == new.as_str() || (old.as_str(), new.as_str()) == (Some("number"), Some("integer"))
                })
            };
            pair.is_added() || pair.1.one_or_many().iter().all(is_within)
        }
        "items" | "additionalProperties" => pair.1.as_list().is_none() && narrows(pair),
        "properties" => {
            let is_open = lacks(&["additionalProperties"]);
            pair.changes().all(|(_, property)| (is_open || !property.is_added()) && narrows(property))
        }
        _ => false,
    }
}
