//! A scenario together with what came of it.

use anyhow::{Context, Result};
use dimgate::Gate;
use dimgate::protocol::{Scenario, Simulated, SimulatedCall};

pub(crate) struct Trial {
    pub(crate) scenario: Scenario,
    pub(crate) outcome: Simulated,
}

impl Trial {
    pub(crate) fn run_all(gate: &Gate, simulation_id: &str, scenarios: Vec<Scenario>) -> Result<Vec<Self>> {
        let run = |scenario: Scenario| {
            let outcome = gate.simulate(simulation_id, &scenario);
            Ok(Self { outcome: outcome.with_context(|| format!("scenario `{}`", scenario.label))?, scenario })
        };
        scenarios.into_iter().map(run).collect()
    }

    /// The call that the scenario's `expected` is about.
    pub(crate) fn last_call(&self) -> Option<&SimulatedCall> {
        self.outcome.calls.last()
    }

    /// Words the first difference from what was expected, if the kernel found one.
    pub(crate) fn surprise(&self) -> Option<String> {
        let Self { scenario, outcome } = self;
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
