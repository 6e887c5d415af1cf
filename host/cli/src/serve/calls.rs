//! `/v1/decide` and `/v1/settle`, which speak as `dimgate decide --store` does.

use dimgate::{Code, Error, FailureCode};

use super::App;
use super::reply::{Refusal, Reply, json};
use super::routes::Asked;
use crate::calls::{self, Request};

pub(super) fn decide(app: &App, asked: &Asked) -> Reply {
    let request = read(asked)?;
    if request.settle.is_some() {
        return Err(Refusal::invalid("send `settle` to `/v1/settle`"));
    }
    let answer = calls::answer(&app.gate, &request, false)?;
    if let Some(decision) = answer.decision() {
        // The gate rejects when its store fails, which over HTTP must not pass for a policy that denies.
        if matches!(decision.code, Code::StoreBusy | Code::StoreUnavailable) {
            return Err(Error::new(FailureCode::StoreUnavailable, &decision.reason).into());
        }
        app.metrics.verdict("decide", decision.verdict);
    }
    Ok(json(&answer))
}

pub(super) fn settle(app: &App, asked: &Asked) -> Reply {
    let request = read(asked)?;
    if request.settle.is_none() {
        return Err(Refusal::invalid("missing field `settle`"));
    }
    Ok(json(&calls::answer(&app.gate, &request, false)?))
}

fn read(Asked { caller, body, .. }: &Asked) -> Reply<Request<'_>> {
    if !body.trim_ascii_start().starts_with('{') {
        return Err(Refusal::invalid("the body must be a JSON object"));
    }
    let request = Request::parse(body)?;
    caller.act_for(&request.agent)?;
    match request {
        Request { tenant: Some(_), .. } => Err(Refusal::invalid("leave out `tenant`, which comes from the key")),
        Request { now: Some(_), .. } => Err(Refusal::invalid("leave out `now`, which comes from the store")),
        _ => Ok(Request { tenant: Some(caller.tenant().into()), ..request }),
    }
}
