//! The `jsonschema` crate, with what the kernel enforces beyond the standard put into the standard's terms.

use jsonschema::{Draft, Validator};
use serde_json::{Value, json};

pub fn validator(draft: Draft, schema: &Value) -> Validator {
    let (mut schema, mut contents) = (schema.clone(), Vec::new());
    standardise(&mut schema, &mut contents);
    let mut options = jsonschema::options().with_draft(draft).should_validate_formats(true);
    for (position, content) in contents.iter().enumerate() {
        let inner = validator(draft, content);
        let fits = move |text: &str| serde_json::from_str(text).is_ok_and(|value: Value| inner.is_valid(&value));
        options = options.with_format(format!("content {position}"), fits);
    }
    options.build(&schema).unwrap_or_else(|error| panic!("the reference refuses {schema}: {error}"))
}

/// No generated property has the name of a keyword, so every map can be taken for a subschema.
fn standardise(schema: &mut Value, contents: &mut Vec<Value>) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| standardise(item, contents)),
        Value::Object(keywords) => {
            if keywords.remove("nullable").is_some() {
                keywords["type"] = json!([keywords["type"], "null"]);
            }
            if let Some(content) = keywords.remove("contentSchema") {
                keywords.remove("contentMediaType");
                keywords.insert("format".into(), format!("content {}", contents.len()).into());
                contents.push(content);
            }
            let range = match keywords.get("format").and_then(Value::as_str) {
                Some("int8") => Some((-128, 127)),
                Some("uint8") => Some((0, 255)),
                _ => None,
            };
            if let Some((least, greatest)) = range {
                keywords.insert("allOf".into(), json!([{ "minimum": least, "maximum": greatest, "multipleOf": 1 }]));
            }
            keywords.values_mut().for_each(|member| standardise(member, contents));
        }
        _ => {}
    }
}
