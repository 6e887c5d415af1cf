//! The kernel through its commands. What needs a store is tested through the hosts.

mod comparisons;
mod decisions;
mod diffs;
mod expressions;
mod feedback;
mod files;
mod mistakes;
mod patterns;
mod schemas;
mod typescript;

use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::{Caller, Decision, Load, PolicyInfo, Problem, Setup, SetupAnswer, Trace};

/// 2027-01-02T10:00:00Z, a Saturday.
const NOW: i64 = 1_798_884_000_000;

struct Loaded {
    kernel: Kernel,
    info: PolicyInfo,
}

#[cfg(test)]
impl Loaded {
    fn try_new(source: &str) -> Result<Self, Vec<Problem>> {
        let mut kernel = Kernel::default();
        match kernel.setup(Setup::Load(Load { source: source.into(), ..Load::default() })) {
            Ok(SetupAnswer::Load(info)) => Ok(Self { kernel, info }),
            other => Err(other.unwrap_err().problems),
        }
    }

    fn new(source: &str) -> Self {
        Self::try_new(source).unwrap_or_else(|problems| panic!("{problems:#?} in {source}"))
    }

    fn check_as(&mut self, caller: Caller, tool: &str, args: &str) -> Decision {
        let trace = Trace { handle: 0, caller, tool: tool.into(), args: args.into(), confidence: None, now: NOW };
        let Ok(SetupAnswer::Trace(decision)) = self.kernel.setup(Setup::Trace(trace)) else { panic!("no decision") };
        decision
    }

    /// As the agent `a`, with no role.
    fn check(&mut self, tool: &str, args: &str) -> Decision {
        self.check_as(Caller { agent: "a".into(), ..Caller::default() }, tool, args)
    }
}

/// A policy in which the agent `a` may call one tool, `t`.
fn with_tool(tool: &serde_json::Value) -> String {
    serde_json::json!({ "agent": { "agent_id": "a", "contract": { "allowed_policy_types": ["t"] } }, "tools": { "t": tool } })
        .to_string()
}
