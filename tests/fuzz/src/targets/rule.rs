//! A CEL expression, arguments and a template. A rule and its opposite never both accept.

use dimgate_kernel::protocol::Code;
use serde_json::json;

use crate::host::{Host, with_tools};
use crate::seeds::{join, parts, test_strings};

pub fn seeds() -> Vec<Vec<u8>> {
    let strings = test_strings();
    let args =
        strings.iter().find(|text| text.contains(r#""half":"#)).expect("the tests of expressions have arguments");
    let rules = strings.iter().filter(|text| text.contains(['(', '=']) && !text.contains('\n'));
    rules.map(|rule| join(&[rule, args, "{args.s} is {{not}} {args.list.map(x, x * 2)}"])).collect()
}

pub fn run(input: &[u8]) {
    let [rule, args, template] = parts(input);
    let policy = with_tools(json!({
        "required": { "rules": [{ "require": rule, "reason": template }] },
        "rejected": { "rules": [{ "reject_if": rule, "feedback": template }] },
    }));
    let Ok((mut host, info)) = Host::with_policy(policy) else { return };
    match ["required", "rejected"].map(|tool| host.check(&info, tool, &args).code) {
        [Code::Ok, Code::RuleFailed] | [Code::RuleFailed, Code::Ok] => {}
        [required, rejected] => {
            assert!(required == rejected && ![Code::Ok, Code::RuleFailed].contains(&required), "{required}, {rejected}")
        }
    }
}
