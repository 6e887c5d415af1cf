use dimgate_kernel::protocol::Code;
use serde_json::{Value, json};

use crate::{Loaded, with_tool};

/// `schema` is that of the argument `x`.
fn holds(schema: &Value, valid: &[Value], invalid: &[Value]) {
    let defs = json!({ "Node": { "type": "object", "properties": { "next": { "$ref": "#/$defs/Node" } }, "additionalProperties": false } });
    let mut policy = Loaded::new(&with_tool(&json!({ "args": { "properties": { "x": schema }, "$defs": defs } })));
    for (values, code) in [(valid, Code::Ok), (invalid, Code::InvalidArgs)] {
        for value in values {
            assert_eq!(policy.check("t", &json!({ "x": value }).to_string()).code, code, "{value} under {schema}");
        }
    }
}

/// Each case is a schema, values that it admits and values that it does not.
#[cfg(test)]
fn all_hold(cases: &Value) {
    for case in cases.as_array().unwrap() {
        holds(&case[0], case[1].as_array().unwrap(), case[2].as_array().unwrap());
    }
}

#[test]
fn each_keyword_is_enforced() {
    all_hold(&json!([
        [{ "type": "integer" }, [1, 2.0, -7], [1.5, "1", null, true]],
        [{ "type": ["string", "null"] }, ["", null], [0, [], {}]],
        [{ "type": "string", "nullable": true }, [null], [1]],
        [{ "enum": [1, "a", [2]] }, [1.0, "a", [2]], [2, "b", [1]]],
        [{ "const": { "a": null } }, [{ "a": null }], [{}, { "a": 0 }]],
        [{ "minimum": 1, "exclusiveMaximum": 3 }, [1, 2.999, "no number"], [0.999, 3]],
        [{ "minimum": 1, "exclusiveMinimum": true, "maximum": 9223372036854775807_u64 }, [1.001], [1]],
        [{ "exclusiveMinimum": 0, "minimum": -5 }, [0.001], [0, -1]],
        [{ "multipleOf": 0.01 }, [19.99, 0.07, 5], [0.001, 19.995]],
        [{ "minLength": 2, "maxLength": 3 }, ["ab", "😀😀😀"], ["a", "😀", "abcd"]],
        [{ "pattern": "^\\d+$" }, ["12"], ["1a", "١٢", "1\n"]],
        [{ "items": { "type": "number" }, "minItems": 1, "maxItems": 2 }, [[1], [1, 2]], [[], [1, 2, 3], ["1"]]],
        [{ "prefixItems": [{ "type": "string" }], "items": false }, [["a"], []], [[1], ["a", "b"]]],
        [{ "items": [{ "type": "string" }], "additionalItems": { "type": "number" } }, [["a", 1]], [["a", "b"]]],
        [{ "uniqueItems": true }, [[1, "1", [1]]], [[1, 1.0], [{ "a": 1, "b": 2 }, { "b": 2, "a": 1 }]]],
        [{ "contains": { "const": 1 }, "maxContains": 1 }, [[0, 1]], [[0], [1, 1]]],
        [{ "required": ["a"], "minProperties": 2 }, [{ "a": null, "b": 1 }], [{ "b": 1, "c": 1 }, { "a": 1 }]],
        [{ "patternProperties": { "^n": { "type": "number" } }, "additionalProperties": false }, [{ "n1": 1 }], [{ "n1": "" }, { "m": 1 }]],
        [{ "propertyNames": { "maxLength": 1 } }, [{ "a": 1 }], [{ "ab": 1 }]],
        [{ "dependentRequired": { "a": ["b"] } }, [{ "b": 1 }, { "a": 1, "b": 1 }], [{ "a": 1 }]],
        [{ "anyOf": [{ "type": "string" }, { "type": "null" }], "title": "X", "default": null }, ["a", null], [1]],
        [{ "oneOf": [{ "minimum": 1 }, { "maximum": 5 }] }, [0, 6], [3]],
        [{ "allOf": [{ "minimum": 1 }, { "maximum": 5 }], "not": { "const": 3 } }, [1], [0, 3, 6]],
        [{ "if": { "minimum": 10 }, "then": { "multipleOf": 10 }, "else": { "maximum": 2 } }, [20, 1], [15, 5]],
        [{ "$ref": "#/$defs/Node" }, [{ "next": { "next": {} } }], [{ "next": { "nxt": {} } }]],
        // As zod and pydantic write them: a format of their own beside its pattern, look-ahead, Unicode classes.
        [{ "format": "starts_with", "pattern": "^a\\.b.*" }, ["a.bc"], ["axb"]],
        [{ "pattern": "^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$" }, ["-1.50"], ["-", "1e3"]],
        [{ "pattern": "^[\\p{L}\\u20E3]+$" }, ["éß字"], ["a1"]],
        [{ "pattern": "^[^[\\]&&]+$" }, ["a"], ["[", "&"]],
        [{ "format": "ends_with", "allOf": [{ "pattern": "^a.*" }, { "pattern": ".*z$" }] }, ["az"], ["a", "z"]],
        [{ "format": "date-time", "pattern": "^[\\d-]+T[\\d:]+$" }, ["2027-01-02T10:00"], ["x"]],
        [{ "format": "email", "pattern": "@x\\.org$" }, ["a@x.org"], ["a@y.org, b@x.org"]],
        [{ "prefixItems": [{ "minimum": 1 }], "items": [{ "maximum": 2 }] }, [[1]], [[0], [3]]],
        [{ "type": "number", "format": "uint8", "maximum": 999 }, [0, 255], [-5, 256, 1.5]],
        [{ "contentMediaType": "application/json", "contentSchema": { "type": "array" } }, ["[1]"], ["1", "["]],
    ]));
}

#[test]
fn each_format_is_enforced() {
    all_hold(&json!([
        [{ "format": "date-time" }, ["2027-01-02T10:00:00.5+01:00"], ["2027-02-30T10:00:00Z", "2027-01-02T10:00:00", "2027-01-02"]],
        [{ "format": "date-time" }, ["2016-12-31T23:59:60Z", "2016-12-31T15:59:60.5-08:00"], ["2016-12-31T10:00:60Z"]],
        [{ "format": "duration" }, ["P1Y2M3DT4H5M6.5S", "PT1M", "-P2W"], ["P", "P1DT", "PT1D", "P1S", "P1D1Y", "P1", "1h", "PT1.S", "PT1.2.3S"]],
        [{ "format": "time" }, ["23:59:60Z"], ["23:59:60+01:00"]],
        [{ "format": "hostname" }, ["x.org"], ["x.org.", ""]],
        [{ "format": "email" }, ["a".repeat(64) + "@x.org"], ["a".repeat(65) + "@x.org", "a@x.org."]],
        [{ "format": "email" }, ["a.b+c@x.org"], ["a@", "a@x.org, b@y.org", "A <a@x.org>"]],
        [{ "format": "json-pointer" }, ["", "/a~0~1"], ["a", "/a~", "/~2"]],
        [{ "format": "uri" }, ["urn:a", "http://[::1]/%20"], ["http://x/%zz", "http://[/", "http://x/{a}", "http://é/"]],
        [{ "format": "uri" }, ["https://x.org/a?b"], ["x.org", "https://x.org/a b"]],
        [{ "format": "iri" }, ["http://é/"], ["http://é/%", "é"]],
        [{ "format": "uri-reference" }, ["../a", ""], ["a#b#c", "1:a", "é"]],
        [{ "format": "url" }, ["http://é/?a[]={b}"], ["http://x/ y"]],
        [{ "format": "date" }, ["2028-02-29"], ["2027-02-29", "20270101"]],
        [{ "format": "uuid4" }, ["9b2f1c1e-8a4b-4c3d-9e2f-0a1b2c3d4e5f"], ["9b2f1c1e-8a4b-1c3d-9e2f-0a1b2c3d4e5f"]],
        [{ "format": "ipv4" }, ["10.0.0.1"], ["10.0.0.256", "010.0.0.1"]],
        [{ "format": "base64" }, ["aGk=", ""], ["aGk", "a b="]],
        [{ "format": "regex" }, ["^a+$"], ["("]],
        [{ "format": "ipv4network" }, ["10.0.0.0/8"], ["10.0.0.0/33", "::/0"]],
        [{ "format": "ipvanynetwork" }, ["::/0", "10.0.0.1"], ["x/8"]],
        [{ "format": "fraction" }, ["-1/3", "0.5"], ["1/0", "x"]],
    ]));
}

#[test]
fn a_reference_starts_at_the_nearest_id() {
    let with_id =
        |id| json!({ "$id": id, "$defs": { "Node": { "type": "number" } }, "items": { "$ref": "#/$defs/Node" } });
    holds(&with_id("https://example.com/inner"), &[json!([1])], &[json!([{}])]);
    holds(&with_id("#inner"), &[json!([{}])], &[json!([1])]);
    let through = json!({ "$defs": { "Inner": with_id("inner") }, "$ref": "#/properties/x/$defs/Inner/items" });
    holds(&through, &[json!(1)], &[json!({})]);
}

#[test]
fn an_exclusive_flag_without_its_bound_is_a_mistake() {
    let problems = Loaded::try_new(&with_tool(&json!({ "args": { "exclusiveMaximum": true } }))).err().unwrap();
    assert_eq!(problems[0].message, "`exclusiveMaximum` does nothing without `maximum`");
}

#[test]
fn a_violation_names_its_place_and_never_the_value() {
    let line = json!({ "properties": { "qty": { "anyOf": [{ "type": "integer", "maximum": 9 }, { "type": "null" }] } }, "required": ["sku"] });
    let mut policy = Loaded::new(&with_tool(
        &json!({ "args": { "properties": { "lines": { "items": line } }, "additionalProperties": false } }),
    ));
    for (args, complaint) in [
        (r#"{"lines": [{"sku": 1}, {"sku": 1, "qty": 77}]}"#, "args.lines[1].qty must be at most 9"),
        (r#"{"lines": [{}]}"#, "args.lines[0].sku is required"),
        (r#"{"other": 1}"#, "args.other is not allowed"),
    ] {
        assert_eq!(policy.check("t", args).feedback, format!("The arguments are invalid: {complaint}."));
    }
}

#[test]
fn rules_see_defaults() {
    let args = json!({
        "$defs": { "Opts": { "type": "object", "properties": { "force": { "type": "boolean", "default": true } } } },
        "properties": {
            "opts": { "$ref": "#/$defs/Opts", "default": {} },
            "each": { "items": { "anyOf": [{ "type": "null" }, { "$ref": "#/$defs/Opts" }] }, "default": [] },
            "note": { "type": "string", "default": null },
        },
    });
    let rules =
        json!([{ "reject_if": "has(args.note) || args.opts.force || args.each.exists(o, has(o.force) && o.force)" }]);
    let mut policy = Loaded::new(&with_tool(&json!({ "args": args, "rules": rules })));
    assert_eq!(policy.check("t", r#"{"opts": {"force": false}}"#).code, Code::Ok);
    for args in ["{}", r#"{"opts": {}}"#, r#"{"opts": {"force": false}, "each": [{}]}"#] {
        assert_eq!(policy.check("t", args).code, Code::RuleFailed, "{args}");
    }
}

#[test]
fn a_schema_that_never_ends_is_too_large_and_not_a_pass() {
    let growing = json!({ "properties": { "next": { "$ref": "#", "default": {} } } });
    for schema in [json!({ "$ref": "#" }), json!({ "not": { "$ref": "#" } }), growing] {
        assert_eq!(
            Loaded::new(&with_tool(&json!({ "args": schema }))).check("t", "{}").code,
            Code::TooLarge,
            "{schema}"
        );
    }
}

#[test]
fn a_default_is_found_wherever_it_applies() {
    let options = json!({ "properties": { "force": { "default": true } } });
    let defs = json!({ "A": { "allOf": [{ "$ref": "#/$defs/B" }] }, "B": { "default": true } });
    for schema in [
        json!({ "properties": { "o": { "properties": { "force": { "anyOf": [{ "default": true }, { "type": "null" }] } } } } }),
        json!({ "$defs": defs, "properties": { "o": { "properties": { "force": { "allOf": [{ "$ref": "#/$defs/A" }] } } } } }),
        json!({ "patternProperties": { "^o": options }, "additionalProperties": false }),
        json!({ "dependentSchemas": { "o": { "properties": { "o": options } } } }),
    ] {
        let tool = json!({ "args": schema, "rules": [{ "reject_if": "has(args.o.force)" }] });
        assert_eq!(Loaded::new(&with_tool(&tool)).check("t", r#"{"o": {}}"#).code, Code::RuleFailed, "{schema}");
    }
}

#[test]
fn a_recursive_union_is_decided_whatever_the_order_of_keys() {
    let form = |op| json!({ "properties": { "op": { "const": op }, "args": { "items": { "$ref": "#" } } } });
    let mut policy = Loaded::new(&with_tool(&json!({ "args": { "oneOf": (0..6).map(form).collect::<Vec<_>>() } })));
    for (open, close) in [(r#"{"args": ["#, r#"], "op": 5}"#), (r#"{"op": 5, "args": ["#, "]}")] {
        assert_eq!(policy.check("t", &(open.repeat(25) + &close.repeat(25))).code, Code::Ok);
    }
}

#[test]
fn the_model_is_told_that_a_time_needs_an_offset() {
    let mut policy = Loaded::new(&with_tool(&json!({ "args": { "properties": { "at": { "format": "date-time" } } } })));
    assert!(policy.check("t", r#"{"at": "2027-01-02T10:00:00"}"#).feedback.contains("with an offset"));
}
