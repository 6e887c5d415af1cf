//! A scenario together with what came of it.

use anyhow::{Context, Result};
use dimgate::protocol::{Scenario, Simulated, SimulatedCall};
use dimgate::{Decision, Gate};

pub(crate) struct Trial {
    pub(crate) scenario: Scenario,
    pub(crate) outcome: Simulated,
}

impl Trial {
    pub(crate) fn run(gate: &Gate, simulation_id: &str, scenario: Scenario) -> Result<Self> {
        let outcome = gate.simulate(simulation_id, &scenario);
        Ok(Self { outcome: outcome.with_context(|| format!("scenario `{}`", scenario.label))?, scenario })
    }

    /// Why its model made no proposal, if it made none.
    pub(crate) fn failure(&self) -> Option<&Decision> {
        self.outcome.exchange.as_ref()?.failure.as_ref()
    }

    /// The call that the scenario's `expected` is about.
    pub(crate) fn last_call(&self) -> Option<&SimulatedCall> {
        self.outcome.calls.last()
    }

    /// Words the first difference from what was expected, if the kernel found one.
    pub(crate) fn surprise(&self) -> Option<String> {
        let Self { scenario, outcome } = self;
        if let Some(Decision { code, reason, .. }) = self.failure() {
            return Some(format!("expected {}, got no proposal ({code}): {reason}", scenario.expected));
        }
        let last = self.last_call().filter(|_| !outcome.passed)?;
        let of_step = scenario.steps.iter().zip(&outcome.calls).zip(1..).find_map(|((step, call), number)| {
            let expected = step.expected.filter(|expected| *expected != call.decision.verdict)?;
            Some((format!("{expected} at step {number}"), call))
        });
        let code = scenario.code.map(|code| format!(" ({code})")).unwrap_or_default();
        let (expected, SimulatedCall { decision, .. }) =
            of_step.unwrap_or((format!("{}{code}", scenario.expected), last));
        Some(format!("expected {expected}, got {} ({}): {}", decision.verdict, decision.code, decision.reason))
    }
}
