//! What every command owes to the terminal and to pipes.

use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{Sandbox, example, finish};

#[test]
fn the_version_names_the_module() {
    Sandbox::new().run("--version").exits(0).prints(dimgate::MODULE_SHA256);
}

#[test]
fn control_characters_are_escaped() {
    let text = "a\u{1b}[2J\r\n\u{9b}\u{7f}\u{202e}z";
    let quoted = r#""a\u001b[2J\r\n\u009b\u007f\u202ez""#;
    let scenarios = format!(
        "- {{ label: {quoted}, call: {{ tool: t, args: {{ note: {quoted} }} }}, expected: REJECT, code: NOT_PERMITTED }}"
    );
    let sandbox = Sandbox::new().with("scenarios.yaml", &scenarios).with("bad.yaml", &format!("{quoted}: {text}"));
    for words in ["run shop.yaml --explain", "run shop.yaml --json", "check bad.yaml"] {
        let finished = sandbox.run(words);
        let shown = (finished.stdout + &finished.stderr).replace('\n', "");
        assert!(shown.contains("\\u001b") && !shown.contains(|letter| !matches!(letter, ' '..='~')), "{shown:?}");
    }
    assert_eq!(sandbox.run("run shop.yaml --json").json()["scenarios"][0]["args"], json!({ "note": text }));
}

#[test]
fn a_password_is_never_printed() {
    let sandbox = Sandbox::new();
    for words in [
        "decide shop.yaml --store nosuch://ann:hunter2@db/gate",
        "decide shop.yaml --store postgres:/ann:hunter2@db/gate",
        "decide shop.yaml --store password=hunter2",
        "decide shop.yaml postgres://ann:hunter2@db/gate",
        "decide postgres://db/gate?password=hunter2",
    ] {
        assert!(!sandbox.run(words).exits(2).stderr.contains("hunter2"), "{words}");
    }
    let help = finish(sandbox.command("decide --help").env("DIMGATE_STORE", "postgres://ann:hunter2@db/gate"));
    assert!(!help.exits(0).prints("DIMGATE_STORE").stdout.contains("hunter2"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let (sandbox, (reader, writer)) =
        (Sandbox::new().with("finops.yaml", &example("finops")), std::io::pipe().unwrap());
    drop(reader);
    let finished = finish(sandbox.command("run finops.yaml --mock --store memory").stdout(Stdio::from(writer)));
    assert_eq!(finished.exits(141).stderr, "");
}
