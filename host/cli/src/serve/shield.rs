//! The Shield routes. The kernel answers them, and holds a key to its tenant and its agent.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use dimgate::Verdict;
use dimgate::protocol::Shield;
use serde::Deserialize;
use serde_json::Value;

use super::App;
use super::reply::{Refusal, Reply, json};
use super::routes::Asked;

pub(super) fn screen(app: &App, asked: &Asked) -> Reply {
    pass(app, asked, |answer| {
        answer.get("action").and_then(Value::as_str).into_iter().for_each(|action| app.metrics.screening(action))
    })
}

pub(super) fn check(app: &App, asked: &Asked) -> Reply {
    pass(app, asked, |answer| {
        let verdict =
            answer.pointer("/guardrail_results/0/details/verdict").and_then(|name| Verdict::deserialize(name).ok());
        verdict.into_iter().for_each(|verdict| app.metrics.verdict("check", verdict));
    })
}

pub(super) fn forward(app: &App, asked: &Asked) -> Reply {
    pass(app, asked, |_| ())
}

fn pass(app: &App, Asked { caller, head, body, .. }: &Asked, then: impl FnOnce(&Value)) -> Reply {
    let flow = app.gate.flow(&caller.agent).tenant(caller.tenant());
    let flow = caller.roles.iter().fold(flow, |flow, role| flow.role(role));
    let flow = caller.run_id.iter().fold(flow, |flow, run_id| flow.dfid(run_id));
    let path = head.uri.path_and_query().map_or("", |path| path.as_str());
    // The router sends HEAD to the handler of GET, and drops the body.
    let method = if head.method == "HEAD" { "GET" } else { head.method.as_str() };
    let (status, answer) = app.gate.shield(Shield {
        flow: flow.reference().clone(),
        by: Some(caller.key.holder().into()),
        confined: Some(caller.bound_agent().is_some()),
        method: method.into(),
        path: path.into(),
        body: body.clone(),
    })?;
    then(&answer);
    Ok((StatusCode::from_u16(status).map_err(|_| Refusal::fault())?, json(&answer)).into_response())
}
