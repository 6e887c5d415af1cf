//! A call or its outcome as JSON, and the gate's answer. `decide` and `serve` speak the same.

mod request;

use dimgate::protocol::{FlowRef, JsonText, Outcome, Ruling, Screened, Settle, Status};
use dimgate::{Call, Decision, Error, FailureCode, Gate, Intent};
use serde::Serialize;
use serde_json::Value;

use self::request::Report;
pub(crate) use self::request::{Request, roles};

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Answer {
    Checked(Decision),
    Ruled(Box<Ruled>),
    Screened {
        #[serde(flatten)]
        decision: Decision,
        #[serde(skip_serializing_if = "Option::is_none")]
        redacted: Option<String>,
    },
    Settled {
        settled: bool,
        late: bool,
    },
}

impl Answer {
    pub(crate) fn decision(&self) -> Option<&Decision> {
        match self {
            Self::Checked(decision) | Self::Screened { decision, .. } => Some(decision),
            Self::Ruled(ruled) => Some(&ruled.decision),
            Self::Settled { .. } => None,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ruled {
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

pub(crate) fn answer(gate: &Gate, request: &Request, explain: bool) -> Result<Answer, Error> {
    // Ids that we made up would let a repeat run twice, and give each call fresh per-flow limits.
    let dfid = needed("dfid", &request.dfid)?;
    let ancestors = request.parent.clone().map(|parent| vec![parent]);
    let flow = FlowRef { caller: request.caller(), dfid: dfid.into(), ancestors };
    if let Some(said) = &request.input {
        if request.tool.is_some() || request.settle.is_some() {
            return Err(invalid("send `input` by itself, with no `tool` or `settle`"));
        }
        let Screened { decision, redacted, .. } = gate.flow_from(flow).input(said)?;
        return Ok(Answer::Screened { decision, redacted });
    }
    let call_id = needed("callId", &request.call_id)?;
    if let Some(Report { status, result, error, attempt }) = &request.settle {
        let outcome = Outcome { result: result.map(Into::into), error: error.clone(), ..Outcome::new(*status) };
        let args = request.args.map(Into::into);
        let late = gate.settle(Settle { flow, call_id: call_id.into(), attempt: *attempt, outcome, args })?.late;
        return Ok(Answer::Settled { settled: !late, late });
    }
    let call = Call {
        confidence: request.confidence,
        turn: request.turn.as_deref(),
        trace: explain,
        ..Call::new(call_id, needed("tool", &request.tool)?, request.args())
    };
    Ok(Answer::Ruled(Box::new(gate.flow_from(flow).submit(&call)?.try_into()?)))
}

pub(crate) fn needed<'a>(key: &str, value: &'a Option<String>) -> Result<&'a str, Error> {
    value.as_deref().ok_or_else(|| invalid(format!("missing field `{key}`")))
}

fn invalid(cause: impl Into<String>) -> Error {
    Error::new(FailureCode::BadRequest, cause)
}

impl TryFrom<Ruling> for Ruled {
    type Error = Error;

    fn try_from(Ruling { decision, intent, args, replay, approval, .. }: Ruling) -> Result<Self, Self::Error> {
        let parsed = |text: &JsonText| serde_json::from_str(text);
        // Without its changed arguments, the tool would run with others than were checked.
        let args = args.as_ref().map(parsed).transpose().map_err(|error| {
            Error::new(FailureCode::KernelFault, format!("the changed arguments cannot be read: {error}"))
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
