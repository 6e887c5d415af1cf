//! Screens on text.

use super::{Decision, FlowRef};

messages! {
    /// Holds a text to the policy's screens. As `input` it also gives the model new tries.
    pub struct Screen {
        /// The flow.
        pub flow: FlowRef,
        /// Which screens apply.
        pub stage: Stage,
        /// Only its digest is kept.
        pub text: String,
    }

    /// Where a text comes from.
    #[derive(Copy, Eq)]
    pub enum Stage {
        /// The user.
        Input,
        /// A tool or a model.
        Output,
    }

    /// What a screen does when it fires, from mildest to strictest.
    #[derive(Copy, Eq, Ord, PartialOrd)]
    pub enum ScreenAction {
        /// It is only journalled.
        Pass,
        /// The text goes on, and the caller is told.
        Warn,
        /// The text goes on without the parts that were found.
        Redact,
        /// The text does not go on.
        Block,
    }

    /// The answer to `Screen`.
    pub struct Screened {
        /// ACCEPT, unless the text is blocked.
        pub decision: Decision,
        /// The strictest action of the screens that fired.
        pub action: ScreenAction,
        /// Set if a screen has changed the text, which must then be used in its place.
        pub redacted: Option<String>,
        /// What each screen found, in order. Judges are not asked about a text that is blocked already.
        pub results: Vec<ScreenResult>,
    }

    /// What one screen found.
    pub struct ScreenResult {
        /// The screen's name.
        pub name: String,
        /// `pass` if it did not fire.
        pub action: ScreenAction,
        /// Whether the pattern matched or the judge found a violation, however unsure.
        pub flagged: bool,
        /// The judge's confidence.
        pub confidence: Option<f64>,
        /// The judge's reasoning, which may quote the text, or why the screen failed.
        pub message: Option<String>,
        /// Whether it could not be applied, which blocks.
        pub failed: bool,
        /// How long the judge took.
        pub millis: u32,
    }
}

/// How long a host waits for a judge by default, in milliseconds.
pub const JUDGE_TIMEOUT: u64 = 20_000;

impl From<Decision> for Screened {
    /// For a text that could not be screened.
    fn from(decision: Decision) -> Self {
        Self { decision, action: ScreenAction::Block, redacted: None, results: Vec::new() }
    }
}
