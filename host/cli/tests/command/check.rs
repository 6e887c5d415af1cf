use crate::sandbox::{SHOP, Sandbox, example};

const SMALL_REFUND: &str = "- { label: small, call: { tool: refund, args: { amount: 1 } }, expected: ACCEPT }";

#[test]
fn the_examples_are_clean_and_no_store_is_made() {
    for name in ["finops", "refunds", "payments", "sre"] {
        let sandbox = Sandbox::new().with("policy.yaml", &example(name));
        let checked = sandbox.run("check policy.yaml").exits(0).prints("digest ");
        assert!(!checked.stdout.contains("notice") && !sandbox.path(".dimgate").exists());
    }
}

#[test]
fn every_mistake_has_its_place_source_and_help() {
    let sandbox =
        Sandbox::new().with("bad.yaml", &SHOP.replace("amount <=", "ammount <=").replace("approval", "aproval"));
    sandbox
        .run("check bad.yaml")
        .exits(2)
        .notes("bad.yaml:9:23: ")
        .notes("  9 |       - require: args.ammount <= 1000\n    |                       ^\n  help: did you mean `amount`?")
        .notes("bad.yaml:11:5: unknown key `aproval`")
        .notes("bad.yaml has 2 mistakes");
    assert_eq!(sandbox.run("check bad.yaml --json").exits(2).json()["problems"][1]["line"], 11);
}

#[test]
fn a_mistake_is_shown_in_the_file_that_has_it() {
    let sandbox =
        Sandbox::new().with("facts.yaml", "\nargs: {}").with("other.yaml", &SMALL_REFUND.replace("ACCEPT", "OK"));
    sandbox.run("check shop.yaml --context facts.yaml").exits(2).notes("facts.yaml:2:1: ").notes("2 | args: {}");
    sandbox.run("check shop.yaml --scenarios other.yaml").exits(2).notes("other.yaml:1:");
    sandbox.run("check absent.yaml").exits(2).notes("cannot read absent.yaml");
}

#[test]
fn a_long_line_is_cut_around_its_mistake() {
    let policy = format!(r#"{{"agent":{{"agent_id":"a","mission":"{}"}},"tols":{{}}}}"#, "x".repeat(100_000));
    let checked = Sandbox::new().with("long.json", &policy).run("check long.json").exits(2).notes(r#""tols":{}"#);
    assert!(checked.stderr.len() < 2000);
}

#[test]
fn an_unexercised_rule_is_only_a_notice() {
    let sandbox = Sandbox::new().with("scenarios.yaml", SMALL_REFUND);
    let checked = sandbox.run("check shop.yaml").exits(0);
    checked
        .prints("shop.yaml:9: notice: no scenario is stopped by `args.amount <= 1000`")
        .prints("shop.yaml:13: notice: no scenario exercises `parcels[args.id].paid`");
}

#[test]
fn a_rule_is_exercised_once_it_has_passed_and_failed() {
    let answered =
        "\n- { label: large, call: { tool: refund, args: { amount: 200 }, approval: approve }, expected: ACCEPT }";
    let refused = "- { label: huge, call: { tool: refund, args: { amount: 2000 } }, expected: REJECT }";
    let sandbox =
        Sandbox::new().with("both.yaml", &[SMALL_REFUND, answered, "\n", refused].concat()).with("one.yaml", refused);
    assert!(!sandbox.run("check shop.yaml --scenarios both.yaml").exits(0).stdout.contains("tools.refund"));
    sandbox.run("check shop.yaml --scenarios one.yaml").exits(0).prints("no scenario gets past `args.amount <= 1000`");
}

#[test]
fn what_can_never_apply_is_noticed() {
    let policy = "\
agent: { agent_id: a, contract: { allowed_policy_types: [pay, wipe] } }
tools:
  pay: { rules: [{ require: 'payees[args.to].verifed' }] }
  wipe: { roles: [] }
  export: { effect: read }
limits:
  - { name: exports, tools: [export], max: 5 }
  - { name: few, tools: [pay], max: 5, window: 1h }
  - { name: many, tools: [pay], max: 50, window: 1h }
  - { name: daily, tools: [pay], max: 50, window: 24h }
context_store: { payees: { ann: { verified: true } } }
";
    let checked = Sandbox::new().with("idle.yaml", policy).run("check idle.yaml --json").exits(0).json();
    let notices =
        checked["notices"].as_array().unwrap().iter().map(|own| format!("{} {}", own["line"], own["message"]));
    assert_eq!(
        notices.collect::<Vec<_>>(),
        [
            r#"3 "nothing in `payees` has `verifed`""#,
            r#"4 "nobody can call `wipe`""#,
            r#"5 "nobody can call `export`""#,
            r#"7 "the limit `exports` cannot apply: nobody can call its tools""#,
            r#"9 "the limit `many` cannot apply: `few` counts the same, and allows less""#,
        ]
    );
}

#[test]
fn a_failing_scenario_exits_1() {
    let sandbox = Sandbox::new().with("scenarios.yaml", &SMALL_REFUND.replace("ACCEPT", "REJECT"));
    sandbox.run("check shop.yaml").exits(1).prints("FAILED  small: expected REJECT, got ACCEPT");
    assert_eq!(sandbox.run("check shop.yaml --json").exits(1).json()["failed"][0]["label"], "small");
}

#[test]
fn secret_arguments_need_no_key() {
    let policy = SHOP.replace("    approval:", "    secret: [note]\n    approval:");
    let sandbox = Sandbox::new().with("shop.yaml", &policy).with("scenarios.yaml", SMALL_REFUND);
    sandbox.run("check shop.yaml").exits(0).prints("1 of 1 scenario as expected");
}

#[test]
fn an_empty_context_is_refused() {
    let sandbox = Sandbox::new().with("failed.json", "\n").with("none.json", "{}");
    sandbox.run("check shop.yaml --context failed.json").exits(2).notes("the file holds nothing");
    sandbox.run("check shop.yaml --context none.json").exits(0);
}
