//! The commands of a flow.

use super::{Caller, Code, Decision, Json, JsonText, Millis};

messages! {
    /// One conversation or job, and who acts in it.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct FlowRef {
        /// Who proposes.
        pub caller: Caller,
        /// The flow's id within its tenant.
        pub dfid: String,
        /// The flows that it descends from, its parent last.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub ancestors: Option<Vec<String>>,
    }

    /// Keeps the gate's policy in the store, so that the journal can be decided again.
    pub struct Open {}

    /// Asks whether an agent is known, not suspended, and built for a version that its contract offers.
    pub struct Handshake {
        /// The agent and its version.
        pub caller: Caller,
    }

    /// Lists the tools that are granted to a caller and its agent, so that a model is offered no others.
    pub struct OfferTools {
        /// Who would propose.
        pub caller: Caller,
    }

    /// Makes a message of the user's a source, unscreened. Sending it again changes nothing.
    pub struct Hear {
        /// The flow.
        pub flow: FlowRef,
        /// Names the message.
        pub id: String,
        /// Only digests of its words are kept.
        pub text: String,
    }

    /// Decides a call. ACCEPT with an intent obliges the host to run it and to settle it.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Submit {
        /// The flow.
        pub flow: FlowRef,
        /// Names the call within its tenant, agent and flow.
        pub call_id: String,
        /// The tool's name.
        pub tool: String,
        /// The arguments that the tool would get.
        pub args: JsonText,
        /// The model's own arguments, if the host has parsed them into `args`. They identify the call,
        /// since a parser's defaults can differ each time.
        pub proposed: Option<JsonText>,
        /// The tool's own JSON Schema. It checks `args` and fills in their defaults, before the policy's does.
        pub schema: Option<JsonText>,
        /// Set if the host already knows that the call cannot run. It is journalled all the same.
        pub flaw: Option<Flaw>,
        /// The model's confidence, from 0 to 1.
        pub confidence: Option<f64>,
        /// When the time to live started.
        pub proposed_at: Option<Millis>,
        /// Names the model turn. Only calls that have one count toward exhaustion.
        pub turn: Option<String>,
        /// Names the user's last message. A new one gives the model new tries.
        pub input: Option<String>,
        /// Equal for calls that were proposed before any of them could start, and so are not retries of
        /// each other. A turn serves as one.
        pub wave: Option<String>,
        /// Enters a suspended claim again, if it is the token that suspended it.
        pub resume: Option<String>,
        /// Decides an open claim again, once, just before it is run after a wait. A refusal gives the claim up.
        pub confirm: Option<bool>,
        /// The id of the call that this one compensates.
        pub undoes: Option<String>,
        /// Set if the host has made the dfid up. A tool that needs a lasting one is then an error.
        pub threadless: Option<bool>,
        /// Whether the agent's model should be reminded of this decision later.
        pub remember: Option<bool>,
        /// Whether the decision should carry a trace.
        pub trace: Option<bool>,
    }

    /// Why a host refuses a call by itself.
    pub struct Flaw {
        /// `INVALID_ARGS`, `TOO_LARGE`, `NOT_PERMITTED` or `KERNEL_FAULT`.
        pub code: Code,
        /// The model is told this too.
        pub message: String,
    }

    /// A decision, and what follows from it.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Ruling {
        /// The decision.
        pub decision: Decision,
        /// Set if the tool must run now.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub intent: Option<Intent>,
        /// Set if the tool must get other arguments than were sent: with defaults, or as approved.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub args: Option<JsonText>,
        /// Set if the call has run before.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub replay: Option<Outcome>,
        /// Set if the call waits for a person.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub approval: Option<super::Approval>,
        /// Whether the model has used up its tries, unless another call of this turn goes through.
        pub exhausted: bool,
    }

    /// The claim to run one call.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Intent {
        /// Names the call to operators.
        pub id: String,
        /// For the tool to pass on to systems that drop repeats. Every attempt has the same.
        pub idempotency_key: String,
        /// Counted from 1.
        pub attempt: u32,
        /// Set if the policy has screens on output, to which the result should be held.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub screened: Option<bool>,
        /// When the tool's `ttl` ends.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub expires_at: Option<Millis>,
    }

    /// Reports what became of a claim.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Settle {
        /// The flow.
        pub flow: FlowRef,
        /// The call.
        pub call_id: String,
        /// The intent's attempt. It may be left out for the first.
        pub attempt: Option<u32>,
        /// What happened.
        pub outcome: Outcome,
        /// The arguments, if the policy has secrets: without them the outcome cannot be scrubbed, and its
        /// result and error are not kept.
        pub args: Option<JsonText>,
    }

    /// What became of a call.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Outcome {
        /// How it ended.
        pub status: Status,
        /// What it returned, as rules read it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub result: Option<JsonText>,
        /// What a host needs besides, to give the same reply again. It is kept for writes only.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub reply: Option<JsonText>,
        /// What went wrong.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
        /// With `suspended`: the token that may enter the claim again.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub resume: Option<String>,
    }

    /// How a call ended.
    #[derive(Copy, Eq)]
    pub enum Status {
        /// It did its work.
        Succeeded,
        /// It ran, and said that it failed.
        Failed,
        /// It is certain that nothing happened, so its share of each limit is given back.
        NotRun,
        /// Nobody knows whether it did its work.
        Unknown,
        /// It paused itself.
        Suspended,
    }

    /// The answer to `Settle`.
    pub struct Settled {
        /// The claim was no longer open, so the outcome was journalled and changed nothing.
        pub late: bool,
    }

    /// Lists the writes of a flow that succeeded, oldest first, and then those that may have.
    pub struct ListUndo {
        /// The flow.
        pub flow: FlowRef,
    }

    /// A write, and the call that undoes it.
    pub struct UndoStep {
        /// The write's id.
        pub id: String,
        /// Its agent.
        pub agent: String,
        /// Its tool.
        pub tool: String,
        /// Only one that has succeeded can be undone.
        pub status: Status,
        /// The compensating tool and its arguments.
        pub undo: Option<(String, Json)>,
        /// Set if the tool names a compensation that cannot be made.
        pub error: Option<String>,
    }
}

impl Outcome {
    /// An outcome with nothing but its status.
    pub fn new(status: Status) -> Self {
        Self { status, result: None, reply: None, error: None, resume: None }
    }
}

impl From<Decision> for Ruling {
    fn from(decision: Decision) -> Self {
        Self { decision, intent: None, args: None, replay: None, approval: None, exhausted: false }
    }
}
