use serde_json::{Value, json};

use crate::sandbox::{Sandbox, finish, refund};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn a_store_that_does_not_exist_is_not_created() {
    let sandbox = Sandbox::new().with("facts.yaml", "parcels: {}").with("empty.db", "");
    for words in ["approvals list", "agent suspend clerk", "audit seal", "dead-letters list", "facts put facts.yaml"] {
        sandbox.run(words).exits(2).notes("there is no store at");
        sandbox.run(&format!("{words} --store typo/journal.db")).exits(2).notes("journal.db; name one with --store");
    }
    finish(sandbox.command("audit verify").env("DIMGATE_STORE", "empty.db")).exits(2).notes("empty.db");
    sandbox.run("audit --store memory verify").exits(2).notes("always empty");
    assert!(!sandbox.path("typo").exists() && !sandbox.path(".dimgate").exists());
}

#[test]
fn an_approval_takes_one_answer_from_somebody_with_the_role() {
    let (sandbox, mut call) = (Sandbox::new(), refund("c", 500));
    (call["tenant"], call["args"]["note"]) = (json!("acme"), json!("\u{9b}2J"));
    let id = text(&sandbox.send(&call)["approvalId"]).to_owned();
    sandbox.run("approvals list").exits(0).prints(&id).prints(r#""note":"\u009b2J""#).prints("1 approval waiting");
    assert_eq!(sandbox.run("approvals list --tenant other --json").json(), json!([]));
    sandbox.run(&format!("approvals approve {id} --by dana")).exits(2).notes("only the roles [lead]");
    sandbox.run(&format!("approvals approve {id} --by dana --role cook --role lead --why fine")).exits(0);
    sandbox.run(&format!("approvals reject {id} --by eli --role lead")).exits(2).notes("already answered");
    assert!(sandbox.send(&call)["intent"].is_object());
}

#[test]
fn edits_are_decided_again_and_a_rejection_reaches_the_model() {
    let sandbox = Sandbox::new();
    let answered = |call_id, amount, answer: &str| {
        let call = refund(call_id, amount);
        sandbox
            .run(&format!("approvals {answer} {} --by dana --role lead", text(&sandbox.send(&call)["approvalId"])))
            .exits(0);
        sandbox.send(&call)
    };
    assert_eq!(answered("a", 500, r#"edit --args {"amount":200}"#)["args"]["amount"], 200);
    assert_eq!(answered("b", 501, r#"edit --args {"amount":9000}"#)["code"], "RULE_FAILED");
    assert!(text(&answered("c", 502, "reject --message tomorrow")["feedback"]).contains("tomorrow"));
}

#[test]
fn a_suspension_holds_until_it_is_lifted() {
    let sandbox = Sandbox::new();
    sandbox.send(&refund("a", 1));
    sandbox.run("agent suspend clerc").exits(2).notes("did you mean `clerk`");
    sandbox.run("agent suspend clerk --tenant other").exits(0);
    assert_eq!(sandbox.send(&refund("b", 2))["code"], "OK");
    sandbox.run("agent suspend clerk --by dana --why looping").exits(0);
    assert_eq!(sandbox.send(&refund("c", 3))["code"], "AGENT_SUSPENDED");
    sandbox.run("agent resume clerk").exits(0);
    assert_eq!(sandbox.send(&refund("c", 3))["code"], "OK");
}

#[test]
fn a_dead_letter_is_retried_under_its_key_and_then_settled() {
    let (sandbox, call) = (Sandbox::new(), refund("c", 5));
    let first = &sandbox.send(&call)["intent"];
    let id = text(&first["id"]);
    sandbox.run("dead-letters list").exits(0).prints(id).prints("status  unknown");
    sandbox.run(&format!("dead-letters retry {id} --by dana")).exits(0);
    let second = &sandbox.send(&call)["intent"];
    assert_eq!([&second["idempotencyKey"], &second["attempt"]], [&first["idempotencyKey"], &json!(2)]);

    sandbox.run(&format!("dead-letters retry {id} --by eve")).exits(2).notes("tried again");
    let id = text(&second["id"]);
    sandbox.run(&format!("dead-letters settle {id} --by dana --as succeeded --result oops")).exits(2).notes("JSON");
    sandbox.run(&format!("dead-letters settle {id} --by dana --as succeeded --result 42")).exits(0);
    assert_eq!(sandbox.send(&call)["result"], 42);
    assert_eq!(sandbox.run("dead-letters list --json").json(), json!([]));
}

#[test]
fn stored_facts_are_put_listed_and_deleted() {
    let sandbox = Sandbox::new().with("facts.yaml", "parcels: { p1: { paid: true } }").with("typo.yaml", "parcel: {}");
    let ship = |id| {
        sandbox.send(&json!({ "agent": "clerk", "dfid": id, "callId": "c", "tool": "ship", "args": { "id": "p1" } }))
    };
    assert_eq!(ship("a")["verdict"], "REJECT");
    sandbox.run("facts put typo.yaml --policy shop.yaml").exits(2).notes("typo.yaml:1:1: ").notes("`parcels`?");
    sandbox.run("facts put facts.yaml").exits(0).prints("wrote 1 record");
    assert_eq!(ship("b")["verdict"], "ACCEPT");
    assert_eq!(sandbox.run("facts list parcels --json").json(), json!({ "parcels": { "p1": { "paid": true } } }));
    sandbox.run("facts list parcels --tenant acme").exits(0).prints("0 records");
    sandbox.run("facts delete parcels p1 p2").exits(2).notes("no record `p2`");
    sandbox.run("facts delete parcels p1").exits(0).prints("deleted 1 record");
    assert_eq!(ship("c")["verdict"], "REJECT");
}
