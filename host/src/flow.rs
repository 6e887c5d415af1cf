//! One conversation or job.

use serde_json::Value;

use crate::codec::Args;
use crate::protocol::{
    Approval, Code, Decision, FailureCode, Flaw, FlowRef, Handshake, Intent, ListUndo, Millis, OfferTools, Outcome,
    Ruling, Screen, Screened, Settle, Settled, Stage, Status, Submit, UndoStep, Verdict,
};
use crate::{Error, Gate};

/// A tool call in a flow.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// Names the call within its tenant, agent and flow. The same id is the same call.
    pub id: &'a str,
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments.
    pub args: Args<'a>,
    /// The model's confidence, from 0 to 1.
    pub confidence: Option<f64>,
    /// Names the model's turn. Calls of one turn are not retries of each other, and turns that have
    /// only rejections count toward `REASONING_EXHAUSTION`.
    pub turn: Option<&'a str>,
    /// When its time to live started; by default now.
    pub proposed_at: Option<Millis>,
    /// Whether the decision should carry a trace.
    pub trace: bool,
}

impl<'a> Call<'a> {
    /// A call with nothing else said of it.
    pub fn new(id: &'a str, tool: &'a str, args: impl Into<Args<'a>>) -> Self {
        Self { id, tool, args: args.into(), confidence: None, turn: None, proposed_at: None, trace: false }
    }
}

/// How a tool failed. `?` on any other error gives [`Unknown`](Self::Unknown), which is the safe reading.
#[derive(Clone, Debug, PartialEq)]
pub enum ToolError {
    /// It is certain that nothing happened. The call may run again, and its budget is given back.
    NotRun(String),
    /// It ran and failed. The same call again gets this failure.
    Failed(String),
    /// It may have taken effect. The call does not run again until an operator settles it.
    Unknown(String),
}

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::Unknown(error.to_string())
    }
}

/// What came of [`Flow::run`].
#[derive(Clone, Debug)]
pub struct Ran {
    /// The decision.
    pub decision: Decision,
    /// What the tool gave, now or earlier. It is set exactly on ACCEPT.
    pub result: Option<Result<Value, ToolError>>,
    /// Whether the result is that of an earlier run.
    pub replayed: bool,
    /// What a person has been asked, on ESCALATE.
    pub approval: Option<Approval>,
    /// Set if the tool ran and its outcome could not be stored. The call is then a dead letter.
    pub unsettled: Option<Error>,
}

/// What came of [`Flow::compensate`].
#[derive(Clone, Debug)]
pub struct Compensated {
    /// Each write that was reached, newest first, and its compensation if it has one.
    pub steps: Vec<(UndoStep, Option<Ran>)>,
    /// Whether every write has been undone.
    pub complete: bool,
}

/// One conversation or job, and who acts in it. Making one touches no store.
///
/// ```
/// use dimgate::{Call, Gate, Policy, store::MemoryStore};
/// use serde_json::json;
///
/// let policy = Policy::parse("{ agent: { agent_id: bot }, tools: { refund: { roles: [support] } } }")?;
/// let gate = Gate::builder().policy(&policy).store(MemoryStore::default()).open()?;
/// let flow = gate.flow("bot").role("support").dfid("ticket-7");
///
/// let (args, mut refunds) = (json!({ "amount": 20 }), 0);
/// for _ in 0..2 {
///     let ran = flow.run(&Call::new("call-1", "refund", &args), |_args, _intent| {
///         refunds += 1;
///         Ok(json!("done"))
///     })?;
///     assert_eq!(ran.result, Some(Ok(json!("done"))));
/// }
/// assert_eq!(refunds, 1);
/// # Ok::<(), dimgate::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Flow {
    pub(crate) gate: Gate,
    pub(crate) reference: FlowRef,
}

impl Flow {
    /// Adds a role of the caller.
    pub fn role(mut self, role: &str) -> Self {
        self.reference.caller.roles.push(role.into());
        self
    }

    /// The user: an id, or attributes among which `id` is one.
    pub fn user(mut self, user: impl Into<Value>) -> Self {
        self.reference.caller.user = Some(user.into().to_string());
        self
    }

    /// Whose records, budgets and journal these are.
    pub fn tenant(mut self, tenant: &str) -> Self {
        self.reference.caller.tenant = Some(tenant.into());
        self
    }

    /// The contract version that the agent was built for.
    pub fn version(mut self, version: &str) -> Self {
        self.reference.caller.version = Some(version.into());
        self
    }

    /// The flow's id.
    pub fn dfid(mut self, dfid: &str) -> Self {
        self.reference.dfid = dfid.into();
        self
    }

    /// The id of the flow whose limits this one shares.
    pub fn parent(mut self, dfid: &str) -> Self {
        self.reference.ancestors = Some(vec![dfid.into()]);
        self
    }

    /// A new flow of `agent` for the same caller, which shares this one's limits.
    pub fn child(&self, agent: &str) -> Self {
        let (mut child, FlowRef { caller, dfid, ancestors }) = (self.gate.flow(agent), self.reference.clone());
        child.reference.caller = crate::protocol::Caller { agent: agent.into(), version: None, ..caller };
        child.reference.ancestors = Some(ancestors.into_iter().flatten().chain([dfid]).collect());
        child
    }

    /// Its id and its caller.
    pub fn reference(&self) -> &FlowRef {
        &self.reference
    }

    /// Whether the agent is known, not suspended, and built for a version that its contract offers.
    pub fn handshake(&self) -> Result<Decision, Error> {
        self.gate.driver.ask(Handshake { caller: self.reference.caller.clone() }).or_else(Error::into_decision)
    }

    /// The tools that this caller may call, so that a model is offered no others. Rules can still refuse a call.
    pub fn tools(&self) -> Result<Vec<String>, Error> {
        self.gate.driver.ask(OfferTools { caller: self.reference.caller.clone() })
    }

    /// Screens what the user has said, and gives the model new tries. Use `redacted` in its place if that is set.
    pub fn input(&self, text: &str) -> Result<Screened, Error> {
        self.screen(Stage::Input, text)
    }

    /// Holds a text to the screens of a stage. One that a model judges can err either way.
    pub fn screen(&self, stage: Stage, text: &str) -> Result<Screened, Error> {
        let request = Screen { flow: self.reference.clone(), stage, text: text.into() };
        self.gate.driver.ask(request).or_else(|error| error.into_decision().map(Screened::from))
    }

    /// Decides a call and, on ACCEPT, runs `tool` with the arguments that were checked, unless the call has
    /// run before. A store that fails is a REJECT; the error is for a call that is malformed.
    pub fn run(
        &self,
        call: &Call,
        tool: impl FnOnce(Value, &Intent) -> Result<Value, ToolError>,
    ) -> Result<Ran, Error> {
        self.dispatch(self.command(call), tool)
    }

    /// The first half of [`run`](Self::run). With an intent in the ruling, run the tool with the ruling's
    /// `args` if it has any, and then [`settle`](Self::settle).
    pub fn submit(&self, call: &Call) -> Result<Ruling, Error> {
        self.decide(self.command(call))
    }

    /// Decides a submitted call again, once, just before it is run after a wait. A refusal gives the claim up.
    pub fn confirm(&self, call: &Call) -> Result<Decision, Error> {
        Ok(self.decide(Submit { confirm: Some(true), turn: None, ..self.command(call) })?.decision)
    }

    /// The second half of [`run`](Self::run).
    pub fn settle(&self, call: &Call, intent: &Intent, result: &Result<Value, ToolError>) -> Result<Settled, Error> {
        self.report(call.id.into(), call.args.to_text(), intent, result)
    }

    /// Undoes the flow's completed writes, newest first, each through the gate and at most once. It stops
    /// at a compensation that does not succeed; calling it again goes on from there.
    pub fn compensate(
        &self,
        mut tool: impl FnMut(&str, Value, &Intent) -> Result<Value, ToolError>,
    ) -> Result<Compensated, Error> {
        let writes: Vec<_> =
            self.gate.driver.pages(ListUndo { flow: self.reference.clone() }).collect::<Result<_, _>>()?;
        let mut outcome = Compensated { steps: Vec::new(), complete: true };
        for step in writes.into_iter().rev() {
            let undo = step.undo.as_ref().map(|(name, args)| {
                let mut submit = Submit {
                    undoes: Some(step.id.clone()),
                    ..self.command(&Call::new(&format!("undo:{}", step.id), name, args))
                };
                submit.flow.caller.agent.clone_from(&step.agent);
                self.dispatch(submit, |args, intent| tool(name, args, intent))
            });
            let ran = undo.transpose()?;
            let (undone, tried) = (
                ran.as_ref().is_some_and(|ran| matches!(ran.result, Some(Ok(_)))),
                ran.is_some() || step.error.is_some(),
            );
            outcome.complete &= undone;
            outcome.steps.push((step, ran));
            if tried && !undone {
                break;
            }
        }
        Ok(outcome)
    }

    fn command(&self, call: &Call) -> Submit {
        Submit {
            flow: self.reference.clone(),
            call_id: call.id.into(),
            tool: call.tool.into(),
            args: call.args.to_text(),
            confidence: call.confidence,
            proposed_at: Some(call.proposed_at.unwrap_or_else(|| self.gate.now())),
            turn: call.turn.map(Into::into),
            wave: Some(self.gate.driver.wave()),
            trace: call.trace.then_some(true),
            ..Submit::default()
        }
    }

    fn decide(&self, submit: Submit) -> Result<Ruling, Error> {
        let (flow, call_id, tool) = (submit.flow.clone(), submit.call_id.clone(), submit.tool.clone());
        self.gate.driver.ask(submit).or_else(|error| {
            if error.code() == FailureCode::KernelFault {
                // Without the arguments that broke the kernel, the rejection can still be journalled.
                let flaw = Some(Flaw { code: Code::KernelFault, message: error.to_string() });
                _ = self.gate.driver.ask(Submit { flow, call_id, tool, flaw, ..Submit::default() });
            }
            error.into_decision().map(Ruling::from)
        })
    }

    fn dispatch(
        &self,
        submit: Submit,
        tool: impl FnOnce(Value, &Intent) -> Result<Value, ToolError>,
    ) -> Result<Ran, Error> {
        let (flow, call_id, sent) =
            (self.gate.flow_from(submit.flow.clone()), submit.call_id.clone(), submit.args.clone());
        let Ruling { decision, intent, args, replay, approval, .. } = self.decide(submit)?;
        let mut ran =
            Ran { decision, replayed: replay.is_some(), result: replay.map(stored_result), approval, unsettled: None };
        if let (Some(intent), Verdict::Accept) = (intent, ran.decision.verdict) {
            let args = args.unwrap_or(sent);
            let run =
                || tool(serde_json::from_str(&args).map_err(|error| ToolError::NotRun(error.to_string()))?, &intent);
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
            let panicked = Err(ToolError::Unknown("the tool panicked".into()));
            ran.unsettled = flow.report(call_id, args, &intent, result.as_ref().unwrap_or(&panicked)).err();
            ran.result = Some(result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        Ok(ran)
    }

    fn report(
        &self,
        call_id: String,
        args: String,
        intent: &Intent,
        result: &Result<Value, ToolError>,
    ) -> Result<Settled, Error> {
        let failure = |status, error: &String| Outcome { error: Some(error.clone()), ..Outcome::new(status) };
        let outcome = match result {
            Ok(value) => Outcome { result: Some(value.to_string()), ..Outcome::new(Status::Succeeded) },
            Err(ToolError::NotRun(error)) => failure(Status::NotRun, error),
            Err(ToolError::Failed(error)) => failure(Status::Failed, error),
            Err(ToolError::Unknown(error)) => failure(Status::Unknown, error),
        };
        let args = self.gate.driver.policy.as_ref().is_none_or(|policy| policy.info().has_secrets).then_some(args);
        self.gate.driver.ask(Settle {
            flow: self.reference.clone(),
            call_id,
            attempt: Some(intent.attempt),
            outcome,
            args,
        })
    }
}

/// A result that was pruned, or too large to keep, is null.
fn stored_result(Outcome { status, result, error, .. }: Outcome) -> Result<Value, ToolError> {
    match status {
        Status::Succeeded => Ok(result.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()),
        _ => Err(ToolError::Failed(error.unwrap_or_else(|| "the call failed".into()))),
    }
}
