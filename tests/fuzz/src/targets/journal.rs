//! The lines of an export: imported, verified, replayed, inspected and pruned.

use std::collections::HashMap;

use dimgate_kernel::protocol::*;
use serde_json::Value;
use serde_json::value::RawValue;

use super::commands::{self, POLICY};
use crate::host::Host;
use crate::seeds::{join, split};

pub fn seeds() -> Vec<Vec<u8>> {
    commands::seeds().iter().map(|seed| join(&commands::play(seed).pages(Export::default()).unwrap())).collect()
}

pub fn run(input: &[u8]) {
    let lines: Vec<_> = split(input).collect();
    for lines in [lines.iter().filter_map(|line| rehashed(line)).collect(), lines] {
        let kept = audit(lines).unwrap_or_default();
        assert!(is_chained(&kept), "an edited journal verifies: {kept:#?}");
    }
}

/// Whether each entry has the hashes that the manual describes, and starts a flow or follows the one before.
fn is_chained(lines: &[String]) -> bool {
    let mut before = String::new();
    lines.iter().all(|line| {
        let entry: HashMap<String, &RawValue> = serde_json::from_str(line).unwrap();
        let text = |key: &str| serde_json::from_str::<String>(entry[key].get()).unwrap();
        let follows = text("prev") == if entry["seq"].get() == "1" { "" } else { &before };
        before = text("hash");
        follows
            && line.split_once(r#","hash":""#).is_some_and(|(header, _)| hash(header) == before)
            && entry.get("payload").is_none_or(|payload| hash(payload.get()) == text("digest"))
    })
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

/// Whoever can write a store can also make an edited entry's hashes right, so its readers must bear anything.
fn rehashed(line: &str) -> Option<String> {
    let mut header: serde_json::Map<_, _> = serde_json::from_str(line).ok()?;
    let payload = header.remove("payload")?.to_string();
    header.remove("hash");
    header.insert("digest".into(), hash(&payload).into());
    let mut hashed = Value::from(header).to_string();
    hashed.pop();
    Some(format!(r#"{hashed},"hash":"{}","payload":{payload}}}"#, hash(&hashed)))
}

/// The journal that the lines make, if it verifies.
fn audit(lines: Vec<String>) -> Option<Vec<String>> {
    let (mut host, _) = Host::with_policy(POLICY).unwrap();
    host.ask(Open {}).unwrap();
    host.ask(Import { first_line: 1, lines }).ok()?;
    let is_whole = host.pages(Verify::default()).unwrap().iter().all(|found| found.fault_count == 0);
    let kept = host.pages(Export::default()).unwrap();
    host.pages(Replay::default()).unwrap();
    host.pages(Inspect { prefix: String::new() }).unwrap();
    let _ = host.pages(Prune { before: host.now });
    is_whole.then_some(kept)
}
