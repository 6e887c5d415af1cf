//! Commands in JSON against a store. Each part is a `Setup`, a `Job`, or the batches' time from then on.
//! `$ID` stands for the id of the newest intent or approval, or for the newest ticket or seal.

use dimgate_kernel::protocol::*;
use serde_json::{Value, json};

use crate::host::{Host, NOW};
use crate::seeds::{join, split};

pub const POLICY: &str = include_str!("../../policy.yaml");

pub fn seeds() -> Vec<Vec<u8>> {
    let caller = json!({ "agent": "a", "roles": ["ops"], "user": "\"sam\"", "tenant": "t", "version": "1.0.0" });
    let flow = json!({ "caller": caller, "dfid": "f", "ancestors": ["root"] });
    let job = |name: &str, command: Value| json!({ "command": { name: command }, "cursor": null });
    let submit = |id: &str, tool: &str, args: Value| {
        let call = json!({
            "flow": flow, "callId": id, "tool": tool, "args": args.to_string(), "proposed": null, "schema": null,
            "confidence": 0.9, "proposedAt": NOW, "turn": id, "input": "m", "resume": "r", "confirm": false,
            "undoes": null, "remember": true, "trace": true,
        });
        let facts = json!([{ "collection": "accounts", "key": "acme", "value": null, "error": null }]);
        json!({ "command": { "submit": call }, "facts": facts })
    };
    let settle = |id: &str, status: &str| {
        let result = r#"{"frozen": false, "email": "lee@example.com", "receipt": "hunter2-hunter2"}"#;
        let outcome = json!({ "status": status, "result": result, "reply": "1", "error": null, "resume": "r" });
        job("settle", json!({ "flow": flow, "callId": id, "attempt": 1, "outcome": outcome, "args": "{}" }))
    };
    let pay = |amount: f64| submit("p", "pay", json!({ "amount": amount, "invoice": "i", "to": "acme" }));
    let resolve = |choice: &str, args: Option<&str>| {
        let resolution = json!({ "type": choice, "by": "dana", "roles": ["lead"], "why": "so", "args": args });
        job("resolve", json!({ "id": "$ID", "resolution": resolution, "once": "o" }))
    };
    let find =
        |finding: &str| job("settleLetter", json!({ "id": "$ID", "finding": finding, "result": null, "by": "dana" }));
    let consult = json!({ "flow": flow, "mode": "text", "trustInputLabels": false, "bytes": 9, "memory": 2, "tries": 0, "maxTries": 3 });
    let reply = json!({ "text": r#"{"action": "scale"}"#, "calls": [], "cutOff": false, "tokens": 7, "millis": 1 });
    let interpret = json!({ "flow": flow, "ticket": "$ID", "mode": "text", "input": "Go.", "system": "", "reads": [], "reply": reply });
    let simulate = |scenario| job("simulate", json!({ "simulationId": "run", "scenario": scenario, "model": null }));
    let scenarios = Host::with_policy(POLICY).expect("the policy loads").1.scenarios;
    let histories = json!([
        [submit("l", "look_up", json!({})), settle("l", "succeeded"), pay(10.5), settle("p", "succeeded"), pay(10.5), job("listUndo", json!({ "flow": flow }))],
        [pay(80.0), job("listApprovals", json!({})), resolve("approve", None), NOW + 1000, pay(80.0), settle("p", "notRun")],
        [pay(80.0), job("getApproval", json!({ "id": "$ID" })), resolve("edit", Some(r#"{"amount": 1, "invoice": "i", "to": "b"}"#)), pay(80.0)],
        [pay(1.0), settle("p", "unknown"), job("listDeadLetters", json!({})), find("retry"), pay(1.0), find("succeeded")],
        [pay(1.0), settle("p", "suspended"), pay(1.0), settle("p", "failed"), NOW + 9000, job("prune", json!({ "before": NOW + 1 })), pay(1.0)],
        [submit("s", "log_in", json!({ "password": "hunter2-hunter2", "as": "sam" })), settle("s", "succeeded"), job("seal", json!({})), job("verify", json!({ "seal": "$ID", "within": "@t" }))],
        [job("hear", json!({ "flow": flow, "id": "m", "text": "Mail lee@example.com" })), submit("m", "mail", json!({ "to": "lee@example.com", "body": "See example.org" }))],
        [job("putFacts", json!({ "tenant": "t", "facts": "payees: { acme: { blocked: true } }" })), job("listFacts", json!({ "collection": "payees" })), pay(1.0)],
        [job("setAgent", json!({ "agent": "a", "suspended": true })), job("handshake", json!({ "caller": caller })), job("offerTools", json!({ "caller": caller })), pay(1.0)],
        [job("consult", consult), job("interpret", interpret), job("screen", json!({ "flow": flow, "stage": "output", "text": "card 4111" }))],
        [job("markRun", json!({ "simulationId": "run", "ended": false, "about": {} })), simulate(&scenarios[0]), job("select", json!({})), job("inspect", json!({ "prefix": "sim" }))],
        [simulate(&scenarios[1]), job("export", json!({ "dfid": "f" })), job("getTerms", json!({ "digest": "0" })), job("replay", json!({ "policy": 0 }))],
        [{ "diff": { "handle": 0, "source": POLICY } }],
        [job("pushPolicy", json!({ "tenant": "t", "source": POLICY, "allowWidening": true, "dryRun": false })), { "unload": { "handle": 0 } }, pay(1.0)],
        [
            { "compareTools": { "handle": 0, "source": "", "agent": "a", "tools": [["scale", r#"{"properties": {"id": {}}}"#]] } },
            { "readScenarios": { "handle": 0, "source": "[{ label: l, call: { tool: unpay, args: {} }, expected: ACCEPT }]" } },
            { "listTools": { "handle": 0, "caller": caller } },
        ],
    ]);
    let parts = |history: &Value| history.as_array().unwrap().iter().map(Value::to_string).collect::<Vec<_>>();
    histories.as_array().unwrap().iter().map(|history| join(&parts(history))).collect()
}

pub fn run(input: &[u8]) {
    play(input).audit();
}

pub fn play(input: &[u8]) -> Host {
    let ((mut host, _), mut id) = (Host::with_policy(POLICY).unwrap(), String::new());
    host.ask(Open {}).unwrap();
    for part in split(input) {
        let part = part.replace("$ID", &id);
        if let Ok(now) = part.parse() {
            host.now = now;
        } else if let Ok(setup) = serde_json::from_str(&part) {
            let _ = host.kernel.setup(setup);
        } else if let Ok(job) = serde_json::from_str::<Job>(&part) {
            // Rows come from the store alone, and imports are the target `journal`.
            if job.rows.is_some() || matches!(job.command, Command::Import(_)) {
                continue;
            }
            match host.run(job) {
                Ok(Answer::Submit(Ruling { intent: Some(intent), decision, .. })) => {
                    assert_eq!(decision.code, Code::Ok);
                    id = intent.id;
                }
                Ok(Answer::Submit(Ruling { approval: Some(approval), .. })) => id = approval.id,
                Ok(Answer::Consult(consulted)) => id = consulted.ticket,
                Ok(Answer::Seal(page)) => id = page.items.into_iter().map(|sealed| sealed.digest).collect(),
                Err(failure) => assert_ne!(failure.code, FailureCode::StoreUnavailable, "{failure:?}"),
                Ok(_) => {}
            }
        }
    }
    host
}
