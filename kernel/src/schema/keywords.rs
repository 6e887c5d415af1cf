//! Holds each keyword of a policy's schema to be known, well formed and of some effect.

use super::{Strictness, Types, format};
use crate::value::Value;
use crate::value::document::{Focus, Node};
use crate::value::text::{Quoted, closest};

pub(super) const CONDITIONAL: [&str; 3] = ["if", "then", "else"];

#[derive(Clone, Copy)]
enum Role {
    /// It checks values of these types.
    Checks(Types),
    /// It promises no check, and its own value is of these types.
    Describes(Types, &'static str),
}

#[rustfmt::skip]
const KEYWORDS: [(Role, &[&str]); 11] = [
    (Role::Checks(Types::ANY), &["$ref", "type", "nullable", "enum", "const", "default", "format", "allOf", "anyOf", "oneOf", "not"]),
    (Role::Checks(Types::ANY), &CONDITIONAL),
    (Role::Checks(Types::NUMBER), &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    (Role::Checks(Types::STRING), &["minLength", "maxLength", "pattern", "contentSchema"]),
    (Role::Checks(Types::ARRAY), &[
        "items", "prefixItems", "additionalItems", "minItems", "maxItems", "uniqueItems", "contains", "minContains",
        "maxContains",
    ]),
    (Role::Checks(Types::OBJECT), &[
        "properties", "required", "patternProperties", "additionalProperties", "propertyNames", "minProperties",
        "maxProperties", "dependentRequired", "dependentSchemas", "dependencies",
    ]),
    (Role::Describes(Types::STRING, "text"), &[
        "$schema", "$id", "id", "$comment", "title", "description", "markdownDescription", "contentEncoding",
        "contentMediaType",
    ]),
    (Role::Describes(Types::BOOLEAN, "`true` or `false`"), &["deprecated", "readOnly", "writeOnly"]),
    (Role::Describes(Types::ARRAY, "a list"), &["examples", "enumNames"]),
    (Role::Describes(Types(Types::OBJECT.0 | Types::STRING.0), "a map"), &["$defs", "definitions", "discriminator"]),
    (Role::Describes(Types::ANY, ""), &["example"]),
];

const UNDER_PROPERTIES: &str = "argument names go under `properties`; other checks can be rules";

/// `types` are those that the subschema declares.
pub(super) fn check(node: Node, types: Types) {
    for (key, member) in node.members().filter(|(key, _)| !key.starts_with("x-")) {
        let is_text_format =
            key == "format" && member.value.as_str().and_then(|name| format::find(name, Strictness::Policy)).is_some();
        let role = KEYWORDS.iter().find(|(_, keywords)| keywords.contains(&key)).map(|(role, _)| *role);
        match if is_text_format { Some(Role::Checks(Types::STRING)) } else { role } {
            // A subschema without any type has a mistake in `type`.
            Some(Role::Checks(checked)) if types != Types::NONE && checked.0 & types.0 == 0 => {
                let help = "use the keyword for this type, or change `type`".to_owned();
                member.complain(Focus::Key, format!("`{key}` does nothing to a value of this `type`"), help);
            }
            Some(Role::Describes(own, what)) if !own.has(type_of(member.value)) => {
                member.expected::<()>(what, if member.value.as_map().is_some() { UNDER_PROPERTIES } else { "" });
            }
            Some(_) => {}
            None => {
                let meant = closest(key, KEYWORDS.iter().flat_map(|(_, keywords)| keywords.iter().copied()));
                let help = meant.map_or(UNDER_PROPERTIES.into(), |keyword| format!("did you mean `{keyword}`?"));
                member.complain(Focus::Key, format!("{} is not a keyword that dimgate enforces", Quoted(key)), help);
            }
        }
    }
}

fn type_of(value: Value) -> Types {
    match value {
        Value::Bool(_) => Types::BOOLEAN,
        Value::Number(_) => Types::NUMBER,
        Value::String(_) => Types::STRING,
        Value::List(_) => Types::ARRAY,
        Value::Map(_) => Types::OBJECT,
        _ => Types::NULL,
    }
}
