use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::{Diff, Direction, Load, Setup, SetupAnswer};

const POLICY: &str = "
agents:
  - agent_id: a
    mission: Help.
    contract: { allowed_policy_types: [pay, look, stop], allowed_environments: [DEV, STG], most: 50, banned: [x, y], mode: a, min_confidence: 0.5 }
  - { agent_id: b, contract: { allowed_policy_types: [look], tool_roles: { look: [r, s] } } }
tools:
  look: { effect: read, resource: none }
  stop: { ttl: 1h }
  pay:
    effect: destructive
    resource: none
    roles: [clerk, lead]
    args: { type: object, required: [n], properties: { n: { type: number, maximum: 99 }, to: { enum: [x, y, z, w] } } }
    let: { twice: args.n * 2 }
    rules:
      - require: args.n <= contract.most
      - reject_if: args.to in contract.banned
      - reject_if: twice > 80
      - require: contract.mode == 'a' || args.n > 1
    unattended_if: args.n < 10
    approval: { roles: [lead, boss], expires: 2h }
limits:
  - { name: daily, tools: [pay], sum: args.n, max: 500, per: user, window: 24h }
screens:
  - { name: cards, action: redact, pattern: '\\d{16}' }
  - { name: legal, action: warn, prompt: It asks for legal advice., confidence_threshold: 0.8 }
context_store: { machines: { m: { environment: PROD } } }
";

fn widens(old: &str, new: &str) -> bool {
    let mut kernel = Kernel::default();
    assert!(kernel.setup(Setup::Load(Load { source: old.into(), ..Load::default() })).is_ok());
    let diff = Diff { handle: 0, source: new.into(), context: None };
    let Ok(SetupAnswer::Diff(changes)) = kernel.setup(Setup::Diff(diff)) else { unreachable!("{new} does not load") };
    assert!(!changes.is_empty(), "{new} shows no change");
    changes.iter().any(|change| change.direction == Direction::Wider)
}

/// Whether the edit widens, and whether undoing it does.
fn both_ways((from, to): (&str, &str)) -> [bool; 2] {
    assert!(POLICY.contains(from), "{from}");
    let edited = POLICY.replacen(from, to, 1);
    [widens(POLICY, &edited), widens(&edited, POLICY)]
}

#[test]
fn what_narrows_one_way_widens_the_other() {
    for edit in [
        ("[pay, look, stop]", "[pay, stop]"),
        ("[clerk, lead]", "[lead]"),
        ("[clerk, lead]", "[]"),
        ("stop: { ttl", "stop: { roles: [ops], ttl"),
        ("look: [r, s]", "look: [r]"),
        ("[DEV, STG]", "[DEV]"),
        ("most: 50", "most: 40"),
        ("banned: [x, y]", "banned: [x, y, z]"),
        ("min_confidence: 0.5", "min_confidence: 0.6"),
        ("min_confidence: 0.5", "min_confidence: 0.5, max_rejected_turns: 2"),
        ("effect: read", "effect: write"),
        ("stop: { ttl", "stop: { effect: destructive, ttl"),
        ("ttl: 1h", "ttl: 5m"),
        ("min_confidence: 0.5", "min_confidence: 0.5, version: 1.0.0"),
        ("maximum: 99", "maximum: 9"),
        ("type: number", "type: integer"),
        ("required: [n]", "required: [n, to]"),
        ("required: [n]", "required: [n], additionalProperties: false"),
        ("[x, y, z, w]", "[x, y]"),
        ("twice > 80", "twice > 70"),
        ("args.n < 10", "args.n < 5"),
        ("    unattended_if: args.n < 10\n", ""),
        ("    rules:\n", "    rules:\n      - escalate_if: args.n == 3\n"),
        ("[lead, boss]", "[boss]"),
        ("expires: 2h", "expires: 2h, second_person: true"),
        ("max: 500", "max: 400"),
        ("window: 24h", "window: 7d"),
        (", window: 24h", ""),
        ("limits:\n", "limits:\n  - { name: count, max: 3 }\n"),
        ("action: warn", "action: block"),
        ("threshold: 0.8", "threshold: 0.6"),
        ("screens:\n", "screens:\n  - { name: more, action: block, pattern: x }\n"),
    ] {
        assert_eq!(both_ways(edit), [false, true], "{edit:?}");
    }
}

#[test]
fn what_cannot_be_proved_narrower_widens() {
    for edit in [
        ("name: daily", "name: each day"),
        ("per: user", "per: tenant"),
        ("sum: args.n", "sum: args.n + 1"),
        ("mode: a", "mode: b"),
        ("args.n * 2", "args.n * 3"),
        ("twice > 80", "twice >= 80"),
        ("maximum: 99", "maximum: 99, default: 1"),
        ("[clerk, lead]", "[clerk, intern]"),
        ("environment: PROD", "environment: DEV"),
        ("{16}", "{15}"),
        ("name: cards,", "name: cards, stage: output,"),
    ] {
        assert_eq!(both_ways(edit), [true, true], "{edit:?}");
    }
}

#[test]
fn words_for_people_widen_nothing() {
    for edit in [("Help.", "Serve."), ("stop: { ttl", "stop: { description: Stops it., ttl")] {
        assert_eq!(both_ways(edit), [false, false], "{edit:?}");
    }
}

#[test]
fn what_changes_the_input_of_a_rule_widens() {
    let tool = |stated| {
        format!("agent: {{ agent_id: a, contract: {{ allowed_policy_types: [t] }} }}\ntools: {{ t: {{ {stated} }} }}")
    };
    for (old, new) in [
        ("args: { properties: { force: { default: true } } }", "args: { properties: { force: false } }"),
        ("rules: [{ require: flow.tainted }]", "rules: [{ require: flow.tainted }], result: untrusted"),
    ] {
        assert!(widens(&tool(old), &tool(new)), "{new}");
    }
}
