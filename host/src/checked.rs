//! The answer of a stateless check.

use std::ops::Deref;
use std::sync::OnceLock;

use crate::Policy;
use crate::protocol::{Code, Decision, Millis, Verdict};

/// A verdict and its code. It dereferences to the whole [`Decision`], whose words cost more than the
/// verdict did and so are made when they are first read.
#[derive(Clone)]
pub struct Checked {
    /// What may happen.
    pub verdict: Verdict,
    /// Why, for programs.
    pub code: Code,
    whole: OnceLock<Box<Decision>>,
    /// What to ask the kernel again.
    question: Option<(Policy, Box<[u8]>, Millis)>,
}

impl Checked {
    #[inline]
    pub(crate) fn new(code: Code, policy: &Policy, request: &[u8], now: Millis) -> Self {
        Self {
            verdict: code.verdict(),
            code,
            whole: OnceLock::new(),
            question: Some((policy.clone(), request.into(), now)),
        }
    }
}

impl From<Decision> for Checked {
    fn from(decision: Decision) -> Self {
        Self { verdict: decision.verdict, code: decision.code, whole: Box::new(decision).into(), question: None }
    }
}

impl From<Checked> for Decision {
    fn from(checked: Checked) -> Self {
        checked.deref().clone()
    }
}

impl Deref for Checked {
    type Target = Decision;

    fn deref(&self) -> &Decision {
        self.whole.get_or_init(|| {
            let words = self.question.as_ref().map(|(policy, request, now)| policy.explain(request, *now));
            let (reason, feedback) = words.map(|words| (words.reason, words.feedback)).unwrap_or_default();
            Box::new(Decision::new(self.code, reason, feedback))
        })
    }
}

impl std::fmt::Debug for Checked {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.deref().fmt(out)
    }
}

impl serde::Serialize for Checked {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.deref().serialize(out)
    }
}
