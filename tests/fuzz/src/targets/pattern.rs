//! A regular expression and a text: in a rule, in a schema and in a screen.

use dimgate_kernel::protocol::{Code, Screen, ScreenAction, Stage};
use serde_json::json;

use crate::host::{Host, flow, with_tools};
use crate::seeds::{join, parts, test_strings};

pub fn seeds() -> Vec<Vec<u8>> {
    let patterns = test_strings().into_iter().filter(|text| text.len() < 200 && text.contains(['^', '\\', '*', '+']));
    patterns.map(|pattern| join(&[&pattern, r"Aa_1 é😀 4111 1111\n\u0041"])).collect()
}

pub fn run(input: &[u8]) {
    let [pattern, text] = parts(input);
    let args = json!({ "s": text }).to_string();
    let code_under = |tool| {
        let (mut host, info) = Host::with_policy(with_tools(json!({ "t": tool }))).ok()?;
        Some(host.check(&info, "t", &args).code)
    };
    code_under(json!({ "args": { "properties": { "s": { "pattern": pattern } } } }));
    let in_rule = code_under(json!({ "rules": [{ "require": format!("args.s.matches({})", json!(pattern)) }] }));

    let mut policy = with_tools(json!({ "t": {} }));
    policy["screens"] = json!([{ "name": "s", "action": "redact", "pattern": pattern }]);
    let Ok((mut host, _)) = Host::with_policy(policy) else { return };
    let screened = host.ask(Screen { flow: flow(), stage: Stage::Input, text }).unwrap();
    assert!(in_rule != Some(Code::Ok) || screened.action != ScreenAction::Pass, "a screen misses what a rule finds");
}
