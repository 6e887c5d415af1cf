//! A model's reply, as an agent's proposals and as a judge's finding.

use std::cell::RefCell;

use dimgate_kernel::protocol::*;

use super::commands::POLICY;
use crate::host::{Host, flow};
use crate::seeds::{join, parts};

const PROPOSAL: &str =
    r#"{"action": "scale", "resource_id": "o-1", "params": {"count": 2}, "reason": "é", "confidence": 0.9}"#;

thread_local! {
    static HOST: RefCell<Host> = RefCell::new(Host::with_policy(POLICY).unwrap().0);
}

pub fn seeds() -> Vec<Vec<u8>> {
    vec![
        PROPOSAL.into(),
        join(&["I will scale it.", PROPOSAL]),
        format!("<think>{{\"a</think> So:\n```json\n{{\"proposals\": [{PROPOSAL}]}}\n```").into(),
        format!(r#"<tool_call>{{"name": "{PROPOSAL_TOOL}", "arguments": {PROPOSAL}}}</tool_call>"#).into(),
        r#"[{"action": "look_up", "params": "{\"id\": 1}", "confidence": "1"}]"#.into(),
        r#"{"violates_policy": true, "confidence": 0.9, "reasoning": "so", "passages": ["law"]}"#.into(),
    ]
}

pub fn run(input: &[u8]) {
    let [text, call] = parts(input);
    let mode = if call.is_empty() { Mode::Text } else { Mode::Tools };
    let calls = if call.is_empty() { Vec::new() } else { vec![(PROPOSAL_TOOL.into(), call)] };
    HOST.with_borrow_mut(|host| {
        host.store.clear();
        let consult =
            Consult { flow: flow(), mode, trust_input_labels: false, bytes: 9, memory: 3, tries: 0, max_tries: None };
        let ticket = host.ask(consult).unwrap().ticket;
        let reply = ModelReply { text: text.clone(), calls, ..ModelReply::default() };
        let (input, reads) = ("Go.".into(), Vec::new());
        let read =
            host.ask(Interpret { flow: flow(), ticket, mode, model: None, input, system: None, reads, reply }).unwrap();
        assert!(read.failure.is_none() || read.proposals.is_empty());
        for proposal in read.proposals {
            assert!(proposal.params.is_object() && proposal.confidence.is_none_or(|sure| (0.0..=1.0).contains(&sure)));
        }
        let has_finding = text.contains('{') && text.contains("false") || text.contains("true") || text.contains('\\');
        host.model_says = text;
        let screened = host.ask(Screen { flow: flow(), stage: Stage::Input, text: "What is the law?".into() }).unwrap();
        assert!(has_finding || screened.action == ScreenAction::Block, "a judge that says nothing lets a text pass");
    });
}
