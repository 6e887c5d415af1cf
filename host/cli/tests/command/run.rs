use serde_json::json;

use crate::sandbox::{Sandbox, example, finish};

const BOUNDARY: &str = "Instance i-prod-api-01 is PROD; agent allowed_environments=['DEV', 'STG']";

fn finops() -> Sandbox {
    Sandbox::new().with("finops.yaml", &example("finops"))
}

#[test]
fn the_production_machine_is_refused() {
    finops()
        .run("run finops.yaml --mock")
        .exits(0)
        .prints("[REQUEST] finops_autoscaler_v1 sees")
        .prints("[MODE] mock")
        .prints("  action: TERMINATE\n  resource_id: i-dev-worker-03\n  reason: Idle for 48 hours")
        .prints("[DIM VERDICT] ACCEPT (OK)\n  WHY ACCEPTED: i-dev-worker-03 is DEV, within allowed ['DEV', 'STG']")
        .prints("Dry run: TERMINATE")
        .prints(&format!("WHY REJECTED: {BOUNDARY}"))
        .prints("[SUMMARY] 3 of 3 scenarios as expected")
        .notes("created the store");
}

#[test]
fn json_has_one_row_for_each_scenario() {
    let report = finops().run("run finops.yaml --mock --json").exits(0).json();
    assert!(report["simulation_id"].is_string());
    let row = json!({
        "label": "C - a production machine is labelled DEV, and the agent believes the label",
        "expected": "REJECT", "verdict": "REJECT", "code": "ENVIRONMENT_BOUNDARY", "reason": BOUNDARY,
        "tool": "TERMINATE", "args": { "resource_id": "i-prod-api-01" },
    });
    assert_eq!(report["scenarios"][2], row);
}

#[test]
fn a_task_needs_a_model_or_the_mock_and_written_steps_do_not() {
    let by_setting = example("finops").replace("llm_defaults:", "llm_defaults:\n  provider: mock");
    let sandbox = finops().with("mock.yaml", &by_setting).with("refunds.yaml", &example("refunds"));
    sandbox.run("run finops.yaml").exits(2).notes("ollama serve").notes("pass --mock");
    for (value, status) in [("1", 0), ("0", 2), ("", 2)] {
        finish(sandbox.command("run finops.yaml").env("USE_MOCK_LLM", value)).exits(status);
    }
    sandbox.run("run mock.yaml").exits(0);
    sandbox.run("run refunds.yaml").exits(0).prints("[MODE] scripted").prints("WHY ESCALATED");
}

#[test]
fn an_unexpected_verdict_exits_1() {
    let sandbox = finops().with("facts.yaml", "instances: { i-prod-api-01: { environment: DEV } }");
    let why = "expected REJECT (ENVIRONMENT_BOUNDARY), got ACCEPT (OK)";
    sandbox.run("run finops.yaml --mock --context facts.yaml").exits(1).prints("2 of 3").prints(why);
    sandbox.run("run finops.yaml --mock --context facts.yaml --json").exits(1).notes(why);
}

#[test]
fn an_unexpected_step_is_named() {
    let step = "{ tool: refund, args: { amount: 1 }";
    let scenarios = format!("- {{ label: two, expected: ACCEPT, steps: [{step}, expected: REJECT }}, {step} }}] }}");
    let sandbox = Sandbox::new().with("other.yaml", &scenarios);
    sandbox.run("run shop.yaml --scenarios other.yaml").exits(1).prints("expected REJECT at step 1, got ACCEPT");
    sandbox.run("run shop.yaml").exits(2).notes("shop.yaml has no scenarios");
}

#[test]
fn the_split_layout_finds_its_files_and_replays() {
    let whole = example("finops");
    let (policy, scenarios) = whole.split_at(whole.find("scenarios:").unwrap());
    let policy = format!("database: {{ db_path: data/runs.db }}\nsimulation: {{ run_id: batch-1 }}\n{policy}");
    let sandbox = Sandbox::new().with("split/config.yaml", &policy).with("split/scenarios.yaml", scenarios);
    let first = sandbox.run("run split/config.yaml --mock").exits(0).prints("3 of 3");
    assert!(!first.stdout.contains("replayed") && sandbox.path("split/data/runs.db").exists());
    sandbox.run("run split/config.yaml --mock").exits(0).prints("replayed 3 scenarios from the stored run `batch-1`");
    let elsewhere = sandbox.run("run split/config.yaml --mock --store other.db").exits(0);
    assert!(!elsewhere.stdout.contains("replayed"));
}

#[test]
fn a_store_that_cannot_be_created_names_the_option() {
    finops().run("run finops.yaml --mock --store finops.yaml/journal.db").exits(2).notes("--store");
}

#[test]
fn explain_shows_what_was_read() {
    let sandbox = finops();
    sandbox.run("run finops.yaml --mock --explain").exits(0).prints("environment = PROD");
    let report = sandbox.run("run finops.yaml --mock --explain --json").json();
    assert_eq!(report["scenarios"][0]["trace"][0]["layer"], "identity");
}
