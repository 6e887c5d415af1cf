//! Requests of the Shield protocol against a registry. Only one that succeeds may change the policy.

use dimgate_kernel::protocol::*;
use serde_json::{Value, json};

use crate::host::{Host, flow};
use crate::seeds::{join, split};

const POLICY: &str = "
agent: { agent_id: a, contract: { allowed_policy_types: [scale] } }
tools: { scale: { roles: [ops], rules: [{ require: args.count < 5 }] } }
screens: [{ name: cards, action: redact, pattern: '[0-9]{4}' }]";

pub fn seeds() -> Vec<Vec<u8>> {
    let (agents, screens) = ("/v1/agents/registry", "/v1/tenant/me/policies/custom");
    let agent = json!({
        "agent_id": "b", "name": "B", "description": "Restarts.", "tools": ["restart", "scale"], "status": "active",
        "role_permissions": { "ops": ["restart"] }, "destructive": ["restart"], "allow_widening": true, "dry_run": false,
    });
    let screen = json!({
        "name": "legal", "description": "No advice.", "prompt": "The user asks for legal advice.", "action": "block",
        "stage": "input", "enabled": true, "confidence_threshold": 0.8, "priority": 1,
    });
    let call = json!({ "agent_key": "a", "tool_name": "scale", "user_role": "ops", "user": "sam", "tool_params": { "count": 2 } });
    let requests = [
        json!(["POST", agents, agent]),
        json!(["PUT", format!("{agents}/a"), { "tools": ["scale"], "tool_roles": { "scale": ["sre"] }, "status": "inactive" }]),
        json!(["POST", "/v1/shield/tool/check", call]),
        json!(["GET", agents, {}]),
        json!(["DELETE", format!("{agents}/%61"), {}]),
        json!(["POST", screens, screen]),
        json!(["POST", "/guardrails/input", { "message": "card 4111" }]),
        json!(["POST", format!("{screens}/validate"), screen]),
        json!(["PUT", format!("{screens}/cards"), { "pattern": "a+", "stage": "output" }]),
        json!(["POST", format!("{screens}/cards/disable"), {}]),
        json!(["GET", format!("{screens}?enabled_only=true&stage=input"), {}]),
        json!(["DELETE", format!("{screens}/cards"), {}]),
    ];
    requests.map(|request| request.to_string()).windows(2).map(join).collect()
}

pub fn run(input: &[u8]) {
    let mut host = Host::new();
    let push = PushPolicy { source: POLICY.into(), allow_widening: true, ..PushPolicy::default() };
    let mut digest = host.ask(push).unwrap().digest;
    for request in split(input) {
        let Ok((method, path, body)) = serde_json::from_str::<(String, String, Value)>(&request) else { continue };
        let only_reads = method == "GET";
        let body = body.as_str().map_or_else(|| body.to_string(), Into::into);
        let answer = host.ask(Shield { flow: flow(), by: None, confined: None, method, path, body });
        let shown = host.ask(ShowPolicy::default()).unwrap();
        if shown.digest != digest {
            assert!(!only_reads && matches!(answer, Ok((200, _))), "the policy has changed: {answer:?}");
            assert!(Host::with_policy(shown.source.unwrap()).is_ok(), "the registry's policy does not load");
            digest = shown.digest;
        }
    }
    host.audit();
}
