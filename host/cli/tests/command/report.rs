use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, example, refund};

const BROKEN: &str = "✕ Chain broken";

fn finops(run_id: &str) -> Sandbox {
    let policy = format!("simulation: {{ run_id: {} }}\n{}", json!(run_id), example("finops"));
    Sandbox::new().with("finops.yaml", &policy)
}

/// What `report --json` prints, and the page.
#[track_caller]
fn report(sandbox: &Sandbox, options: &str, status: i32) -> (Value, String) {
    let written = sandbox.run(format!("report --json {options}").trim()).exits(status).json();
    let page = fs::read_to_string(written["path"].as_str().unwrap()).unwrap();
    (written, page)
}

#[track_caller]
fn shows(page: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(page.contains(text), "no {text:?} in:\n{page}"));
}

/// The flows `a` and `b`, each with two refunds.
fn two_flows() -> Sandbox {
    let sandbox = Sandbox::new();
    let lines = [("a", 50), ("a", 5000), ("b", 60), ("b", 70)].map(|(dfid, amount)| {
        let mut line = refund(&format!("call-{amount}"), amount);
        line["dfid"] = dfid.into();
        format!("{line}\n")
    });
    sandbox.pipe("decide shop.yaml --store .dimgate/journal.db", lines.concat()).exits(0);
    sandbox
}

fn tamper(sandbox: &Sandbox, sql: &str) {
    rusqlite::Connection::open(sandbox.path(".dimgate/journal.db")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_run_writes_its_report() {
    let sandbox = finops("first").with("facts.yaml", "instances: { i-unread: { environment: DEV } }");
    sandbox.run("run finops.yaml --mock --context facts.yaml --store memory").exits(0).prints("simulation-first.html");
    let path = sandbox.path("results/simulation-first.html");
    let page = fs::read_to_string(&path).unwrap();
    shows(&page, &["Production must keep running", "3 of 3", "Every chain verifies", "ENVIRONMENT_BOUNDARY"]);
    shows(&page, &["The agent saw", "environment = PROD", "instances[i-prod-api-01] = ", "A dry run"]);
    assert!(!page.contains("i-unread") && !page.contains("class=\"chunk\""));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    sandbox.run("run finops.yaml --mock --json").exits(0).notes("simulation-first.html").json();
}

#[test]
fn the_latest_run_is_the_default_and_real_flows_are_apart() {
    let sandbox = finops("first").with("refunds.yaml", &example("refunds"));
    sandbox.send(&refund("a", 50));
    assert_eq!(report(&sandbox, "", 0).0["simulation_id"], Value::Null);
    sandbox.run("run finops.yaml --mock").exits(0);
    let latest = sandbox.run("run refunds.yaml --json").exits(0).json();
    let (written, page) = report(&sandbox, "", 0);
    assert_eq!(written["simulation_id"], latest["simulation_id"]);
    shows(&page, &["used = 0 of 2000", "flow.calls('verify_customer')"]);
    assert!(!page.contains("Not shown"));
    assert_eq!(report(&sandbox, "--simulation-id first", 0).0["flows"], 3);
    assert_eq!(report(&sandbox, "--production", 0).0["decisions"], 1);
    assert_eq!(report(&sandbox, "--production --dfid f", 0).0["flows"], 1);
    sandbox.run("report --simulation-id other").exits(2).notes("no simulation `other`");
    sandbox.run("report --production --tenant other").exits(2).notes("no such flow or tenant");
    sandbox.run("report --production --simulation-id first").exits(2);
}

#[test]
fn an_id_does_not_steer_the_path() {
    let sandbox = finops("../../a b/c");
    sandbox.run("run finops.yaml --mock").exits(0);
    let files: Vec<_> = fs::read_dir(sandbox.path("results")).unwrap().map(|file| file.unwrap().file_name()).collect();
    assert!(matches!(&files[..], [name] if name.to_str().unwrap().starts_with("simulation-abc.")), "{files:?}");
}

#[test]
fn a_report_that_cannot_be_written_is_an_error_after_the_verdicts() {
    let sandbox = finops("first").with("results", "");
    sandbox.run("run finops.yaml --mock").exits(2).prints("3 of 3").notes("cannot make the folder");
    sandbox.run("report --output-path .dimgate").exits(2).notes("not a regular file");
    sandbox.run("report --output-path .dimgate/journal.db").exits(2).notes("it is no report");
    sandbox.run("report --output-path new/audit.html").exits(0).prints("audit.html");
}

#[test]
fn approvals_and_outcomes_are_in_the_timeline() {
    let sandbox = Sandbox::new();
    let id = sandbox.send(&refund("a", 500))["approvalId"].as_str().unwrap().to_owned();
    sandbox.run(&format!("approvals approve {id} --by dana\u{202e} --role lead --why <b>fine")).exits(0);
    sandbox.send(&refund("a", 500));
    let settle = json!({ "status": "succeeded", "result": { "id": "re_1" } });
    sandbox.send(&json!({ "agent": "clerk", "dfid": "f", "callId": "a", "settle": settle }));
    let (_, page) = report(&sandbox, "", 0);
    shows(&page, &["A person answers", "&lt;b&gt;fine", "U+202E", "a person has approved", "re_1"]);
    assert!(!page.contains('\u{202e}'));
}

#[test]
fn damage_shows_in_its_own_flow_and_in_the_summary() {
    let erase = r#"UPDATE dimgate_journal SET value = substr(value, 1, instr(value, ',"payload"') - 1) || '}'"#;
    for (sql, fault, broken_flows) in [
        (r#"UPDATE dimgate_journal SET value = replace(value, ':5000', ':5')"#, "the entry was edited", 1),
        ("UPDATE dimgate_journal SET value = '<i>' WHERE key LIKE '@/a/%1'", "cannot be read", 1),
        ("DELETE FROM dimgate_journal WHERE key LIKE '@/a/%1'", "entries before this one are missing", 1),
        ("DELETE FROM dimgate_journal WHERE key LIKE '@/a/%2'", "End of the chain", 1),
        ("DELETE FROM dimgate_journal WHERE key LIKE '@/a/%'", "the entry is missing", 0),
        ("UPDATE dimgate_records SET value = '' WHERE key = 'flow/@/a'", "head cannot be read", 1),
        (erase, "no prune accounts", 2),
    ] {
        let sandbox = two_flows();
        tamper(&sandbox, sql);
        let (_, page) = report(&sandbox, "", 1);
        shows(&page, &["The journal is broken", fault]);
        assert_eq!(page.matches(BROKEN).count(), broken_flows, "{sql}");
    }
}

#[test]
fn pruned_entries_say_so_and_verify() {
    let sandbox = two_flows();
    sandbox.run("audit prune --older-than 0s").exits(0);
    let (written, page) = report(&sandbox, "", 0);
    assert_eq!((written["decisions"].as_u64(), page.matches("Pruned: ").count()), (Some(4), 4));
}
