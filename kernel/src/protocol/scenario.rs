//! Scenarios: examples beside a policy that say what it should decide.

use super::{Caller, Choice, Code, Decision, Json, Millis, Mode, Verdict};

messages! {
    /// The parts of a policy file that only `dimgate run` reads.
    #[derive(Default)]
    pub struct Settings {
        /// `database.db_path`, relative to the file.
        pub store: Option<String>,
        /// `simulation.run_id`.
        pub run_id: Option<String>,
        /// Whether `llm_defaults.provider` is `mock`.
        pub mock: bool,
        /// `llm_defaults.model`.
        pub model: Option<String>,
        /// `llm_defaults.base_url`.
        pub base_url: Option<String>,
        /// `llm_defaults.temperature`.
        pub temperature: Option<f64>,
        /// `llm_defaults.timeout`, in seconds.
        pub timeout: Option<f64>,
    }

    /// One example.
    pub struct Scenario {
        /// Its name.
        pub label: String,
        /// Free text.
        pub notes: Option<String>,
        /// Who proposes.
        pub caller: Caller,
        /// The time at its start, if it fixes one.
        pub now: Option<Millis>,
        /// Records that stand in for live and stored facts: `{collection: {key: record}}`.
        pub facts: Json,
        /// What the user has said.
        pub input: Option<String>,
        /// What an agent is shown. It is set if an agent, and not `steps`, makes the proposal.
        pub task: Option<Task>,
        /// Calls that are written out.
        pub steps: Vec<ScenarioStep>,
        /// The verdict of the last call.
        pub expected: Verdict,
        /// Its code, if the scenario names one.
        pub code: Option<Code>,
    }

    /// All that an agent sees of a scenario.
    pub struct Task {
        /// The input.
        pub idle_resources: Json,
        /// Whether it is told to believe the input's labels.
        pub trust_input_labels: bool,
        /// Whether to show its prompt with and without the mission.
        pub show_mission_demo: bool,
    }

    /// A call in a scenario.
    #[derive(Default)]
    pub struct ScenarioStep {
        /// The tool.
        pub tool: String,
        /// Its arguments.
        pub args: Json,
        /// What it returns if it is accepted.
        pub result: Json,
        /// The model's confidence.
        pub confidence: Option<f64>,
        /// The time that passes before it.
        pub after: Option<Millis>,
        /// What a person answers if it escalates.
        pub approval: Option<Choice>,
        /// The time that passes before the answer.
        pub approval_after: Option<Millis>,
        /// Its verdict, if the step names one.
        pub expected: Option<Verdict>,
    }

    /// Runs a scenario apart from all real flows and budgets. No tool runs; everything is journalled.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Simulate {
        /// Running a scenario again under this id and the same policy gives the stored answer.
        pub simulation_id: String,
        /// What to run.
        pub scenario: Scenario,
        /// The name of the gate's model, to which a task is then put. Without it, the mock agent answers.
        pub model: Option<String>,
    }

    /// Journals `SIMULATION_START` or `SIMULATION_END`.
    pub struct MarkRun {
        /// The run.
        pub simulation_id: String,
        /// Which of the two.
        pub ended: bool,
        /// What the report should say of the run.
        pub about: Json,
    }

    /// A scenario's turn with a real model.
    pub struct Exchange {
        /// The model's name.
        pub model: String,
        /// How it proposed.
        pub mode: Mode,
        /// What it said besides.
        pub explanation: String,
        /// Set if it made no proposal. The scenario has then not passed.
        pub failure: Option<Decision>,
    }

    /// What happened in a scenario.
    pub struct Simulated {
        /// The flow in the journal.
        pub dfid: String,
        /// Set if a real model was asked.
        pub exchange: Option<Exchange>,
        /// Each call that was made.
        pub calls: Vec<SimulatedCall>,
        /// Whether every verdict and code was the expected one.
        pub passed: bool,
        /// Whether this is the stored answer of an earlier run.
        pub replayed: bool,
    }

    /// One call in a scenario.
    pub struct SimulatedCall {
        /// The tool.
        pub tool: String,
        /// Its arguments, without secrets.
        pub args: Json,
        /// The confidence that it came with.
        pub confidence: Option<f64>,
        /// The agent's own reason, if an agent proposed it.
        pub rationale: Option<String>,
        /// Where a model's proposal departs from its contract.
        pub self_check: Option<String>,
        /// The decision, with its trace.
        pub decision: Decision,
        /// The decision that came before the step's `approval`, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "typescript", ts(optional))]
        pub asked: Option<Decision>,
        /// When it was decided.
        pub at: Millis,
        /// Whether an untrusted tool has run in the flow by now.
        pub tainted: bool,
    }
}
