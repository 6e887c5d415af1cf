//! A policy file and a context, as YAML or JSON: loaded, described, stored, and run through its scenarios.

use dimgate_kernel::protocol::*;

use super::commands::POLICY;
use crate::host::Host;
use crate::seeds::{files, join, parts, test_objects, test_strings};

pub fn seeds() -> Vec<Vec<u8>> {
    let examples = files("scenarios", "yaml").into_iter().chain([POLICY.into()]);
    let examples = examples.flat_map(|source| [stored(&source, None).map(|(_, json)| json), Some(source)]).flatten();
    let in_tests = test_strings().into_iter().chain(test_objects()).filter(|text| text.contains(':'));
    let with_context = join(&[POLICY, "contacts: [lee@example.com]"]);
    examples.chain(in_tests).map(String::into_bytes).chain([with_context]).collect()
}

/// The digest and the JSON that a registry keeps.
fn stored(source: &str, context: Option<String>) -> Option<(String, String)> {
    let mut host = Host::new();
    host.ask(PushPolicy { source: source.into(), context, allow_widening: true, ..PushPolicy::default() }).ok()?;
    let shown = host.ask(ShowPolicy::default()).unwrap();
    Some((shown.digest, shown.source.unwrap()))
}

pub fn run(input: &[u8]) {
    let [source, context] = parts(input);
    let (mut host, context) = (Host::new(), Some(context).filter(|context| !context.is_empty()));
    let info = match host.setup(Load { source: source.clone(), context: context.clone(), ..Load::default() }) {
        Ok(info) => info,
        Err(failure) => return assert!(!failure.problems.is_empty(), "a refusal names no mistake: {failure:?}"),
    };
    host.setup(Review { handle: 0, source: source.clone() }).unwrap();
    host.setup(Outline { handle: 0 }).unwrap();
    if let Some((digest, json)) = stored(&source, context) {
        assert_eq!(digest, info.digest);
        assert_eq!(host.setup(Diff { handle: 0, source: json, context: None }), Ok(Vec::new()), "stored, it differs");
    }
    for agent in &info.agents {
        let caller = Caller { agent: agent.clone(), ..Caller::default() };
        let _ = host.setup(MakePrompt { handle: 0, caller, mode: Mode::Tools, trust_input_labels: false });
    }
    host.ask(Open {}).unwrap();
    for scenario in &info.scenarios {
        for step in &scenario.steps {
            host.check_as(&info, &scenario.caller, &step.tool, &step.args.to_string());
        }
        let _ = host.ask(Simulate { simulation_id: "run".into(), scenario: scenario.clone(), model: None });
    }
    host.audit();
}
