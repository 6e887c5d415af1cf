//! Puts one request to the kernel.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use dimgate::protocol::Millis;
use dimgate::{Code, Decision, Gate, Policy, Proposal};

use super::BadLine;
use crate::calls::{self, Answer, Request, needed};
use crate::store;

pub(super) struct Decider {
    policy: Policy,
    gate: Option<Gate>,
    /// The `now` of the line in hand, which the gate takes for its clock.
    now: Arc<Mutex<Option<Millis>>>,
    explain: bool,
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
        Ok(calls::answer(gate, request, self.explain)?)
    }

    fn check(&self, request: &Request) -> Result<Decision, BadLine> {
        if let Some(key) = request.stateful_key() {
            return Err(BadLine { code: Code::NeedsGate, cause: format!("`{key}` needs --store") });
        }
        let proposal = Proposal {
            agent: &request.agent,
            tool: needed("tool", &request.tool)?,
            args: request.args(),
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

impl From<dimgate::Error> for BadLine {
    fn from(error: dimgate::Error) -> Self {
        let cause = error.to_string();
        Self { code: error.into_decision().map_or(Code::InvalidArgs, |decision| decision.code), cause }
    }
}
