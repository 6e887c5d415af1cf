use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{SHOP, Sandbox, refund};

const SMALL: &str = r#"{"agent":"clerk","tool":"refund","args":{"amount":5}}"#;

fn codes(answers: &[Value]) -> Vec<&str> {
    answers.iter().map(|answer| answer["code"].as_str().unwrap()).collect()
}

#[test]
fn refusals_are_answers_and_not_failures() {
    let arguments =
        ["{\"amount\":5}", "{\"amount\":500}", "{\"amount\":5000}", r#"{"amount":5000,"amount":5}"#, "null"];
    let lines = arguments.map(|args| format!(r#"{{"agent":"clerk","tool":"refund","args":{args}}}"#));
    let sandbox = Sandbox::new();
    let answers = sandbox.pipe("decide shop.yaml", lines.join("\n")).exits(0).json_lines();
    assert_eq!(codes(&answers), ["OK", "APPROVAL_REQUIRED", "RULE_FAILED", "INVALID_ARGS", "INVALID_ARGS"]);
    assert!(!sandbox.path(".dimgate").exists());
}

#[test]
fn the_caller_and_the_time_reach_the_rules_with_or_without_a_store() {
    let times = [json!("2019-12-31T23:00:00Z"), json!(1000), json!("2019-12-31T23:00:00-02:00"), Value::Null];
    for option in ["", " --explain", " --store memory"] {
        let line = |now: &Value| {
            let mut line = json!({ "agent": "clerk", "tool": "greet", "role": ["guest", "host"], "now": now });
            (line["user"], line["tenant"]) = (json!({ "id": "ann" }), json!("acme"));
            if option.contains("store") {
                (line["dfid"], line["callId"]) = (json!(now.to_string()), json!("c"));
            }
            line.to_string()
        };
        let decided = Sandbox::new().pipe(&format!("decide shop.yaml{option}"), times.each_ref().map(line).join("\n"));
        let answers = decided.exits(0).json_lines();
        assert_eq!(codes(&answers), ["OK", "OK", "RULE_FAILED", "RULE_FAILED"]);
        assert_eq!(answers[0]["trace"].is_array(), option.contains("explain"));
    }
}

#[test]
fn blank_lines_crlf_and_a_bom_are_fine() {
    let input = format!("\u{feff}{SMALL}\r\n\r\n  \n{SMALL}");
    assert_eq!(codes(&Sandbox::new().pipe("decide shop.yaml", input).exits(0).json_lines()), ["OK", "OK"]);
}

#[test]
fn a_bad_line_is_rejected_and_the_rest_go_on() {
    let cases: [(&[u8], &str); 10] = [
        (b"{\"agent\":", "EOF while parsing"),
        (b"{\"agent\":\"\xff\"}", "not UTF-8"),
        (br#"["clerk","refund"]"#, "one JSON object"),
        (br#"{"agent":"clerk"}"#, "missing field `tool`"),
        (br#"{"agent":"clerk","tool":"ship","facts":{}}"#, "unknown field `facts`"),
        (br#"{"agent":"clerk","tool":"ship","tool":"refund"}"#, "duplicate field `tool`"),
        (br#"{"agent":"clerk","tool":"ship","role":7}"#, "`role` must be"),
        (br#"{"agent":"clerk","tool":"ship","now":"2027-01-02 10:00"}"#, "`now` must be"),
        (br#"{"agent":"clerk","tool":"ship","callId":"c"}"#, "`callId` needs --store"),
        (&vec![b'x'; 33 << 20], "longer than 32 MiB"),
    ];
    let input =
        cases.iter().flat_map(|(line, _)| [*line, b"\n"]).chain([SMALL.as_bytes()]).collect::<Vec<_>>().concat();
    let answers = Sandbox::new().pipe("decide shop.yaml", input).exits(2).notes("10 bad lines").json_lines();
    for (((_, cause), answer), number) in cases.iter().zip(&answers).zip(1..) {
        let reason = answer["reason"].as_str().unwrap();
        assert!(reason.starts_with(&format!("line {number}: ")) && reason.contains(cause), "{reason}");
        assert_eq!(answer["verdict"], "REJECT");
    }
    assert_eq!(codes(&answers[9..]), ["TOO_LARGE", "OK"]);
}

#[test]
fn it_answers_while_the_next_line_is_unfinished() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("decide shop.yaml").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let (start, end) = SMALL.split_at(10);
    for sent in [format!("{SMALL}\n\n{start}"), format!("{end}\n")] {
        input.write_all(sent.as_bytes()).unwrap();
        assert!(answers.recv_timeout(Duration::from_secs(30)).unwrap().contains("ACCEPT"));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_write_is_claimed_once_then_settled_then_replayed() {
    let (sandbox, call) = (Sandbox::new(), refund("c", 5));
    let claimed = sandbox.send(&call);
    assert!(claimed["intent"]["idempotencyKey"].is_string());
    assert_eq!(claimed["args"], json!({ "amount": 5, "currency": "EUR" }));
    assert_eq!(sandbox.send(&call)["code"], "OUTCOME_UNKNOWN");

    let settle =
        json!({ "agent": "clerk", "dfid": "f", "callId": "c", "settle": { "status": "succeeded", "result": [7] } });
    assert_eq!(sandbox.send(&settle), json!({ "settled": true, "late": false }));
    assert_eq!(sandbox.send(&settle), json!({ "settled": false, "late": true }));
    let again = sandbox.send(&call);
    assert_eq!([&again["replayed"], &again["result"], &again["intent"]], [&json!(true), &json!([7]), &Value::Null]);
}

#[test]
fn a_child_flow_shares_its_parents_limit() {
    let sandbox = Sandbox::new().with("shop.yaml", &format!("{SHOP}limits: [{{ name: once, max: 1, per: flow }}]"));
    let mut call = refund("c", 5);
    assert_eq!(sandbox.send(&call)["code"], "OK");
    (call["dfid"], call["parent"]) = (json!("child"), json!("f"));
    assert_eq!(sandbox.send(&call)["code"], "LIMIT_EXCEEDED");
}

#[test]
fn a_store_needs_ids_and_a_claim_to_settle() {
    let stray = r#"{"agent":"clerk","dfid":"f","callId":"c","settle":{"status":"failed"}}"#;
    let decided = Sandbox::new().pipe("decide shop.yaml --store memory", format!("{SMALL}\n{stray}"));
    decided.exits(2).prints("line 1: missing field `dfid`").prints("line 2: the call `c` has no claim to settle");
}
