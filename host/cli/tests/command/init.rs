use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn with_tools(tools: &Value) -> Sandbox {
    Sandbox::new().with("tools.json", &tools.to_string())
}

#[test]
fn the_starter_is_clean_and_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.run("init --agent 007").exits(0).prints("wrote dimgate.yaml");
    assert!(!sandbox.run("check dimgate.yaml").exits(0).prints("4 of 4 scenarios").stdout.contains("notice"));
    sandbox.run("run dimgate.yaml --explain").exits(0).prints("order.category = food");
    assert!(sandbox.path("dimgate.schema.json").exists());
    sandbox.run("init dimgate.schema.json").exits(2).notes("name another file");
    sandbox.run("init shop.yaml").exits(2).notes("shop.yaml exists already");
}

#[test]
fn every_form_of_definition_gives_the_same_policy() {
    let schema =
        json!({ "type": "object", "required": ["n"], "properties": { "n": { "type": "integer", "minimum": 3 } } });
    let forms = [
        json!({ "tools": [{ "name": "pay", "inputSchema": schema }] }),
        json!({ "jsonrpc": "2.0", "result": { "tools": [{ "name": "pay", "inputSchema": schema }] } }),
        json!([{ "type": "function", "function": { "name": "pay", "parameters": schema } }]),
        json!([{ "name": "pay", "input_schema": schema }]),
        json!([{ "name": "pay", "schema": schema }]),
        json!([{ "type": "web_search" }, { "name": "pay", "args_schema": schema }]),
        json!([{ "toolSpec": { "name": "pay", "inputSchema": { "json": schema } } }]),
    ];
    let digests = forms.map(|tools| {
        let sandbox = with_tools(&tools);
        sandbox.run("init --tools tools.json").exits(0);
        let verdicts = sandbox.run("run dimgate.yaml --json").exits(0).json();
        assert_eq!(verdicts["scenarios"][0]["args"], json!({ "n": 3 }));
        assert_eq!(
            [&verdicts["scenarios"][0]["code"], &verdicts["scenarios"][1]["code"]],
            ["APPROVAL_REQUIRED", "INVALID_ARGS"]
        );
        sandbox.run("check dimgate.yaml --json").json()["digest"].clone()
    });
    assert!(digests.iter().all(|digest| digest.is_string() && *digest == digests[0]));
}

#[test]
fn the_text_of_a_definition_stays_data() {
    let values =
        ["007", "yes", "+1555", "1e3", "null", " a", "“q”", "a: b # c", "x\n    effect: read", "\u{85}\u{2028}"];
    let schema = json!({ "type": "object", "required": ["a: b"], "properties": { "a: b": { "enum": values } } });
    let sandbox = with_tools(&json!([{ "name": "- t:\n", "description": values[8], "inputSchema": schema }]));
    sandbox.run("init --tools tools.json").exits(0);
    let lines =
        values.map(|value| json!({ "agent": "assistant", "tool": "- t:\n", "args": { "a: b": value } }).to_string());
    let answers = sandbox.pipe("decide dimgate.yaml", lines.join("\n")).exits(0).json_lines();
    assert_eq!(answers.iter().filter(|answer| answer["verdict"] == "ESCALATE").count(), values.len());
}

#[test]
fn what_the_kernel_would_not_enforce_is_left_to_the_tool_and_named() {
    let properties =
        json!({ "shade": { "type": "string", "format": "color" }, "id": { "type": "string", "pattern": "^o-\\d+$" } });
    let schema = json!({ "required": ["id"], "properties": properties, "unevaluatedProperties": false });
    let sandbox =
        with_tools(&json!([{ "name": "paint", "inputSchema": schema, "annotations": { "readOnlyHint": true } }]));
    sandbox.run("init --tools tools.json").exits(0).notes("warning: left to the tool `paint`: the format `color`");
    let policy = fs::read_to_string(sandbox.path("dimgate.yaml")).unwrap();
    for part in [
        "effect: read",
        "# Left to the tool: the format `color`",
        "# Left to the tool: `unevaluatedProperties`",
        "# Fill in",
    ] {
        assert!(policy.contains(part), "no {part} in:\n{policy}");
    }
    sandbox.run("check dimgate.yaml").exits(0).prints("1 of 1 scenario");
}

#[test]
fn leaving_a_keyword_out_never_makes_a_schema_stricter() {
    let forms = json!({ "oneOf": [{ "type": "string", "format": "a" }, { "type": "string", "format": "b" }] });
    let sandbox =
        with_tools(&json!([{ "name": "t", "schema": { "properties": { "not": forms }, "not": { "$ref": "x" } } }]));
    sandbox.run("init --tools tools.json").exits(0);
    let line = json!({ "agent": "assistant", "tool": "t", "args": { "not": "x" } });
    assert_eq!(sandbox.pipe("decide dimgate.yaml", line.to_string()).json()["verdict"], "ESCALATE");
}

#[test]
fn a_bad_list_names_its_fault_and_writes_nothing() {
    for (tools, fault) in [
        (json!({ "name": "a" }), "no list of tools"),
        (json!([{ "name": "a" }, {}]), "tool 2: it has no `name`"),
        (json!([{ "name": "a" }, { "name": "a" }]), "two tools are named `a`"),
        (json!([{ "name": "a", "schema": { "def": {} } }]), "convertToOpenAITool"),
    ] {
        let sandbox = with_tools(&tools);
        sandbox.run("init --tools tools.json").exits(2).notes("tools.json: ").notes(fault);
        assert!(!sandbox.path("dimgate.yaml").exists());
    }
}
