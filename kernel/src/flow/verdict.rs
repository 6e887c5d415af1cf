//! Decides a call from its standing and from what a witness says. It reads no record and writes none.

use rust_decimal::Decimal;

use super::evidence::{Fingerprints, Past, Standing};
use super::refused::Refused;
use super::sources::{self, Doubt};
use super::witness::Witness;
use super::{limits, turns};
use crate::decide::{Judge, Passed};
use crate::digest;
use crate::expr::{Variable, free_names};
use crate::policy::{ApprovalTerms, Limit, Tool};
use crate::protocol::{Code, Decision, GATE_FAILED, Layer, Millis, Verdict};
use crate::records::{Worked, encode};
use crate::value::text::{Brief, Plain, Quoted, Wait};
use crate::value::{Value, time};

/// What is to be done about a call.
pub(crate) enum Action<'a> {
    Nothing,
    /// Give the stored outcome of the call itself, or of the holder of this business key.
    Replay(Option<String>),
    Run(Cleared<'a>),
    /// Run it under the claim that it already has.
    RunAgain,
    /// Note that its claim is being run now.
    Confirm,
    Ask(Grounds),
    /// A person has been asked, and has not answered.
    Wait,
}

/// Why a person is asked: digests of the rules and of the values without a source, and all of it in words.
pub(crate) struct Grounds {
    pub(super) digests: Vec<String>,
    pub(super) reasons: Vec<String>,
}

/// What a call that may run takes up.
pub(crate) struct Cleared<'a> {
    pub(super) business_key: Option<String>,
    /// It is the retry of another call, and takes over that one's claim and shares.
    pub(super) is_retry: bool,
    pub(super) shares: Vec<(&'a Limit<'a>, Vec<String>, Decimal)>,
}

pub(crate) struct Judged<'a> {
    pub(crate) decision: Decision,
    pub(crate) action: Action<'a>,
    /// The arguments with the policy's defaults, if it filled any in.
    pub(super) filled: Option<Value<'a>>,
}

/// `args` is null if the standing has a flaw.
pub(crate) fn decide<'a>(
    judge: &mut Judge<'_, 'a>,
    witness: &Witness<'_, 'a>,
    standing: &Standing,
    args: Value<'a>,
) -> Worked<Judged<'a>> {
    let mut case = Case { judge, witness, standing, filled: None };
    let outcome = case.run(args);
    let filled = case.filled;
    let (decision, action) = match witness.overruling()?.map_or(outcome, Err) {
        Ok(outcome) => outcome,
        Err(refusal) => (refusal.decision(judge), Action::Nothing),
    };
    Ok(Judged { decision, action, filled })
}

/// Names a ground in an approval, along with who may answer for it. A rule that changes or newly applies
/// asks again, and so do other terms.
fn ground_digest(ground: &str, terms: &ApprovalTerms) -> String {
    digest::short(&[ground, &encode(&(&terms.roles, terms.second_person))])
}

type Tried<'a, T> = Result<T, Refused<'a>>;

struct Case<'c, 'w, 'j, 'a> {
    judge: &'c mut Judge<'j, 'a>,
    witness: &'c Witness<'w, 'a>,
    standing: &'c Standing,
    filled: Option<Value<'a>>,
}

impl<'a> Case<'_, '_, '_, 'a> {
    fn run(&mut self, args: Value<'a>) -> Tried<'a, (Decision, Action<'a>)> {
        let past = self.standing.past.as_ref();
        // What has run is reported as run, whatever has been stopped since.
        if past != Some(&Past::Settled) {
            self.check_agent()?;
        }
        let (agent, tool) = self.judge.identify()?;
        if let Some(flaw) = &self.standing.flaw {
            let feedback = if flaw.code == Code::KernelFault {
                GATE_FAILED.into()
            } else {
                format!("The call is refused: {}.", flaw.message)
            };
            return self.judge.traced(
                Layer::Schema,
                "the call can be read",
                Err(Refused::stated(flaw.code, &flaw.message, feedback)),
            );
        }
        if past == Some(&Past::Settled) {
            return Ok(self.replay(None));
        }
        let resumes = self.check_past(tool, past);
        let resumes = if past.is_some() || tool.ttl.is_some() {
            self.judge.traced(Layer::Limits, "the call is new, or may go on", resumes)?
        } else {
            resumes?
        };

        let (args, filled) = self.judge.conform(tool, self.judge.eval.arena.alloc(args))?;
        self.filled = filled.then_some(*args);
        let passed = self.judge.apply_rules(agent, tool, args);
        if let Some(Past::Confirming { facts, .. }) = past {
            self.check_fresh(facts)?;
        }
        let mut passed = passed?;
        if resumes {
            // Its limits are reserved and its approval is spent, but a rule can still stop it.
            passed.escalations = &[];
            let action = if matches!(past, Some(Past::Confirming { .. })) { Action::Confirm } else { Action::RunAgain };
            return Ok((self.judge.passed(&passed), action));
        }

        let business_key = self.business_key(tool)?;
        let key_is_held = match business_key.as_ref().map(|key| self.witness.past_of_key(key).flatten()) {
            Some(Some(Past::Settled)) => return Ok(self.replay(business_key)),
            Some(past @ Some(_)) => self
                .check_past(tool, past.as_ref())
                .or_else(|refusal| self.judge.traced(Layer::Limits, "the business key is free", Err(refusal)))?,
            _ => false,
        };
        if self.standing.has_open_twin && !tool.idempotent && !self.standing.twins_may_retry {
            let reason = "a call with the same arguments in this flow has an unknown outcome";
            return self.judge.traced(
                Layer::Limits,
                "the call is no retry",
                Err(Refused::stated(Code::OutcomeUnknown, reason, MAY_HAVE_RUN)),
            );
        }
        let doubts = sources::check(self.judge, self.witness, tool, *args)?;
        self.check_breaker(tool)?;
        let is_retry = key_is_held || self.standing.has_open_twin;
        // Either attempt may be the one that takes effect, so the first one's shares cover only its own arguments.
        let is_covered = is_retry && !self.witness.retry_differs(business_key.as_deref(), *args);
        let unreserved = tool.limits.iter().filter(|_| !is_covered);
        let shares = unreserved.map(|limit| limits::check(self.judge, self.witness, limit)).collect::<Tried<_>>()?;
        self.check_approval(tool, passed, &doubts, Cleared { business_key, is_retry, shares })
    }

    fn replay(&mut self, business_key: Option<String>) -> (Decision, Action<'a>) {
        self.judge.step(Layer::Limits, Verdict::Accept, || ("the call has run before".into(), None));
        let reason = "the call has run before, so its stored outcome stands".into();
        (self.judge.decision(Code::Ok, reason, String::new()), Action::Replay(business_key))
    }

    fn check_agent(&mut self) -> Tried<'a, ()> {
        let Ok(agent) = self.judge.proposal.agent else { return Ok(()) };
        let refusal = if self.standing.suspended {
            super::agents::suspended(agent.id)
        } else if turns::is_exhausted(agent, self.standing.rejected_turns) {
            let reason = format!("{} model turns in a row had nothing but rejections", self.standing.rejected_turns);
            Refused::stated(
                Code::ReasoningExhaustion,
                reason,
                "Too many calls in a row were refused. Stop, and tell the user.",
            )
        } else {
            return Ok(());
        };
        self.judge.traced(Layer::Identity, "the agent may go on", Err(refusal))
    }

    /// Whether the call goes on under a claim that it already has.
    fn check_past(&self, tool: &Tool, past: Option<&Past>) -> Tried<'a, bool> {
        let now = self.judge.proposal.now;
        let expired = |what: &str| {
            Err(Refused::stated(
                Code::TtlExpired,
                format!("{what} has expired"),
                "The call waited too long. Propose it anew if it is still wanted.",
            ))
        };
        let outlives = |age: Millis, ttl: Option<Millis>| ttl.is_some_and(|ttl| age > ttl);
        match past {
            None if outlives(self.standing.age, tool.ttl) => expired("the proposal"),
            Some(Past::Conflict) => {
                let reason = "the call id or the business key was used before with another tool or other arguments";
                Err(Refused::stated(Code::KeyConflict, reason, "This was already requested with other arguments."))
            }
            Some(Past::Open { abandoned: true }) if tool.idempotent => Ok(true),
            Some(Past::Open { .. }) => Err(Refused::stated(
                Code::OutcomeUnknown,
                "the call is running, or its outcome is unknown",
                MAY_HAVE_RUN,
            )),
            Some(Past::Confirming { expires_at, .. }) if outlives(now, *expires_at) => expired("the claim"),
            Some(Past::Resumed | Past::Confirming { .. }) => Ok(true),
            Some(Past::Pending { expires_at }) if now >= *expires_at => expired("the request for approval"),
            Some(Past::Approved { age, .. }) if outlives(*age, tool.ttl.or(Some(tool.approval.expires))) => {
                expired("the approval")
            }
            Some(Past::Denied { by, message }) => {
                let feedback = message
                    .as_ref()
                    .map_or("A person refused this call.".into(), |said| format!("A person refused this call: {said}"));
                Err(Refused::stated(Code::ApprovalDenied, format!("{} rejected the call", Brief(by)), feedback))
            }
            Some(Past::Redirected) => Err(Refused::stated(
                Code::NotPermitted,
                "an edit cannot change the tool",
                "A person did not approve this call.",
            )),
            Some(Past::Stale) => {
                Err(Refused::stated(Code::StaleContext, "a fact changed after the approval was asked for", STALE))
            }
            None | Some(Past::Settled | Past::Pending { .. } | Past::Approved { .. }) => Ok(false),
        }
    }

    fn check_fresh(&mut self, earlier: &Fingerprints) -> Tried<'a, ()> {
        let stale = self.witness.changed_since(earlier).map(|(collection, _)| {
            Refused::stated(
                Code::StaleContext,
                format!("a record of {} has changed since the decision", Quoted(collection)),
                STALE,
            )
        });
        self.judge.traced(Layer::Approval, "the facts are as they were", stale.map_or(Ok(()), Err))
    }

    fn business_key(&mut self, tool: &'a Tool<'a>) -> Tried<'a, Option<String>> {
        let Some(formula) = &tool.key else { return Ok(None) };
        match self.judge.value_of(formula)? {
            Value::Null | Value::String("") => {
                Err(Refused::stated(Code::RuleError, "the business key is empty", "The arguments are incomplete."))
            }
            key => {
                // `17` and `"17"` find the same record, so they are the same key.
                let parts: Vec<_> = key.one_or_many().iter().map(|part| Plain(*part).to_string()).collect();
                Ok(Some(digest::short(&[tool.name, &encode(&parts)])))
            }
        }
    }

    fn check_breaker(&mut self, tool: &Tool) -> Tried<'a, ()> {
        let Some(breaker) = tool.breaker else { return Ok(()) };
        let open = self
            .witness
            .failures(tool.name)
            .filter(|(count, rested)| *count >= breaker.failures && *rested < breaker.cooldown);
        let refusal = open.map(|(count, rested)| {
            let reason = format!("`{}` has failed {count} times in a row", tool.name);
            let wait = Wait(breaker.cooldown.saturating_sub(rested));
            Refused::stated(Code::CircuitOpen, reason, format!("The tool keeps failing. Try again in {wait}."))
        });
        self.judge.traced(Layer::Limits, "the breaker is closed", refusal.map_or(Ok(()), Err))
    }

    fn check_approval(
        &mut self,
        tool: &Tool,
        passed: Passed<'a>,
        doubts: &[Doubt],
        cleared: Cleared<'a>,
    ) -> Tried<'a, (Decision, Action<'a>)> {
        // An approval is of one call, so the argument's name serves for its values, also for those of an edit.
        let grounds = doubts
            .iter()
            .map(|doubt| doubt.sourced.argument)
            .chain(passed.escalations.iter().map(|rule| rule.formula.source));
        let digests: Vec<_> = grounds.map(|ground| ground_digest(ground, &tool.approval)).collect();
        if let Some(Past::Approved { by, asked_at, rules, reasons, facts, .. }) = &self.standing.past
            && digests.iter().all(|digest| rules.contains(digest))
        {
            // First, so that facts which only a reason quotes are read and compared too.
            let current = self.reasons_at(*asked_at, &passed);
            self.check_fresh(facts)?;
            if reasons.as_ref().is_none_or(|shown| current.iter().all(|one| shown.contains(&digest::short(&[one])))) {
                self.judge.step(Layer::Approval, Verdict::Accept, || ("a person has approved".into(), None));
                let reason = format!("{} approved the call, and no rule forbids it", Brief(by));
                return Ok((self.judge.decision(Code::Ok, reason, String::new()), Action::Run(cleared)));
            }
        }
        if digests.is_empty() {
            return Ok((self.judge.passed(&passed), Action::Run(cleared)));
        }
        self.judge.step(Layer::Approval, Verdict::Escalate, || ("a person has approved".into(), None));
        let reasons = [sources::in_words(self.witness, tool, doubts), self.judge.reasons(passed.escalations)].concat();
        let decision = match doubts {
            [] => self.judge.passed(&passed),
            _ => self.judge.decision(Code::UntrustedSource, reasons.join("; "), UNVOUCHED.into()),
        };
        let is_pending = matches!(self.standing.past, Some(Past::Pending { .. }));
        Ok((decision, if is_pending { Action::Wait } else { Action::Ask(Grounds { digests, reasons }) }))
    }

    /// A reason that differs only by the passing of time is no new reason. `let` names keep their values, so
    /// a tool whose names read the time is held to its rules and facts alone.
    fn reasons_at(&mut self, asked_at: Millis, passed: &Passed<'a>) -> Vec<String> {
        let set_time = |judge: &mut Judge<'_, 'a>, now| {
            judge.eval.assign(Variable::Now as usize, judge.eval.arena.alloc(time::from_millis(now)))
        };
        set_time(self.judge, asked_at);
        let mut reasons = self.judge.reasons(passed.escalations);
        set_time(self.judge, self.judge.proposal.now);
        let reads_time = |source| free_names(source).contains(&Variable::Now.name());
        if self.judge.proposal.tool.is_ok_and(|tool| tool.bindings.iter().any(|name| reads_time(name.formula.source))) {
            reasons.clear();
        }
        reasons
    }
}

const MAY_HAVE_RUN: &str =
    "An earlier try of this call may have taken effect. Do not repeat it; an operator will check.";
const STALE: &str = "The facts have changed since this was decided. Look again before you propose it anew.";
const UNVOUCHED: &str =
    "A value in the call comes from no trusted source, so a person has been asked. Do not send it again.";
