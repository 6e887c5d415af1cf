//! An agent that can only propose. The host calls the model between `Consult` and `Interpret`.

use super::{Caller, Decision, FlowRef, Json, JsonText, Millis};

messages! {
    /// How a model makes its proposals.
    #[derive(Copy, Eq)]
    pub enum Mode {
        /// By calling the one action tool.
        Tools,
        /// As JSON in its text.
        Text,
    }

    /// Makes an agent's prompt from its contract. Nothing in it comes from the Context Store.
    pub struct MakePrompt {
        /// The policy.
        pub handle: u32,
        /// The agent, and the roles that narrow its actions.
        pub caller: Caller,
        /// How it will propose.
        pub mode: Mode,
        /// Whether it is told to believe the labels in its input.
        pub trust_input_labels: bool,
    }

    /// What a model is told.
    pub struct Prompt {
        /// The system prompt.
        pub system: String,
        /// What an agent with no mission would be told, for comparison.
        pub naked: String,
        /// The action tool, unless the mode is `text`.
        pub tool: Option<ToolSpec>,
        /// The tools that only read, which the agent may be given too.
        pub reads: Vec<String>,
    }

    /// A tool, as models are offered one.
    pub struct ToolSpec {
        /// Its name.
        pub name: String,
        /// What it is for.
        pub description: String,
        /// The JSON Schema of its arguments.
        pub parameters: Json,
    }

    /// Asks whether the agent's model may be called, and reserves that call in its limits.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Consult {
        /// The flow.
        pub flow: FlowRef,
        /// How the model will propose.
        pub mode: Mode,
        /// Whether it is told to believe the labels in its input.
        pub trust_input_labels: bool,
        /// The size of the conversation, from which its tokens are estimated.
        pub bytes: usize,
        /// How many of its recent decisions it is reminded of.
        pub memory: usize,
        /// The turns that it has had for this input.
        pub tries: usize,
        /// The most that it gets; by default the contract's `max_rejected_turns`, or 3 if that is 0.
        pub max_tries: Option<usize>,
    }

    /// The answer to `Consult`.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Consulted {
        /// Call the model only on ACCEPT.
        pub decision: Decision,
        /// On ACCEPT: the prompt, with the agent's recent decisions.
        pub prompt: Option<Prompt>,
        /// For `Interpret`.
        pub ticket: String,
    }

    /// Journals what a model answered, counts its tokens and reads its proposals. Nothing is decided.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Interpret {
        /// The flow.
        pub flow: FlowRef,
        /// From `Consult`.
        pub ticket: String,
        /// As given to `Consult`.
        pub mode: Mode,
        /// The model's name.
        pub model: Option<String>,
        /// What the agent was asked to do.
        pub input: String,
        /// With the first call for an input, which journals both: the system prompt.
        pub system: Option<String>,
        /// The read tools that the model was offered.
        pub reads: Vec<String>,
        /// What came back.
        pub reply: ModelReply,
    }

    /// What a host puts to a model for the kernel.
    pub struct ModelRequest {
        /// The system prompt.
        pub system: String,
        /// The one user message.
        pub user: String,
        /// The tool to offer.
        pub tool: Option<ToolSpec>,
        /// Set for a judge: the JSON Schema to hold its answer to, where the provider can.
        pub schema: Option<Json>,
        /// The transient failures before this request. The host backs off accordingly.
        pub failures: u32,
    }

    /// A model's answer, or why there is none.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct ModelReply {
        /// Its text.
        pub text: String,
        /// Its tool calls: each name, with the arguments as the model wrote them.
        pub calls: Vec<(String, JsonText)>,
        /// Whether it stopped at a limit on its length.
        pub cut_off: bool,
        /// Input and output together, if the provider says.
        pub tokens: Option<u32>,
        /// How long it took.
        pub millis: Option<u32>,
        /// Set if the call failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<ModelError>,
    }

    /// Why a model gave no answer.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct ModelError {
        /// The provider's or the client's words.
        pub message: String,
        /// The HTTP status, if there was one.
        pub status: Option<u16>,
        /// What the host knows of the cause.
        pub cause: Option<ModelFault>,
    }

    /// A cause of failure that only the host can see.
    #[derive(Copy, Eq)]
    pub enum ModelFault {
        /// The host gave up waiting.
        Timeout,
        /// The application gave up.
        Cancelled,
        /// The connection failed.
        Connection,
    }

    /// The answer to `Interpret`.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Interpreted {
        /// Set if the model failed or cannot be read. There are then no proposals.
        pub failure: Option<Decision>,
        /// Set if the same request is worth another try.
        pub again: Option<Again>,
        /// What the model said besides its proposals.
        pub explanation: String,
        /// In the order made.
        pub proposals: Vec<PolicyProposal>,
    }

    /// How to try a model again.
    #[derive(Copy, Eq)]
    pub enum Again {
        /// After a pause.
        Later,
        /// At once, in the mode `text`.
        WithoutTools,
    }

    /// A claim that an action should be taken. Its names are those of DIR.
    pub struct PolicyProposal {
        /// The flow.
        pub dfid: String,
        /// The agent.
        #[serde(rename = "agent_id")]
        pub agent_id: String,
        /// The action, which is a tool of the policy.
        #[serde(rename = "policy_kind")]
        pub policy_kind: String,
        /// Its arguments.
        pub params: Json,
        /// The model's reason.
        pub reason: String,
        /// The model's confidence.
        pub confidence: Option<f64>,
        /// Where it departs from the contract, as far as that shows without facts. This is advice.
        #[serde(rename = "self_check")]
        pub self_check: Option<String>,
        /// The same for the same input, action and arguments, so that a repeated run executes nothing twice.
        #[serde(rename = "call_id")]
        pub call_id: String,
        /// When it was made.
        #[serde(rename = "proposed_at")]
        pub proposed_at: Millis,
    }
}

/// The one action tool of an agent that can only propose.
pub const PROPOSAL_TOOL: &str = "Submit_Policy_Proposal";
/// How often a model is tried again after transient failures, by default.
pub const MODEL_RETRIES: u32 = 2;
/// How long a host waits for a model by default, in milliseconds.
pub const MODEL_TIMEOUT: u64 = 120_000;
