//! Policies that are kept in the store, and the Shield routes that change them.

use serde_json::json;

use super::{Decision, FlowRef, Json, JsonText, Verdict};

messages! {
    /// Lists what would change if a loaded policy gave way to another.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Diff {
        /// The old policy.
        pub handle: u32,
        /// The new one, as YAML or JSON.
        pub source: String,
        /// More collections for its Context Store.
        pub context: Option<String>,
    }

    /// One difference between two policies.
    pub struct Difference {
        /// What it does to that which is allowed.
        pub direction: Direction,
        /// Where it is, such as `tools.refund.rules`.
        pub path: String,
        /// What it is.
        pub message: String,
    }

    /// What a difference does to that which is allowed.
    #[derive(Copy, Eq)]
    pub enum Direction {
        /// It allows more, or cannot be proved not to.
        Wider,
        /// It allows nothing more.
        Narrower,
        /// It changes no verdict.
        Neutral,
    }

    /// Makes a policy the registry's. Gates that have no policy of their own take it up at their next call.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct PushPolicy {
        /// Left out, it serves every tenant that has no policy of its own.
        pub tenant: Option<String>,
        /// YAML or JSON.
        pub source: String,
        /// More collections for the Context Store.
        pub context: Option<String>,
        /// Who pushes it, for the journal.
        pub by: Option<String>,
        /// If not, a policy that is wider than an earlier one is not stored.
        pub allow_widening: bool,
        /// Only compares.
        pub dry_run: bool,
    }

    /// The answer to `PushPolicy`.
    pub struct Pushed {
        /// The new policy's digest.
        pub digest: String,
        /// How it differs from the one that served.
        pub changes: Vec<Difference>,
        /// Whether it was refused for widening, or in a dry run would be.
        pub refused: bool,
        /// Whether it serves now.
        pub applied: bool,
    }

    /// Reads the policy that serves a tenant.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct ShowPolicy {
        /// The tenant.
        pub tenant: Option<String>,
        /// The digest of a policy that the caller has already.
        pub known: Option<String>,
        /// An agent to ask about.
        pub agent: Option<String>,
    }

    /// The answer to `ShowPolicy`. With no registry, it is a policy that permits nothing.
    pub struct Registered {
        /// The policy's digest.
        pub digest: String,
        /// Counts the changes; 0 if there is no registry.
        pub revision: u64,
        /// The policy, unless it is the known one.
        pub source: Option<JsonText>,
        /// Set if the agent is suspended: the decision on each of its calls.
        pub suspended: Option<Decision>,
    }

    /// A request of the Shield protocol. It is answered with an HTTP status and a body.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Shield {
        /// The tenant, and the flow in which a screening is journalled.
        pub flow: FlowRef,
        /// Who makes it, for the journal.
        pub by: Option<String>,
        /// Set if the maker may see and change only the flow's own agent.
        pub confined: Option<bool>,
        /// The HTTP method.
        pub method: String,
        /// The path and the query.
        pub path: String,
        /// The body, which may be empty.
        pub body: JsonText,
    }
}

impl Decision {
    /// The answer of Shield's tool check. Its messages are the feedback, since a client shows them to a model.
    pub fn as_tool_check(&self) -> Json {
        let (allowed, Self { verdict, code, feedback, .. }) = (self.verdict == Verdict::Accept, self);
        let action = if allowed { "pass" } else { "block" };
        let result = json!({
            "guardrail": "dimgate", "passed": allowed, "action": action, "message": feedback,
            "details": { "verdict": verdict, "code": code }, "latency_ms": 0,
        });
        json!({ "allowed": allowed, "action": action, "guardrail_results": [result] })
    }
}
