//! A JSON Schema and a value, in a policy and as a tool's own. A schema and its negation never both accept.

use dimgate_kernel::protocol::{Code, Submit};
use serde_json::{Value, json};

use crate::host::{Host, flow, with_tools};
use crate::seeds::{WORDS, join, parts, test_objects};

pub fn seeds() -> Vec<Vec<u8>> {
    let is_schema = |object: &String| WORDS.iter().any(|word| object.starts_with(&format!("{{\"{word}\":")));
    let values = [r#"{"a": 1.5, "next": {"b": [1, "é", null]}}"#, r#""2027-01-02T10:00:00Z""#, "[1, 2, [2]]", "19.99"];
    let schemas = test_objects().into_iter().filter(is_schema);
    schemas.flat_map(|schema| values.map(|value| join(&[&schema, value]))).collect()
}

pub fn run(input: &[u8]) {
    let [text, value] = parts(input);
    let Ok(schema) = serde_json::from_str::<Value>(&text) else { return };
    let args = format!(r#"{{"x": {value}}}"#);
    let of = |x: Value| json!({ "required": ["x"], "properties": { "x": x }, "$defs": { "Node": schema } });
    let (fits, differs) = (of(schema.clone()), of(json!({ "not": schema })));

    let (mut host, _) = Host::with_policy(with_tools(json!({ "t": { "effect": "read" } }))).unwrap();
    let call = Submit { flow: flow(), call_id: "c".into(), tool: "t".into(), args: args.clone(), ..Submit::default() };
    let _ = host.ask(Submit { schema: Some(fits.to_string()), ..call });

    let policy = with_tools(json!({ "fits": { "args": fits }, "differs": { "args": differs } }));
    let Ok((mut host, info)) = Host::with_policy(policy) else { return };
    let codes = ["fits", "differs"].map(|tool| host.check(&info, tool, &args).code);
    // Defaults change the value, and a reference to the root means another schema in each tool.
    let written = schema.to_string();
    assert!(codes != [Code::Ok; 2] || written.contains("default") || written.contains("$ref"));
}
