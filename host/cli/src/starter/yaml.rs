//! Writes JSON as YAML that people like to edit. Any text but plain words is written as a JSON string, so it
//! means the same to every reader.

use serde_json::Value;
use textwrap::indent;

use crate::output::printable;

/// A longer list or map takes a line for each member.
const INLINE_BYTES: usize = 80;

pub(super) fn text(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || " _-.".contains(letter))
        && !text.ends_with(' ')
        && !["true", "false", "null"].contains(&text.to_lowercase().as_str());
    if is_plain { text.into() } else { printable(&Value::from(text).to_string()).into() }
}

pub(super) fn inline(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(own) => text(own),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(inline).collect())),
        Value::Object(members) if !members.is_empty() => {
            let members = members.iter().map(|(key, member)| format!("{}: {}", text(key), inline(member)));
            format!("{{ {} }}", joined(members.collect()))
        }
        other => other.to_string(),
    }
}

/// A member of a map, in whole lines.
pub(super) fn member(key: &str, value: &Value) -> String {
    let (key, flow) = (text(key), inline(value));
    let lines: String = match value {
        Value::Object(members) if flow.len() > INLINE_BYTES => {
            members.iter().map(|(key, own)| member(key, own)).collect()
        }
        Value::Array(items) if flow.len() > INLINE_BYTES => {
            items.iter().map(|own| format!("- {}\n", inline(own))).collect()
        }
        _ => return format!("{key}: {flow}\n"),
    };
    format!("{key}:\n{}", indent(&lines, "  "))
}
