//! The model of approvals.

use dimgate_kernel::protocol::{FailureCode, Millis};

use crate::action::{Answer, Args, Call, Effect, Person};
use crate::terms::{MOST_UNATTENDED, STRANGER, Tool};

/// Why a person is asked: the amount is large, the payee a stranger.
pub(crate) type Reasons = [bool; 2];

pub(crate) fn reasons(tool: &Tool, args: Args) -> Reasons {
    [args.amount > MOST_UNATTENDED, args.payee == STRANGER].map(|holds| holds && tool.guarded)
}

#[derive(Clone, Copy)]
pub(crate) struct Approval {
    pub(crate) call: Call,
    /// The arguments shown, which an earlier answer may have edited.
    pub(crate) shown: Args,
    pub(crate) reasons: Reasons,
    pub(crate) asked: Millis,
    pub(crate) answer: Option<(Answer, Millis)>,
    /// Its call has run, or has been told that it expired.
    pub(crate) is_withdrawn: bool,
}

impl Approval {
    pub(crate) fn has_expired(&self, tool: &Tool, now: Millis) -> bool {
        match self.answer {
            None => now >= self.asked + tool.expires,
            Some((_, at)) => now > at + tool.ttl.unwrap_or(tool.expires),
        }
    }

    pub(crate) fn is_open(&self, tool: &Tool, now: Millis) -> bool {
        self.answer.is_none() && !self.is_withdrawn && !self.has_expired(tool, now)
    }

    pub(crate) fn args(&self) -> Args {
        if let Some((Answer::Edit(args), _)) = self.answer { args } else { self.shown }
    }

    pub(crate) fn covers(&self, reasons: Reasons) -> bool {
        self.answer.is_some() && reasons.iter().zip(self.reasons).all(|(holds, was_shown)| !holds || was_shown)
    }

    pub(crate) fn resolve(&mut self, tool: &Tool, answer: Answer, by: Person, now: Millis) -> Effect {
        if !self.is_open(tool, now) {
            return Effect::Failed(FailureCode::TooLate);
        }
        if tool.needs_lead && !by.is_lead || tool.second_person && by.is_the_user && answer != Answer::Reject {
            return Effect::Failed(FailureCode::Forbidden);
        }
        self.answer = Some((answer, now));
        Effect::Resolved
    }
}
