//! What the Rust host adds to the kernel: its pool, its recovery, its threads and its API.

#![cfg(test)]

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use dimgate::protocol::{Choice, Export, Resolution, Status};
use dimgate::store::MemoryStore;
use dimgate::{Args, Call, Code, Gate, GateBuilder, Policy, PolicyOptions, Proposal, ToolError};
use serde_json::{Value, json};

const POLICY: &str = "
agent: { agent_id: a, contract: { allowed_policy_types: [plain, pay, live, risky, book, cancel] } }
live_facts: [accounts]
tools:
  plain: { rules: [{ require: size(args.s) > 0 }] }
  live: { rules: [{ require: 'args.id in accounts || true' }] }
  risky: { effect: destructive, args: { properties: { force: { default: false } } } }
  book: { compensate: { tool: cancel, args: { id: result } } }
limits: [{ name: budget, tools: [pay], sum: args.cost, max: 100 }]";

fn builder(policy: &Policy) -> GateBuilder {
    Gate::builder().policy(policy).store(MemoryStore::default())
}

fn gate() -> Gate {
    builder(&Policy::parse(POLICY).unwrap()).open().unwrap()
}

fn code(gate: &Gate, tool: &str, args: &Value) -> Code {
    gate.flow("a").run(&Call::new("1", tool, args), |_, _| Ok(Value::Null)).unwrap().decision.code
}

fn last_entry(gate: &Gate, code: &str) -> Option<Value> {
    let entries = gate.export(Export::default()).map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    entries.filter(|entry| entry["code"] == code).last()
}

#[test]
fn at_the_cap_on_memory_the_call_is_rejected_and_the_next_one_works() {
    let policy =
        Policy::parse_with(POLICY, PolicyOptions { memory_limit: 8 << 20, ..PolicyOptions::default() }).unwrap();
    let (small, large) = (json!({ "s": "x" }), json!({ "s": "x".repeat(7 << 20) }));
    let check = |args| policy.check(&Proposal::new("a", "plain", args));
    let before = check(&small);
    assert_eq!([check(&large).code, check(&small).code], [Code::KernelFault, Code::Ok]);
    assert!(before.reason.contains("no rule forbids"));

    let gate = builder(&policy).open().unwrap();
    assert_eq!([code(&gate, "plain", &large), code(&gate, "plain", &small)], [Code::KernelFault, Code::Ok]);
    assert_eq!(last_entry(&gate, "KERNEL_FAULT").unwrap()["tool"], "plain");
}

#[test]
fn threads_share_a_policy() {
    let policy = Policy::parse(POLICY).unwrap();
    std::thread::scope(|threads| {
        for thread in 0..8 {
            let policy = &policy;
            threads.spawn(move || {
                for n in 0..200 {
                    let name = format!("agent-{thread}-{n}");
                    let checked = policy.check(&Proposal::new(&name, "plain", &Value::Null));
                    assert_eq!(checked.reason, format!("the policy has no agent `{name}`"));
                }
            });
        }
    });
}

#[test]
fn arguments_as_text_show_what_parsing_would_hide() {
    let policy = Policy::parse(POLICY).unwrap();
    let check = |args| policy.check(&Proposal::new("a", "plain", args)).code;
    assert_eq!(check(Args::Text(r#"{"s": "x"}"#)), Code::Ok);
    assert_eq!(check(Args::Text(r#"{"s": "", "s": "x"}"#)), Code::InvalidArgs);
    let past_exact = json!({ "s": "x", "n": u64::MAX });
    assert_eq!(check(Args::Value(&past_exact)), Code::InvalidArgs);
    let deep = (0..64).fold(json!({}), |inner, _| json!({ "s": inner }));
    assert_eq!(check(Args::Value(&deep)), Code::TooLarge);
}

#[test]
fn threads_that_race_at_one_budget_get_exactly_what_fits() {
    let (gate, paid, start) = (gate(), AtomicUsize::new(0), Barrier::new(16));
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| {
                start.wait();
                let passed = (0..10).filter(|_| code(&gate, "pay", &json!({ "cost": 1 })) == Code::Ok).count();
                paid.fetch_add(passed, Ordering::Relaxed);
            });
        }
    });
    assert_eq!(paid.into_inner(), 100);
    assert_eq!((gate.verify(None).unwrap().fault_count, gate.replay(None).unwrap().agreed), (0, 160));
}

#[test]
fn a_lookup_that_fails_panics_or_hangs_rejects_and_is_journalled() {
    let lookup = |lookup: &dimgate::Lookup| match lookup.key.as_str() {
        "fails" => Err("db down".into()),
        "panics" => panic!("a bug"),
        "hangs" => loop {
            std::thread::park();
        },
        _ => Ok(None),
    };
    let open = |timeout| {
        builder(&Policy::parse(POLICY).unwrap()).facts("accounts", lookup).fact_timeout(timeout).open().unwrap()
    };
    let (patient, hasty) = (open(Duration::from_secs(60)), open(Duration::from_millis(10)));
    assert_eq!(code(&patient, "live", &json!({ "id": "fine" })), Code::Ok);
    for (gate, id, why) in [
        (&patient, "fails", "db down"),
        (&patient, "panics", "the lookup panicked"),
        (&hasty, "hangs", "no answer within 10 ms"),
    ] {
        assert_eq!(code(gate, "live", &json!({ "id": id })), Code::RuleError);
        assert_eq!(last_entry(gate, "RULE_ERROR").unwrap()["payload"]["evidence"]["facts"][0]["error"], why);
    }
}

#[test]
fn a_tool_that_panics_leaves_a_dead_letter_that_an_operator_can_retry() {
    let (gate, args) = (gate(), json!({ "cost": 1 }));
    let (flow, call) = (gate.flow("a"), Call::new("1", "pay", &args));
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| flow.run(&call, |_, _| panic!("a bug")))).is_err()
    );
    assert_eq!(flow.run(&call, |_, _| unreachable!()).unwrap().decision.code, Code::OutcomeUnknown);

    let letter = gate.dead_letters(None).unwrap().remove(0);
    assert_eq!(letter.status, Status::Unknown);
    let retried =
        gate.retry_letter(&letter, "dana", |_, intent| Err(ToolError::Failed(intent.idempotency_key.clone()))).unwrap();
    let again = flow.run(&call, |_, _| unreachable!()).unwrap();
    assert_eq!((again.replayed, &again.result), (true, &retried.result));
    assert_eq!(again.result, Some(Err(ToolError::Failed(letter.idempotency_key))));
}

#[test]
fn an_edited_call_runs_with_the_edit_and_its_defaults() {
    let (gate, args) = (gate(), json!({ "n": 9 }));
    let (flow, call) = (gate.flow("a"), Call::new("1", "risky", &args));
    let approval = flow.run(&call, |_, _| unreachable!()).unwrap().approval.unwrap();
    assert_eq!(gate.approvals(None).unwrap(), std::slice::from_ref(&approval));
    let edit = Some(r#"{"n": 1}"#.into());
    let answer = Resolution {
        choice: Choice::Edit,
        by: "dana".into(),
        roles: vec![],
        why: None,
        message: None,
        args: edit,
        tool: None,
    };
    gate.resolve(&approval.id, answer).unwrap();
    assert_eq!(flow.run(&call, |args, _| Ok(args)).unwrap().result, Some(Ok(json!({ "n": 1, "force": false }))));
}

#[test]
fn compensating_undoes_a_flow_in_reverse_and_once() {
    let (flow, mut cancelled) = (gate().flow("a"), Vec::new());
    for id in ["b1", "b2"] {
        flow.run(&Call::new(id, "book", &json!({})), |_, _| Ok(id.into())).unwrap();
    }
    for _ in 0..2 {
        let cancel = |tool: &str, args: Value, _: &_| {
            cancelled.push(format!("{tool} {}", args["id"]));
            Ok(Value::Null)
        };
        assert!(flow.compensate(cancel).unwrap().complete);
    }
    assert_eq!(cancelled, [r#"cancel "b2""#, r#"cancel "b1""#]);
}

#[test]
fn every_shipped_scenario_passes() {
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../scenarios")).unwrap();
    for file in folders.map(|folder| folder.unwrap().path().join("config.yaml")).filter(|file| file.exists()) {
        let policy = Policy::load(file).unwrap();
        let (gate, scenarios) = (builder(&policy).open().unwrap(), &policy.info().scenarios);
        assert!(!scenarios.is_empty());
        for scenario in scenarios {
            assert!(gate.simulate("test", scenario).unwrap().passed, "{}", scenario.label);
            assert!(gate.simulate("test", scenario).unwrap().replayed);
        }
        let replayed = gate.replay(None).unwrap();
        assert_eq!(
            (replayed.changed, replayed.not_replayable, gate.verify(None).unwrap().faults),
            (vec![], vec![], vec![])
        );
    }
}

#[test]
fn a_policy_and_a_gate_list_the_tools_of_a_role() {
    let policy =
        Policy::parse("{ agent: { agent_id: a }, tools: { pay: { roles: [clerk] }, wipe: { roles: [] } } }").unwrap();
    let flow = Gate::builder().policy(&policy).store(MemoryStore::default()).open().unwrap().flow("a");
    assert_eq!(flow.tools().unwrap(), [""; 0]);
    let clerk = flow.role("clerk");
    assert_eq!([clerk.tools().unwrap(), policy.tools_for(&clerk.reference().caller).unwrap()], [["pay"], ["pay"]]);
}
