use dimgate_kernel::protocol::{Caller, Code, Layer, Verdict};
use serde_json::json;

use crate::{Loaded, with_tool};

fn caller(agent: &str, roles: &[&str]) -> Caller {
    Caller { agent: agent.into(), roles: roles.iter().map(|role| (*role).into()).collect(), ..Caller::default() }
}

#[test]
fn nothing_is_allowed_until_something_grants_it() {
    let mut policy = Loaded::new(
        "agents:
  - { agent_id: listed, contract: { allowed_policy_types: [open, staff, nobody] } }
  - { agent_id: bare }
  - { agent_id: watcher, contract: { role: MONITOR, allowed_policy_types: [open, look] } }
tools: { open: {}, staff: { roles: [sre] }, nobody: { roles: [] }, other: { roles: [sre] }, look: { effect: read } }",
    );
    for (agent, roles, tool, code) in [
        ("listed", &[][..], "open", Code::Ok),
        ("listed", &["intern", "sre"], "staff", Code::Ok),
        ("listed", &["intern"], "staff", Code::NotPermitted),
        ("listed", &[], "staff", Code::NotPermitted),
        ("listed", &["sre"], "nobody", Code::NotPermitted),
        ("listed", &["sre"], "other", Code::NotPermitted),
        ("listed", &["sre"], "Open", Code::NotPermitted),
        ("bare", &["sre"], "other", Code::Ok),
        ("bare", &["sre"], "open", Code::NotPermitted),
        ("watcher", &[], "look", Code::Ok),
        ("watcher", &[], "open", Code::NotPermitted),
        ("stranger", &["sre"], "other", Code::UnknownAgent),
    ] {
        assert_eq!(policy.check_as(caller(agent, roles), tool, "{}").code, code, "{agent} {roles:?} {tool}");
    }
}

#[test]
fn a_rule_about_a_role_sees_each_of_several() {
    let mut policy = Loaded::new(&with_tool(
        &json!({ "rules": [{ "reject_if": "role == 'intern'" }, { "require": "role in ['sre', 'lead']" }] }),
    ));
    let codes = [&["sre"][..], &["x", "lead"], &["sre", "intern"], &["x"]]
        .map(|roles| policy.check_as(caller("a", roles), "t", "{}").code);
    assert_eq!(codes, [Code::Ok, Code::Ok, Code::RuleFailed, Code::RuleFailed]);
}

#[test]
fn the_environment_comes_from_the_context_store_alone() {
    let mut policy = Loaded::new(
        "agent: { agent_id: a, contract: { allowed_policy_types: [t], allowed_environments: [DEV, STG] } }
context_store:
  costs: { dev: { usd: 3 }, bare: { usd: 1 } }
  instances: { dev: { environment: DEV }, prod: { environment: PROD }, both: { environment: DEV }, 7: { environment: STG } }
  volumes: { both: { environment: PROD } }",
    );
    for (args, code, reason) in [
        (json!({ "resource_id": "dev" }), Code::Ok, "dev is DEV, within allowed ['DEV', 'STG']"),
        (json!({ "resource_id": 7 }), Code::Ok, "7 is STG, within allowed ['DEV', 'STG']"),
        (
            json!({ "resource_id": "prod", "environment": "DEV" }),
            Code::EnvironmentBoundary,
            "Instance prod is PROD; agent allowed_environments=['DEV', 'STG']",
        ),
        (
            json!({ "resource_id": "both" }),
            Code::EnvironmentBoundary,
            "Volume both is PROD; agent allowed_environments=['DEV', 'STG']",
        ),
        (
            json!({ "resource_id": "bare" }),
            Code::EnvironmentBoundary,
            "Cost bare has no environment; agent allowed_environments=['DEV', 'STG']",
        ),
        (json!({ "resource_id": "a\nb" }), Code::ResourceNotFound, "Resource a\\nb is not in the Context Store"),
        (
            json!({ "resource_id": ["dev"] }),
            Code::InvalidArgs,
            "invalid arguments: args.resource_id must be the id of the resource",
        ),
    ] {
        let decision = policy.check("t", &args.to_string());
        assert_eq!((decision.code, decision.reason.as_str()), (code, reason));
        assert!(!decision.feedback.contains("PROD"));
    }
}

const SHOP: &str = "
agent: { agent_id: a, contract: { allowed_policy_types: [t] } }
context_store: { orders: { o1: { total: 731, flagged: false }, o2: { total: 5 } } }
tools:
  t:
    effect: destructive
    unattended_if: args.amount <= 500
    let: { order: 'orders[args.id]' }
    rules:
      - escalate_if: args.amount > 100
        reason: '{{large}}: {args.amount}'
      - reject_if: order.flagged
      - require: args.amount <= order.total";

#[test]
fn reject_beats_escalate_and_feedback_quotes_no_fact() {
    let mut policy = Loaded::new(SHOP);
    for (id, amount, code, reason) in [
        ("o1", 50, Code::Ok, "`t` is granted to `a`, and no rule forbids the call"),
        (
            "o1",
            600,
            Code::ApprovalRequired,
            "{large}: 600; `t` is destructive, and `args.amount <= 500` does not hold: args.amount is 600",
        ),
        (
            "o1",
            900,
            Code::RuleFailed,
            "`args.amount <= order.total` does not hold: args.amount is 900, order.total is 731",
        ),
        ("o2", 1, Code::RuleError, "`order.flagged` cannot be evaluated: `order` has no `flagged`"),
        ("o3", 1, Code::ResourceNotFound, "`orders` has no record `o3`"),
    ] {
        let decision = policy.check("t", &json!({ "id": id, "amount": amount }).to_string());
        assert_eq!((decision.code, decision.reason.as_str()), (code, reason));
        assert!(!decision.feedback.contains("731") && !decision.feedback.contains("order"));
    }
}

#[test]
fn a_trace_has_each_layer_and_what_each_rule_read() {
    let trace = Loaded::new(SHOP).check("t", r#"{"id": "o1", "amount": 900}"#).trace.unwrap();
    let (pass, steps) = (Verdict::Accept, trace.iter().map(|step| (step.layer, step.outcome)).collect::<Vec<_>>());
    let rules = [(Layer::Rules, Verdict::Escalate), (Layer::Rules, pass), (Layer::Rules, Verdict::Reject)];
    assert_eq!(steps, [[(Layer::Identity, pass), (Layer::Schema, pass), (Layer::Facts, pass)], rules].concat());
    assert_eq!(trace[5].path.as_deref(), Some("tools.t.rules[2].require"));
    assert_eq!(trace[5].reads, [("args.amount".into(), "900".into()), ("order.total".into(), "731".into())]);
}

#[test]
fn arguments_that_cannot_be_kept_whole_are_refused() {
    let mut policy = Loaded::new(&with_tool(&json!({ "effect": "destructive" })));
    let broken = [
        r#"{"a": 1, "a": 2}"#,
        r#"{"a": 9007199254740992}"#,
        r#"{"a": "\ud800"}"#,
        r#"{"a": {"__proto__": 1}}"#,
        r#"{"a": 1e999}"#,
    ];
    for args in broken.into_iter().chain([r#"{"path":"/srv/data"#, "{} {}", "[]", "null", "\"x\"", ""]) {
        assert_eq!(policy.check("t", args).code, Code::InvalidArgs, "{args}");
    }
    assert_eq!(policy.check("t", r#"{"a": 9007199254740991, "b": "\ud83d\ude00"}"#).code, Code::ApprovalRequired);
}

#[test]
fn the_limits_on_a_proposal_are_exact() {
    let mut policy = Loaded::new(&with_tool(&json!({})));
    let sized = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    let nested = |depth: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    let codes = [sized(8 << 20), sized((8 << 20) + 1), nested(64), nested(65), nested(100_000)]
        .map(|args| policy.check("t", &args).code);
    assert_eq!(codes, [Code::Ok, Code::TooLarge, Code::Ok, Code::TooLarge, Code::TooLarge]);
}

#[test]
fn a_stateless_check_cannot_decide_what_needs_a_gate() {
    let mut policy = Loaded::new(
        "agent: { agent_id: a, contract: { allowed_policy_types: [limited, history, live, plain] } }
live_facts: [accounts]
limits: [{ name: n, tools: [limited], max: 5 }]
tools:
  history: { rules: [{ require: \"true || flow.calls('plain').size() > 0\" }] }
  live: { rules: [{ require: 'true || args.id in accounts' }] }",
    );
    let codes = ["limited", "history", "live", "plain"].map(|tool| policy.check(tool, "{}").code);
    assert_eq!(codes, [Code::NeedsGate, Code::NeedsGate, Code::NeedsGate, Code::Ok]);
}

#[test]
fn every_key_of_a_large_collection_is_found() {
    let records: serde_json::Map<_, _> = (0..3000).map(|n| (format!("k{n}"), json!(n))).collect();
    let mut source: serde_json::Value = serde_json::from_str(&with_tool(&json!({}))).unwrap();
    source["context_store"] = json!({ "all": records });
    source["tools"]["t"] =
        json!({ "rules": [{ "require": "all.all(k, k == 'k' + string(all[k]) && !(k + 'x' in all))" }] });
    assert_eq!(Loaded::new(&source.to_string()).check("t", "{}").code, Code::Ok);
}

/// Whatever a host sends, the kernel neither panics nor takes it for a request that passes.
#[test]
fn damaged_requests_are_never_accepted() {
    let mut policy = Loaded::new(&with_tool(&json!({ "rules": [{ "require": "args.x == 77" }] })));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let words = [5, 21, 0].into_iter().chain((0..random.usize(0..8)).map(|_| random.u32(..) >> random.u32(20..28)));
        let request: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let decision = policy.kernel.explain(0, &request, 0);
        assert_eq!((decision.verdict, decision.code), (Verdict::Reject, policy.kernel.check(0, &request, 0)));
    }
}

#[test]
fn one_role_is_a_list_where_a_list_is_wanted() {
    let rule = "role.exists(r, r.startsWith('st')) && size(role) < 3 && role.join(',').endsWith('staff')";
    let mut policy = Loaded::new(&with_tool(&json!({ "rules": [{ "require": rule, "reason": "{role}" }] })));
    let codes =
        [&["staff"][..], &["x", "staff"], &["x"]].map(|roles| policy.check_as(caller("a", roles), "t", "{}").code);
    assert_eq!(codes, [Code::Ok, Code::Ok, Code::RuleFailed]);
}

#[test]
fn a_bare_id_and_a_map_are_the_same_user() {
    let mut policy =
        Loaded::new(&with_tool(&json!({ "rules": [{ "reject_if": "has(user.id) && user.id == 'bob'" }] })));
    for user in [r#""bob""#, r#"{"id": "bob"}"#] {
        let caller = Caller { user: Some(user.into()), ..caller("a", &[]) };
        assert_eq!(policy.check_as(caller, "t", "{}").code, Code::RuleFailed);
    }
}

#[test]
fn a_stateless_check_wants_the_business_key_too() {
    let mut policy = Loaded::new(&with_tool(&json!({ "key": "args.id" })));
    let codes = [r#"{"id": 1}"#, r#"{"id": ""}"#, "{}"].map(|args| policy.check("t", args).code);
    assert_eq!(codes, [Code::Ok, Code::RuleError, Code::RuleError]);
}
