//! `/v1/approvals`. Who answers, and with which roles, is what the key says.

use axum::http::StatusCode;
use dimgate::protocol::{Choice, Resolution};
use dimgate::{Approval, FailureCode};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::App;
use super::reply::{Refusal, Reply, json};
use super::routes::Asked;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `type`")]
struct Answer {
    #[serde(rename = "type")]
    choice: Choice,
    args: Option<Box<RawValue>>,
    why: Option<String>,
    message: Option<String>,
}

pub(super) fn list(app: &App, Asked { caller, .. }: &Asked) -> Reply {
    let mut approvals = app.gate.approvals(Some(caller.tenant()))?;
    approvals.retain(|approval| caller.sees(&approval.agent));
    let approver = json!({ "name": caller.key.holder(), "roles": caller.key.grant.roles });
    Ok(json(&json!({ "tenant": caller.tenant(), "approver": approver, "approvals": approvals })))
}

pub(super) fn show(app: &App, asked: &Asked) -> Reply {
    Ok(json(&own(app, asked)?))
}

pub(super) fn answer(app: &App, asked: &Asked) -> Reply {
    let (Approval { id, .. }, key) = (own(app, asked)?, &asked.caller.key);
    let Answer { choice, args, why, message } = serde_json::from_str(&asked.body).map_err(Refusal::invalid)?;
    let (by, roles, args) = (key.holder().into(), key.grant.roles.clone(), args.map(|args| args.get().into()));
    Ok(json(&app.gate.resolve(&id, Resolution { choice, by, roles, why, message, args, tool: None })?))
}

/// An id finds its approval in any tenant. Another's must look just like one that does not exist.
fn own(app: &App, Asked { caller, id, .. }: &Asked) -> Reply<Approval> {
    match app.gate.approval(id.as_deref().unwrap_or_default()) {
        Ok(found) if found.tenant.as_deref() == Some(caller.tenant()) && caller.sees(&found.agent) => Ok(found),
        Err(error) if error.code() != FailureCode::NotFound => Err(error.into()),
        _ => Err(Refusal::new(StatusCode::NOT_FOUND, "there is no such approval")),
    }
}
