//! The Shield routes. The kernel answers them; this holds a key to its tenant and its agent.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use dimgate::Verdict;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::App;
use super::reply::{Refusal, Reply, json};
use super::routes::Asked;

pub(super) fn screen(app: &App, asked: &Asked) -> Reply {
    pass(app, asked, |answer| {
        answer.get("action").and_then(Value::as_str).into_iter().for_each(|action| app.metrics.screening(action))
    })
}

pub(super) fn check(app: &App, asked: &Asked) -> Reply {
    hold_to_agent(asked, "agent_key")?;
    pass(app, asked, |answer| {
        let verdict =
            answer.pointer("/guardrail_results/0/details/verdict").and_then(|name| Verdict::deserialize(name).ok());
        verdict.into_iter().for_each(|verdict| app.metrics.verdict("check", verdict));
    })
}

pub(super) fn agents(app: &App, asked: &Asked) -> Reply {
    pass(app, asked, |answer| {
        let Some(Value::Object(agents)) = answer.get_mut("agents") else { return };
        agents.retain(|id, _| asked.caller.sees(id));
        let total = agents.len();
        answer.get_mut("total").into_iter().for_each(|all| *all = total.into());
    })
}

pub(super) fn register(app: &App, asked: &Asked) -> Reply {
    hold_to_agent(asked, "agent_id")?;
    spare_other_agents(app, asked)?;
    pass(app, asked, |_| ())
}

pub(super) fn agent(app: &App, asked: &Asked) -> Reply {
    asked.caller.act_for(asked.id.as_deref().unwrap_or_default())?;
    spare_other_agents(app, asked)?;
    pass(app, asked, |_| ())
}

pub(super) fn forward(app: &App, asked: &Asked) -> Reply {
    pass(app, asked, |_| ())
}

pub(super) fn change_policies(app: &App, asked: &Asked) -> Reply {
    match asked.caller.bound_agent() {
        Some(_) => Err(Refusal::forbidden("custom policies hold for all agents, and the key is bound to one")),
        None => forward(app, asked),
    }
}

/// The kernel refuses a field that is given twice, so it cannot read another agent than this does.
fn hold_to_agent(Asked { caller, body, .. }: &Asked, field: &str) -> Reply<()> {
    if caller.bound_agent().is_none() {
        return Ok(());
    }
    let body: Map<String, Value> = serde_json::from_str(body).map_err(Refusal::invalid)?;
    body.get(field).and_then(Value::as_str).map_or(Ok(()), |agent| caller.act_for(agent))
}

/// `destructive` belongs to a tool, so a key of one agent could else lift it for the others.
fn spare_other_agents(app: &App, Asked { caller, body, .. }: &Asked) -> Reply<()> {
    let Some(own) = caller.bound_agent().filter(|_| !body.trim().is_empty()) else { return Ok(()) };
    let body: Value = serde_json::from_str(body).map_err(Refusal::invalid)?;
    let members = |value: Option<&Value>| value.and_then(Value::as_object).cloned().unwrap_or_default();
    let (_, registry) = app.gate.flow(own).tenant(caller.tenant()).shield("GET", "/v1/agents/registry", "", None)?;
    let wanted = members(body.get("destructive"));
    let is_changed = |(tool, flag): (String, Value)| wanted.get(&tool).is_some_and(|new| *new != flag);
    let others = members(registry.get("agents")).into_iter().filter(|(id, _)| id != own);
    if others.flat_map(|(_, entry)| members(entry.get("destructive"))).any(is_changed) {
        return Err(Refusal::forbidden("`destructive` would change for other agents, and the key is bound to one"));
    }
    Ok(())
}

fn pass(app: &App, Asked { caller, head, body, .. }: &Asked, then: impl FnOnce(&mut Value)) -> Reply {
    let flow = app.gate.flow(&caller.agent).tenant(caller.tenant());
    let flow = caller.roles.iter().fold(flow, |flow, role| flow.role(role));
    let flow = caller.run_id.iter().fold(flow, |flow, run_id| flow.dfid(run_id));
    let path = head.uri.path_and_query().map_or("", |path| path.as_str());
    // The router sends HEAD to the handler of GET, and drops the body.
    let method = if head.method == "HEAD" { "GET" } else { head.method.as_str() };
    let (status, mut answer) = flow.shield(method, path, body, Some(caller.key.holder()))?;
    then(&mut answer);
    Ok((StatusCode::from_u16(status).map_err(|_| Refusal::fault())?, json(&answer)).into_response())
}
