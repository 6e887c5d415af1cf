//! Why a gate rejects a call.

use crate::decide::{Judge, Refusal};
use crate::protocol::{Code, Decision};

#[derive(Debug)]
pub(super) enum Refused<'a> {
    /// By a layer that a stateless check has too.
    Stateless(Refusal<'a>),
    /// By one that needs the store: the code, the reason and the feedback.
    Stated(Code, String, String),
}

impl<'a> From<Refusal<'a>> for Refused<'a> {
    fn from(refusal: Refusal<'a>) -> Self {
        Self::Stateless(refusal)
    }
}

impl<'a> Refused<'a> {
    pub(super) fn stated(code: Code, reason: impl Into<String>, feedback: impl Into<String>) -> Self {
        Self::Stated(code, reason.into(), feedback.into())
    }

    pub(super) fn decision(self, judge: &mut Judge<'_, 'a>) -> Decision {
        match self {
            Self::Stateless(refusal) => judge.refused(refusal),
            Self::Stated(code, reason, feedback) => judge.decision(code, reason, feedback),
        }
    }
}
