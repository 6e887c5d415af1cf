use crate::sandbox::{SHOP, Sandbox, refund};

/// The journal has an accepted refund of 50 and a rejected one of 5000.
fn journalled() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.send(&refund("a", 50));
    sandbox.send(&refund("b", 5000));
    sandbox
}

fn tamper(sandbox: &Sandbox, sql: &str) {
    rusqlite::Connection::open(sandbox.path(".dimgate/journal.db")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn an_edited_journal_fails_and_is_not_sealed() {
    let sandbox = journalled();
    sandbox.run("audit verify").exits(0).prints("the journal is whole");
    tamper(&sandbox, r#"UPDATE dimgate_journal SET value = replace(value, '"amount":5000', '"amount":5')"#);
    sandbox.run("audit verify").exits(1).prints("FAULT");
    assert_eq!(sandbox.run("audit seal --json").exits(1).notes("not sealed").json()["faultCount"], 1);
}

#[test]
fn a_seal_shows_that_everything_is_gone() {
    let sandbox = journalled();
    let verify = format!("audit verify --seal {}", sandbox.run("audit seal").exits(0).stdout.trim());
    sandbox.run(&verify).exits(0);
    tamper(&sandbox, "DELETE FROM dimgate_journal; DELETE FROM dimgate_records");
    sandbox.run(&verify).exits(1).prints("FAULT");
}

#[test]
fn export_writes_json_lines() {
    let sandbox = journalled();
    assert_eq!(sandbox.run("audit export --dfid f").exits(0).prints("RULE_FAILED").json_lines().len(), 2);
    assert_eq!(sandbox.run("audit export --tenant other").exits(0).stdout, "");
}

#[test]
fn replay_tells_changed_from_not_replayable() {
    let sandbox = journalled().with("new.yaml", &SHOP.replace("<= 1000", "<= 10"));
    sandbox.run("audit replay").exits(0).prints("2 agreed, 0 changed, 0 not replayable");
    sandbox
        .run("audit replay --policy new.yaml")
        .exits(1)
        .prints("refund OK -> RULE_FAILED")
        .prints("1 agreed, 1 changed");
    sandbox.run("audit prune --older-than 0s").exits(0);
    sandbox.run("audit replay").exits(1).prints("NOT REPLAYABLE").prints("0 agreed, 0 changed, 2 not replayable");
    sandbox.run("audit verify").exits(0);
}

#[test]
fn prune_takes_exactly_one_clear_cutoff() {
    let sandbox = journalled();
    for cutoff in ["", " --older-than 90", " --before 2020-01-01", " --before 2020-01-01T00:00:00Z --older-than 1d"] {
        sandbox.run(&format!("audit prune{cutoff}")).exits(2);
    }
    sandbox.run("audit prune --before 9000-01-01T00:00:00Z").exits(2).notes("future");
    sandbox.run("audit prune --older-than 90d").exits(0).prints("pruned 0 entries");
    sandbox.run("audit prune --before 2020-01-01T00:00:00Z").exits(0).prints("pruned 0 entries");
}
