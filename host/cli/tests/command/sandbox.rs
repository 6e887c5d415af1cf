//! A folder to run the command in.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// In every sandbox, as `shop.yaml`.
pub(crate) const SHOP: &str = "\
agent: { agent_id: clerk, contract: { allowed_policy_types: [refund, ship, greet] } }
stored_facts: [parcels]
tools:
  refund:
    args:
      type: object
      properties: { amount: { type: number }, note: { type: string }, currency: { type: string, default: EUR } }
    rules:
      - require: args.amount <= 1000
      - escalate_if: args.amount > 100
    approval: { roles: [lead] }
  ship:
    rules: [{ require: 'parcels[args.id].paid' }]
  greet:
    roles: [host]
    rules: [{ require: \"user.id == 'ann' && tenant == 'acme' && now < timestamp('2020-01-01T00:00:00Z')\" }]
";

pub(crate) struct Sandbox(TempDir);

#[derive(Debug)]
pub(crate) struct Finished {
    status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap()).with("shop.yaml", SHOP)
    }

    pub(crate) fn with(self, name: &str, text: &str) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `words` are split at spaces.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dimgate"));
        command.args(words.split(' ')).current_dir(&self.0).env_remove("DIMGATE_STORE").env_remove("USE_MOCK_LLM");
        // Nothing can listen on port 0, so no test reaches a real Ollama.
        command.env("OLLAMA_BASE_URL", "http://127.0.0.1:0").env_remove("OLLAMA_MODEL");
        command
    }

    pub(crate) fn run(&self, words: &str) -> Finished {
        finish(&mut self.command(words))
    }

    pub(crate) fn pipe(&self, words: &str, input: impl AsRef<[u8]>) -> Finished {
        fs::write(self.path("input"), input).unwrap();
        finish(self.command(words).stdin(File::open(self.path("input")).unwrap()))
    }

    /// The answer to one line, from a new process on the default store.
    pub(crate) fn send(&self, line: &Value) -> Value {
        self.pipe("decide shop.yaml --store .dimgate/journal.db", line.to_string()).exits(0).json()
    }
}

pub(crate) fn finish(command: &mut Command) -> Finished {
    let (output, text) = (command.output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    Finished { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub(crate) fn refund(call_id: &str, amount: u32) -> Value {
    json!({ "agent": "clerk", "dfid": "f", "callId": call_id, "tool": "refund", "args": { "amount": amount } })
}

pub(crate) fn example(name: &str) -> String {
    fs::read_to_string(format!("{}/../../scenarios/{name}/config.yaml", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

impl Finished {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn notes(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
