use dimgate_kernel::protocol::Code;
use serde_json::{Value, json};

use crate::{Loaded, with_tool};

fn in_schema(pattern: &str) -> Value {
    json!({ "args": { "properties": { "s": { "pattern": pattern } } } })
}

fn in_rule(pattern: &str) -> Value {
    json!({ "rules": [{ "require": format!("args.s.matches(r'{pattern}')") }] })
}

fn code(tool: &Value, text: &str) -> Code {
    Loaded::new(&with_tool(tool)).check("t", &json!({ "s": text }).to_string()).code
}

#[test]
fn word_boundaries_are_ascii() {
    let card = r"\b\d{4}( ?\d{4}){3}\b";
    for tool in [in_rule(card), in_schema(card), in_schema(&format!("(?!x){card}")), in_rule(r"号\b4\B1")] {
        assert_eq!(code(&tool, "卡号4111 1111 1111 1111请"), Code::Ok, "{tool}");
        assert_ne!(code(&tool, "a4111 1111 1111 1111"), Code::Ok, "{tool}");
    }
}

#[test]
fn a_rule_reads_spaces_as_re2_does() {
    for tool in [in_rule(r"^a\s\S$"), in_rule(r"^a[\s,][^\s]$")] {
        let codes = ["a b", "a\t\u{a0}", "a\u{a0}b", "a\x0bb"].map(|text| code(&tool, text));
        assert_eq!(codes, [Code::Ok, Code::Ok, Code::RuleFailed, Code::RuleFailed], "{tool}");
    }
}

#[test]
fn a_schema_reads_patterns_as_javascript_does() {
    for (pattern, matching, other) in [
        ("^.$", "é", "\r"),
        ("^.$", "\u{85}", "\u{2028}"),
        ("(?s)^.$", "\r", ""),
        (r"^\s$", "\u{feff}", "\u{85}"),
        (r"^[^\S]$", " ", "a"),
        ("^[+--]$", ",", "."),
        ("^[a-c--e]$", "-", "f"),
        ("^[^]$", "\n", ""),
        ("^a[]|b", "b", "a"),
        (r"^[^\0]$", "0", "\0"),
        (r"^[\s-_]$", "-", "A"),
        (r"^[\w-.]$", "-", ","),
        (r"^{a}\/\u{41}\x41{2}$", "{a}/AAA", "a"),
        (r"^(a)\1$", "aa", "ab"),
    ] {
        let codes = [matching, other].map(|text| code(&in_schema(pattern), text));
        assert_eq!(codes, [Code::Ok, Code::InvalidArgs], "{pattern}");
    }
}

#[test]
fn look_around_is_paid_for_in_steps() {
    let tool = in_schema("(?=.*secret)(?=.*key)");
    let texts = ["a key, a secret".into(), "x".repeat(500), "x".repeat(80_000)];
    assert_eq!(texts.map(|text| code(&tool, &text)), [Code::Ok, Code::InvalidArgs, Code::TooLarge]);
}

#[test]
fn a_pattern_that_does_not_compile_names_the_cause() {
    for (tool, cause) in [
        (in_rule("(?=a)"), "look-around"),
        (in_rule(r"(a)\1"), "backreferences"),
        (in_rule("a{,3}"), "repetition"),
        (in_schema("[z-a]"), "range"),
        (in_schema(r"\p{Greek}"), "Unicode property"),
        (in_schema(r"(\p{L}{999}){999}"), "too large"),
    ] {
        let problems = Loaded::try_new(&with_tool(&tool)).err().unwrap();
        assert!(problems[0].message.contains(cause), "{problems:?}");
    }
}
