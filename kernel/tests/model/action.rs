//! What can be done to a gate and what it answers, in the model's terms.

use dimgate_kernel::protocol::{Code, FailureCode, Finding, Status};

/// Names a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name {
    pub(crate) tenant: u8,
    pub(crate) agent: u8,
    pub(crate) flow: u8,
    pub(crate) id: u16,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Args {
    pub(crate) amount: i64,
    pub(crate) payee: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) name: Name,
    pub(crate) tool: usize,
    pub(crate) args: Args,
    /// Equal for calls that were proposed together.
    pub(crate) wave: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Answer {
    Approve,
    Edit(Args),
    Reject,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Person {
    pub(crate) is_lead: bool,
    pub(crate) is_the_user: bool,
}

/// Intents and approvals are numbered in the order in which they first appear.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Submit(Call),
    Settle { intent: usize, status: Status },
    Find { intent: usize, finding: Finding },
    Resolve { approval: usize, answer: Answer, by: Person },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    /// The tool must run. Idempotency keys are numbered too.
    Runs {
        intent: usize,
        attempt: u32,
        key: usize,
        args: Args,
    },
    /// The result is the id and the attempt of the call that gave it.
    Replayed {
        status: Status,
        result: Option<(u16, u32)>,
    },
    Waits {
        approval: usize,
    },
    Refused(Code),
    Settled {
        late: bool,
    },
    Found,
    Resolved,
    Failed(FailureCode),
}

impl Effect {
    pub(crate) fn kind(self) -> String {
        match self {
            Self::Runs { intent, key, .. } if intent == key => "submit: OK".into(),
            Self::Runs { .. } => "submit: OK, under an earlier key".into(),
            Self::Replayed { .. } => "submit: OK, replayed".into(),
            Self::Waits { .. } => format!("submit: {}", Code::ApprovalRequired),
            Self::Refused(code) => format!("submit: {code}"),
            Self::Settled { late } => format!("settle: {}", if late { "late" } else { "in time" }),
            Self::Found => "operator: finding".into(),
            Self::Resolved => "operator: answer".into(),
            Self::Failed(code) => format!("operator: {code:?}"),
        }
    }
}
