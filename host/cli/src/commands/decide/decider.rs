//! Puts one request to the kernel.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use dimgate::protocol::{FlowRef, JsonText, Millis, Outcome, Ruling, Settle, Status};
use dimgate::{Args, Call, Code, Decision, FailureCode, Gate, Intent, Policy, Proposal};
use serde::Serialize;
use serde_json::Value;

use super::BadLine;
use super::request::{Report, Request};
use crate::store;

pub(super) struct Decider {
    policy: Policy,
    gate: Option<Gate>,
    /// The `now` of the line in hand, which the gate takes for its clock.
    now: Arc<Mutex<Option<Millis>>>,
    explain: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Answer {
    Checked(Decision),
    Ruled(Box<Ruled>),
    Settled { settled: bool, late: bool },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ruled {
    #[serde(flatten)]
    decision: Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    intent: Option<Intent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_id: Option<String>,
    replayed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Decider {
    pub(super) fn new(policy: Policy, location: Option<&str>, explain: bool) -> Result<Self> {
        let now = Arc::new(Mutex::new(None));
        let open = |location| {
            let now = Arc::clone(&now);
            let clock = move || *now.lock().unwrap_or_else(PoisonError::into_inner);
            anyhow::Ok(store::open_or_create(location)?.policy(&policy).optional_clock(clock).open()?)
        };
        Ok(Self { gate: location.map(open).transpose()?, policy, now, explain })
    }

    pub(super) fn has_store(&self) -> bool {
        self.gate.is_some()
    }

    pub(super) fn answer(&self, request: &Request) -> Result<Answer, BadLine> {
        let Some(gate) = &self.gate else { return self.check(request).map(Answer::Checked) };
        *self.now.lock().unwrap_or_else(PoisonError::into_inner) = request.now;
        // Ids that we made up would let a repeat run twice, and give each call fresh per-flow limits.
        let (dfid, call_id) = (needed("dfid", &request.dfid)?, needed("callId", &request.call_id)?);
        let ancestors = request.parent.clone().map(|parent| vec![parent]);
        let flow = FlowRef { caller: request.caller(), dfid: dfid.into(), ancestors };
        if let Some(Report { status, result, error, attempt }) = &request.settle {
            let outcome = Outcome { result: result.map(Into::into), error: error.clone(), ..Outcome::new(*status) };
            let args = request.args.map(Into::into);
            let late = gate.settle(Settle { flow, call_id: call_id.into(), attempt: *attempt, outcome, args })?.late;
            return Ok(Answer::Settled { settled: !late, late });
        }
        let call = Call {
            confidence: request.confidence,
            turn: request.turn.as_deref(),
            trace: self.explain,
            ..Call::new(call_id, needed("tool", &request.tool)?, args_of(request))
        };
        Ok(Answer::Ruled(Box::new(gate.flow_from(flow).submit(&call)?.try_into()?)))
    }

    fn check(&self, request: &Request) -> Result<Decision, BadLine> {
        if let Some(key) = request.stateful_key() {
            return Err(BadLine { code: Code::NeedsGate, cause: format!("`{key}` needs --store") });
        }
        let proposal = Proposal {
            agent: &request.agent,
            tool: needed("tool", &request.tool)?,
            args: args_of(request),
            roles: &request.roles.iter().map(String::as_str).collect::<Vec<_>>(),
            user: request.user.as_ref(),
            tenant: request.tenant.as_deref(),
            version: request.version.as_deref(),
            confidence: request.confidence,
            now: request.now,
        };
        Ok(if self.explain { self.policy.trace(&proposal) } else { self.policy.check(&proposal).into() })
    }
}

fn needed<'a>(key: &str, value: &'a Option<String>) -> Result<&'a str, BadLine> {
    value.as_deref().ok_or_else(|| BadLine::invalid(format!("missing field `{key}`")))
}

fn args_of<'a>(request: &Request<'a>) -> Args<'a> {
    Args::Text(request.args.unwrap_or("{}"))
}

impl TryFrom<Ruling> for Ruled {
    type Error = BadLine;

    fn try_from(Ruling { decision, intent, args, replay, approval, .. }: Ruling) -> Result<Self, BadLine> {
        let parsed = |text: &JsonText| serde_json::from_str(text);
        // Without its changed arguments, the tool would run with others than were checked.
        let args = args.as_ref().map(parsed).transpose().map_err(|error| BadLine {
            code: Code::KernelFault,
            cause: format!("the changed arguments cannot be read: {error}"),
        })?;
        Ok(Self {
            decision,
            intent,
            args,
            approval_id: approval.map(|approval| approval.id),
            replayed: replay.is_some(),
            status: replay.as_ref().map(|outcome| outcome.status),
            result: replay.as_ref().and_then(|outcome| parsed(outcome.result.as_ref()?).ok()),
            error: replay.and_then(|outcome| outcome.error),
        })
    }
}

impl From<dimgate::Error> for BadLine {
    fn from(error: dimgate::Error) -> Self {
        let code = match error.code() {
            FailureCode::StoreBusy => Code::StoreBusy,
            FailureCode::StoreUnavailable => Code::StoreUnavailable,
            FailureCode::KernelFault => Code::KernelFault,
            _ => Code::InvalidArgs,
        };
        Self { code, cause: error.to_string() }
    }
}
