//! What the kernel answers to a proposal.

use super::JsonText;

/// Declares the codes, each with its verdict and its name.
macro_rules! codes {
    ($($(#[$doc:meta])* $code:ident = $name:literal $verdict:ident,)*) => {
        messages! {
            /// Why a decision is what it is. Codes are stable; new ones may be added.
            #[derive(Copy, Eq, Hash)]
            pub enum Code { $($(#[$doc])* #[serde(rename = $name)] $code,)* }
        }

        impl Code {
            /// Every code. A stateless check answers with a position in this list.
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            /// The verdict that the code implies.
            pub fn verdict(self) -> Verdict {
                match self { $(Self::$code => Verdict::$verdict,)* }
            }

            /// The code as JSON and the journal spell it.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$code => $name,)* }
            }
        }
    };
}

codes! {
    /// The call may run.
    Ok = "OK" Accept,
    /// The policy has no such agent.
    UnknownAgent = "UNKNOWN_AGENT" Reject,
    /// An operator has stopped the agent.
    AgentSuspended = "AGENT_SUSPENDED" Reject,
    /// The agent was built for a contract version that the policy does not offer.
    VersionMismatch = "VERSION_MISMATCH" Reject,
    /// Nothing grants the tool to this agent and caller.
    NotPermitted = "NOT_PERMITTED" Reject,
    /// The arguments are not a JSON object that fits the schema.
    InvalidArgs = "INVALID_ARGS" Reject,
    /// The proposal's confidence is missing, or below the contract's minimum.
    LowConfidence = "LOW_CONFIDENCE" Reject,
    /// The Context Store lacks a record that the call names.
    ResourceNotFound = "RESOURCE_NOT_FOUND" Reject,
    /// The resource is outside the agent's `allowed_environments`.
    EnvironmentBoundary = "ENVIRONMENT_BOUNDARY" Reject,
    /// A rule forbids the call.
    RuleFailed = "RULE_FAILED" Reject,
    /// A rule, a limit or a fact lookup could not be evaluated.
    RuleError = "RULE_ERROR" Reject,
    /// The call does not fit in a limit.
    LimitExceeded = "LIMIT_EXCEEDED" Reject,
    /// The proposal or its approval is too old.
    TtlExpired = "TTL_EXPIRED" Reject,
    /// A fact that the decision relied on has changed.
    StaleContext = "STALE_CONTEXT" Reject,
    /// Too many model turns in a row had nothing but rejections.
    ReasoningExhaustion = "REASONING_EXHAUSTION" Reject,
    /// The tool has failed too often, and is resting.
    CircuitOpen = "CIRCUIT_OPEN" Reject,
    /// The call waits for a person.
    ApprovalRequired = "APPROVAL_REQUIRED" Escalate,
    /// A value comes from none of the sources that the policy names, so the call waits for a person.
    UntrustedSource = "UNTRUSTED_SOURCE" Escalate,
    /// A person said no.
    ApprovalDenied = "APPROVAL_DENIED" Reject,
    /// The same call may be running, or may have run.
    OutcomeUnknown = "OUTCOME_UNKNOWN" Reject,
    /// The call id or the business key was used with other arguments.
    KeyConflict = "KEY_CONFLICT" Reject,
    /// A screen blocks the text, or could not be applied to it.
    Screened = "SCREENED" Reject,
    /// The agent's model gave an error.
    ModelFailed = "MODEL_FAILED" Reject,
    /// The agent's model did not answer in time.
    ModelTimeout = "MODEL_TIMEOUT" Reject,
    /// The model's reply is cut off, malformed or ambiguous.
    UnreadableReply = "UNREADABLE_REPLY" Reject,
    /// A scenario's model proposed nothing.
    NoProposal = "NO_PROPOSAL" Reject,
    /// The store stayed locked for too long.
    StoreBusy = "STORE_BUSY" Reject,
    /// The store is down, full or damaged.
    StoreUnavailable = "STORE_UNAVAILABLE" Reject,
    /// The input is past a stated limit.
    TooLarge = "TOO_LARGE" Reject,
    /// A stateless check cannot decide a tool that has limits, history rules or fetched facts.
    NeedsGate = "NEEDS_GATE" Reject,
    /// The kernel trapped, for instance at its cap on memory.
    KernelFault = "KERNEL_FAULT" Reject,
}

messages! {
    /// What may happen to a proposal.
    #[derive(Copy, Eq, Hash)]
    pub enum Verdict {
        /// It may run.
        #[serde(rename = "ACCEPT")]
        Accept,
        /// It must not run.
        #[serde(rename = "REJECT")]
        Reject,
        /// It must not run until a person agrees.
        #[serde(rename = "ESCALATE")]
        Escalate,
    }

    /// The answer to a proposal. Show the model `feedback`, and keep `reason` for operators.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Decision {
        /// What may happen.
        pub verdict: Verdict,
        /// Why, for programs.
        pub code: Code,
        /// Why, for operators. It may quote facts, so keep it from the model.
        pub reason: String,
        /// What the model may be told.
        pub feedback: String,
        /// What each layer and rule read, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub trace: Option<Vec<TraceStep>>,
    }

    /// One check on the way to a decision.
    pub struct TraceStep {
        /// The layer that made it.
        pub layer: Layer,
        /// What was checked: a rule's text, or a few words.
        pub check: String,
        /// Where the policy states it, such as `tools.refund.rules[0].require`.
        pub path: Option<String>,
        /// What it found.
        pub outcome: Verdict,
        /// The text of each thing that it read, with the value.
        pub reads: Vec<(String, String)>,
        /// Set for a limit that could be applied.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "typescript", ts(optional))]
        pub budget: Option<Usage>,
    }

    /// How a call stands to a limit. The amounts are exact decimals.
    pub struct Usage {
        /// Whose total it is. An empty part is this flow.
        pub per: Vec<String>,
        /// The total before the call.
        pub used: String,
        /// What the call adds.
        pub needs: String,
        /// What the total may come to.
        pub max: String,
    }

    /// The layers of a decision, in order.
    #[derive(Copy, Eq)]
    pub enum Layer {
        /// The agent, the grant and the caller's role.
        Identity,
        /// The arguments' shape.
        Schema,
        /// The records that the call names exist.
        Facts,
        /// Rules, `allowed_environments` among them.
        Rules,
        /// Where the arguments come from.
        Sources,
        /// Limits, repeats and breakers.
        Limits,
        /// A person's answer.
        Approval,
    }

    /// Who proposes, and for whom. The application supplies all of it, and the model none.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Caller {
        /// The agent's id in the policy.
        pub agent: String,
        /// The caller's roles.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
        pub roles: Vec<String>,
        /// An id, or attributes among which `id` is one.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub user: Option<JsonText>,
        /// Whose records, budgets and journal these are.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tenant: Option<String>,
        /// The contract version that the agent was built for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub version: Option<String>,
    }
}

impl Decision {
    /// A decision with the verdict that `code` implies.
    pub fn new(code: Code, reason: String, feedback: String) -> Self {
        Self { verdict: code.verdict(), code, reason, feedback, trace: None }
    }
}

/// How the reason starts when a lookup of a fact has failed.
pub const LOOKUP_FAILED: &str = "the lookup in";
/// What the model is told when the gate itself fails.
pub const GATE_FAILED: &str = "The call could not be checked just now. Try again later.";

impl std::fmt::Display for Code {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(self.as_str())
    }
}

impl Verdict {
    /// The verdict as JSON and the journal spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Accept => "ACCEPT",
            Self::Reject => "REJECT",
            Self::Escalate => "ESCALATE",
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(self.as_str())
    }
}
