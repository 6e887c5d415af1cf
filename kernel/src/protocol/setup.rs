//! Commands that need no store.

use super::{Caller, Decision, Diff, Difference, Json, JsonText, MakePrompt, Millis, Prompt, Scenario, Settings};
use super::{Permission, ResolvePermission};

commands! {
    /// A command that the kernel answers at once.
    Setup -> SetupAnswer {
        Load -> PolicyInfo,
        Unload -> (),
        Trace -> Decision,
        CompareTools -> ToolReport,
        ReadScenarios -> Vec<Scenario>,
        Review -> Reviewed,
        Outline -> Vec<ToolInfo>,
        ListTools -> Vec<String>,
        MakePrompt -> Prompt,
        Diff -> Vec<Difference>,
        ResolvePermission -> Permission,
    }
}

messages! {
    /// Compiles a policy. The host picks the handle, so that it can load the same again after a trap.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Load {
        /// A small number that is not in use.
        pub handle: u32,
        /// YAML or JSON.
        pub source: String,
        /// More collections for the Context Store, as YAML or JSON.
        pub context: Option<String>,
        /// Collections that the application looks up, besides those under `live_facts`.
        pub live_facts: Vec<String>,
    }

    /// Frees the policy and the gate's cache under a handle.
    pub struct Unload {
        /// As given to `Load` or `Batch`.
        pub handle: u32,
    }

    /// A stateless check whose decision carries a trace.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Trace {
        /// The policy.
        pub handle: u32,
        /// Who proposes.
        pub caller: Caller,
        /// The tool's name.
        pub tool: String,
        /// Its arguments.
        pub args: JsonText,
        /// The model's confidence, from 0 to 1.
        pub confidence: Option<f64>,
        /// The time.
        pub now: Millis,
    }

    /// Holds a policy against the tools that an application gives an agent.
    pub struct CompareTools {
        /// The policy.
        pub handle: u32,
        /// Its text, for lines and columns.
        pub source: String,
        /// The agent.
        pub agent: String,
        /// Each tool's name, and the JSON Schema of the arguments that its body gets, if known.
        pub tools: Vec<(String, Option<JsonText>)>,
    }

    /// Where a policy and an application's tools differ.
    pub struct ToolReport {
        /// Rules that read what a tool's schema lacks.
        pub problems: Vec<Problem>,
        /// Tools that the agent can never call.
        pub only_in_code: Vec<String>,
        /// Tools that the policy grants and the application lacks.
        pub only_in_policy: Vec<String>,
        /// Whether any of the tools has limits per flow, sources or history rules.
        pub needs_flow_id: bool,
    }

    /// Reads a file of scenarios for a policy.
    pub struct ReadScenarios {
        /// The policy.
        pub handle: u32,
        /// YAML or JSON.
        pub source: String,
    }

    /// Lists the tools that are granted to a caller and its agent.
    pub struct ListTools {
        /// The policy.
        pub handle: u32,
        /// Who would propose.
        pub caller: Caller,
    }

    /// Describes a policy's tools.
    pub struct Outline {
        /// The policy.
        pub handle: u32,
    }

    /// A tool as the policy declares it.
    pub struct ToolInfo {
        /// Its name.
        pub name: String,
        /// `read`, `write` or `destructive`.
        pub effect: String,
        /// The roles of which a caller needs one, if it declares any.
        pub roles: Option<Vec<String>>,
        /// The JSON Schema of its arguments, or null.
        pub args: Json,
    }

    /// The result of `Review`.
    pub struct Reviewed {
        /// Every rule and limit that can both pass and fail.
        pub rules: Vec<RuleInfo>,
        /// What is no mistake, and is probably not meant.
        pub notices: Vec<Problem>,
    }

    /// Looks a policy over.
    pub struct Review {
        /// The policy.
        pub handle: u32,
        /// Its text, for lines.
        pub source: String,
    }

    /// A rule or a limit.
    pub struct RuleInfo {
        /// As in a trace.
        pub path: String,
        /// Its text or name.
        pub check: String,
        /// Counted from 1.
        pub line: Option<usize>,
    }

    /// A compiled policy.
    pub struct PolicyInfo {
        /// Names everything in it that decides. Comments, layout, scenarios and settings are left out.
        pub digest: String,
        /// The agents' ids.
        pub agents: Vec<String>,
        /// The tools' names.
        pub tools: Vec<String>,
        /// Strings that a check can send by position.
        pub names: Vec<String>,
        /// For each tool, the arguments whose text nothing reads: the name's position, and a length in UTF-16
        /// units. A request of up to 128 KiB may hold a string of 1 up to that length as `Tag::UNREAD`.
        pub unread: Vec<Vec<(usize, usize)>>,
        /// If not, a check can spare the clock.
        pub reads_time: bool,
        /// Whether anything reads the user's words.
        pub reads_input: bool,
        /// Whether a gate needs a key for secret arguments.
        pub has_secrets: bool,
        /// The collections that the application must look up.
        pub live_facts: Vec<String>,
        /// The scenarios in the file.
        pub scenarios: Vec<Scenario>,
        /// How `dimgate run` runs them.
        pub settings: Settings,
    }

    /// A mistake in a file.
    #[derive(Default)]
    pub struct Problem {
        /// What is wrong.
        pub message: String,
        /// What to do about it.
        pub help: Option<String>,
        /// The way to the value, such as `tools.refund.rules[0]`.
        pub path: Option<String>,
        /// Counted from 1.
        pub line: Option<usize>,
        /// Counted from 1, in characters.
        pub column: Option<usize>,
    }

    /// A command has failed. A proposal that is refused has not: it gets a decision.
    pub struct Failure {
        /// What kind of failure.
        pub code: FailureCode,
        /// One line that names the cause.
        pub message: String,
        /// The mistakes in a file.
        pub problems: Vec<Problem>,
    }

    /// The kinds of failure.
    #[derive(Copy, Eq)]
    pub enum FailureCode {
        /// A policy or a file of scenarios has mistakes.
        #[serde(rename = "INVALID_POLICY")]
        InvalidPolicy,
        /// The context given beside a policy has mistakes.
        #[serde(rename = "INVALID_CONTEXT")]
        InvalidContext,
        /// The command is malformed.
        #[serde(rename = "BAD_REQUEST")]
        BadRequest,
        /// There is no such approval, call, agent or seal.
        #[serde(rename = "NOT_FOUND")]
        NotFound,
        /// This person may not give this answer.
        #[serde(rename = "FORBIDDEN")]
        Forbidden,
        /// The approval or the call is past the state that the command needs.
        #[serde(rename = "TOO_LATE")]
        TooLate,
        /// The store stayed locked for too long.
        #[serde(rename = "STORE_BUSY")]
        StoreBusy,
        /// The store is down, full or damaged.
        #[serde(rename = "STORE_UNAVAILABLE")]
        StoreUnavailable,
        /// The kernel trapped.
        #[serde(rename = "KERNEL_FAULT")]
        KernelFault,
    }
}

impl Problem {
    /// A mistake with no place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

impl Failure {
    /// A failure with no problems.
    pub fn new(code: FailureCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), problems: Vec::new() }
    }
}
