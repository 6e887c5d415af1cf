//! The model of at-most-once, and of how it meets approvals and limits. It has no store and no cache.

use std::collections::BTreeMap;

use dimgate_kernel::protocol::{Code, FailureCode, Finding, Millis, Status};

use crate::action::{Action, Answer, Args, Call, Effect, Name};
use crate::approvals::{Approval, reasons};
use crate::limits::Totals;
use crate::terms::{MOST, Terms, Tool};
use crate::twins::Twins;

pub(crate) struct Model<'t> {
    terms: &'t Terms,
    totals: Totals,
    twins: Twins,
    calls: BTreeMap<Name, Stage>,
    pub(crate) approvals: Vec<Approval>,
    pub(crate) intents: Vec<Intent>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Asked { approval: usize, attempts: u32 },
    Started { intent: usize },
}

/// One attempt to run a call.
#[derive(Clone, Copy)]
pub(crate) struct Intent {
    pub(crate) call: Call,
    /// What the tool got.
    args: Args,
    attempt: u32,
    /// The attempt that this one retries, through any others, or else itself. It holds the shares.
    first: usize,
    state: State,
    may_retry: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running {
        gate: u32,
    },
    /// As the tool has reported.
    Ended(Status),
    /// As an operator has found.
    Found(Status),
    Retried,
}

impl Intent {
    fn status(&self) -> Option<Status> {
        if let State::Ended(status) | State::Found(status) = self.state { Some(status) } else { None }
    }

    fn is_of(&self, call: &Call) -> bool {
        (self.call.tool, self.call.args) == (call.tool, call.args)
    }
}

/// Ends a decision early.
type Decided<T> = Result<T, Effect>;

fn refuse<T>(code: Code) -> Decided<T> {
    Err(Effect::Refused(code))
}

impl<'t> Model<'t> {
    pub(crate) fn new(terms: &'t Terms) -> Self {
        let (totals, twins, calls, approvals, intents) = Default::default();
        Self { terms, totals, twins, calls, approvals, intents }
    }

    pub(crate) fn apply(&mut self, action: Action, gate: u32, now: Millis) -> Effect {
        match action {
            Action::Submit(call) => self.submit(call, gate, now).unwrap_or_else(|early| early),
            Action::Settle { intent, status } => self.settle(intent, status),
            Action::Find { intent, finding } => self.find(intent, finding),
            Action::Resolve { approval, answer, by } => {
                let tool = self.tool(&self.approvals[approval].call);
                self.approvals[approval].resolve(tool, answer, by, now)
            }
        }
    }

    fn tool(&self, call: &Call) -> &'t Tool {
        &self.terms.tools[call.tool]
    }

    fn submit(&mut self, call: Call, gate: u32, now: Millis) -> Decided<Effect> {
        let tool = self.tool(&call);
        let (asked, attempts) = match self.calls.get(&call.name).copied() {
            None => (None, 0),
            Some(Stage::Asked { approval, attempts }) => (Some(approval), attempts),
            Some(Stage::Started { intent }) if self.is_retry_of_itself(&call, intent, gate)? => {
                let old = self.intents[intent];
                self.twins.replace(intent, self.intents.len());
                self.intents[intent].state = State::Retried;
                return Ok(self.start(Intent { attempt: old.attempt + 1, ..old }, gate));
            }
            Some(Stage::Started { intent }) => (None, self.intents[intent].attempt),
        };
        let args = asked.map_or(Ok(call.args), |approval| self.args_under(approval, &call, now))?;
        if args.amount > MOST {
            return refuse(Code::RuleFailed);
        }
        let retried = self.retried_by(&call, args, gate)?;
        // Either attempt may be the one that takes effect, so one with other arguments needs shares of its own.
        let needs = match retried {
            Some(old) if self.intents[old].args == args => Vec::new(),
            _ => self
                .totals
                .fit(&self.terms.limits, &Call { args, ..call }, now)
                .ok_or(Effect::Refused(Code::LimitExceeded))?,
        };

        let reasons = reasons(tool, args);
        if reasons.contains(&true) && !asked.is_some_and(|approval| self.approvals[approval].covers(reasons)) {
            let approval = asked.filter(|approval| self.approvals[*approval].answer.is_none()).unwrap_or_else(|| {
                self.approvals.push(Approval {
                    call,
                    shown: args,
                    reasons,
                    asked: now,
                    answer: None,
                    is_withdrawn: false,
                });
                self.approvals.len() - 1
            });
            self.calls.insert(call.name, Stage::Asked { approval, attempts });
            return Ok(Effect::Waits { approval });
        }

        let number = self.intents.len();
        let first = retried.map_or(number, |old| self.intents[old].first);
        if let Some(old) = retried {
            self.twins.leave(old);
            self.intents[old].state = State::Retried;
        }
        if !tool.reads {
            self.twins.join(&call, args, number);
        }
        self.totals.reserve(needs, first, now);
        Ok(self
            .start(Intent { call, args, attempt: attempts + 1, first, state: State::Retried, may_retry: false }, gate))
    }

    fn start(&mut self, intent: Intent, gate: u32) -> Effect {
        let number = self.intents.len();
        self.intents.push(Intent { state: State::Running { gate }, may_retry: false, ..intent });
        self.calls.insert(intent.call.name, Stage::Started { intent: number });
        let key = (0..number).find(|other| self.key_of(*other) == self.key_of(number)).unwrap_or(number);
        Effect::Runs { intent: number, attempt: intent.attempt, key, args: intent.args }
    }

    /// An idempotency key is made of the first attempt's business key, or else of its name.
    fn key_of(&self, intent: usize) -> Result<(u8, usize, u8), Name> {
        let Intent { call, args, .. } = self.intents[self.intents[intent].first];
        if self.tool(&call).keyed { Ok((call.name.tenant, call.tool, args.payee)) } else { Err(call.name) }
    }

    /// The newest retry of an attempt, or itself.
    fn newest(&self, intent: usize) -> usize {
        self.intents.iter().rposition(|other| other.first == self.intents[intent].first).unwrap()
    }

    /// The current attempt of the call that has taken an attempt over, unless that call waits for a person.
    fn heir(&self, intent: usize) -> Option<usize> {
        match self.calls[&self.intents[self.newest(intent)].call.name] {
            Stage::Started { intent } if self.intents[intent].state == State::Retried => self.heir(intent),
            Stage::Started { intent } => Some(intent),
            Stage::Asked { .. } => None,
        }
    }

    /// For a call whose id has run. False means that it is decided afresh.
    fn is_retry_of_itself(&self, call: &Call, intent: usize, gate: u32) -> Decided<bool> {
        let own = self.intents[intent];
        let is_as_in_its_letter =
            own.may_retry && own.state != State::Retried && (own.call.tool, own.args) == (call.tool, call.args);
        match own.state {
            _ if self.tool(&own.call).reads => Ok(false),
            _ if !own.is_of(call) && !is_as_in_its_letter => refuse(Code::KeyConflict),
            // Another id stands for it now, so this one can only learn the outcome.
            State::Retried => {
                self.heir(intent).map_or(Ok(()), |heir| self.may_run_again(heir, gate))?;
                refuse(Code::OutcomeUnknown)
            }
            _ if own.status() == Some(Status::NotRun) => Ok(false),
            _ => self.may_run_again(intent, gate).map(|()| true),
        }
    }

    fn may_run_again(&self, intent: usize, gate: u32) -> Decided<()> {
        let old = self.intents[intent];
        match old.status() {
            _ if old.may_retry => Ok(()),
            Some(status @ (Status::Succeeded | Status::Failed)) => Err(Effect::Replayed {
                status,
                result: (status == Status::Succeeded).then_some((old.call.name.id, old.attempt)),
            }),
            // Of a call that runs in another gate, nobody knows whether its process lives.
            _ if self.tool(&old.call).idempotent && old.state != (State::Running { gate }) => Ok(()),
            _ => refuse(Code::OutcomeUnknown),
        }
    }

    /// The arguments with which a call goes on, for which a person has been asked.
    fn args_under(&mut self, approval: usize, call: &Call, now: Millis) -> Decided<Args> {
        let (tool, approval) = (self.tool(call), &mut self.approvals[approval]);
        match approval.answer {
            _ if (approval.call.tool, approval.call.args) != (call.tool, call.args) => refuse(Code::KeyConflict),
            Some((Answer::Reject, _)) => refuse(Code::ApprovalDenied),
            _ if approval.has_expired(tool, now) => {
                approval.is_withdrawn = true;
                refuse(Code::TtlExpired)
            }
            _ => Ok(approval.args()),
        }
    }

    /// The attempt under another id that this call would retry: its business key's holder, or a twin.
    fn retried_by(&self, call: &Call, args: Args, gate: u32) -> Decided<Option<usize>> {
        let tool = self.tool(call);
        let has_key = |old: &Intent| {
            (old.call.name.tenant, old.call.tool, old.args.payee) == (call.name.tenant, call.tool, args.payee)
        };
        let holder = self.intents.iter().rposition(|old| tool.keyed && has_key(old)).map(|old| self.newest(old));
        let holder = holder.filter(|old| self.intents[*old].status() != Some(Status::NotRun));
        match holder {
            Some(old) if !self.intents[old].is_of(call) => return refuse(Code::KeyConflict),
            Some(old) => self.may_run_again(old, gate)?,
            None => {}
        }
        let twins = self.twins.of(call, args);
        if !tool.idempotent && twins.iter().any(|twin| !self.intents[*twin].may_retry) {
            return refuse(Code::OutcomeUnknown);
        }
        Ok(holder.or(twins.first().copied()))
    }

    /// An outcome names its call and its attempt. A read that has ended is forgotten, and counts from 1 again.
    fn settle(&mut self, intent: usize, status: Status) -> Effect {
        let Some(open) =
            self.named_like(intent).filter(|open| matches!(self.intents[*open].state, State::Running { .. }))
        else {
            return Effect::Settled { late: true };
        };
        // That a retry did nothing says nothing of the attempt before it.
        let status =
            if status == Status::NotRun && self.intents[open].first != open { Status::Unknown } else { status };
        self.end(open, State::Ended(status));
        Effect::Settled { late: false }
    }

    /// The current attempt of the same call, if it has the same number.
    fn named_like(&self, intent: usize) -> Option<usize> {
        let Intent { call, attempt, .. } = self.intents[intent];
        match self.calls.get(&call.name) {
            Some(Stage::Started { intent }) if self.intents[*intent].attempt == attempt => Some(*intent),
            _ => None,
        }
    }

    fn find(&mut self, intent: usize, finding: Finding) -> Effect {
        if !self.calls.contains_key(&self.intents[intent].call.name) {
            return Effect::Failed(FailureCode::NotFound);
        }
        let Some(letter) = self.named_like(intent).filter(|letter| self.is_dead_letter(*letter)) else {
            return Effect::Failed(FailureCode::TooLate);
        };
        match finding {
            Finding::Succeeded => self.end(letter, State::Found(Status::Succeeded)),
            Finding::Failed => self.end(letter, State::Found(Status::Failed)),
            Finding::NotRun => self.end(letter, State::Found(Status::NotRun)),
            Finding::Retry => {
                let Intent { call, args, .. } = self.intents[letter];
                self.twins.join(&Call { wave: None, ..call }, args, letter);
                self.intents[letter].may_retry = true;
            }
        }
        Effect::Found
    }

    fn end(&mut self, intent: usize, state: State) {
        let ended = Intent { state, may_retry: false, ..self.intents[intent] };
        self.intents[intent] = ended;
        if ended.status() == Some(Status::Unknown) {
            self.twins.lose(intent)
        } else {
            self.twins.leave(intent)
        }
        if ended.status() == Some(Status::NotRun) {
            self.totals.give_back(ended.first);
        }
        if self.tool(&ended.call).reads {
            self.calls.remove(&ended.call.name);
        }
    }

    fn is_dead_letter(&self, intent: usize) -> bool {
        let Intent { call, state, .. } = self.intents[intent];
        !self.tool(&call).reads
            && matches!(state, State::Running { .. } | State::Ended(Status::Failed | Status::Unknown))
    }

    pub(crate) fn dead_letters(&self) -> impl Iterator<Item = usize> {
        (0..self.intents.len()).filter(|intent| self.is_dead_letter(*intent))
    }

    pub(crate) fn open_approvals(&self, now: Millis) -> impl Iterator<Item = usize> {
        let all = self.approvals.iter().enumerate();
        all.filter(move |(_, approval)| approval.is_open(self.tool(&approval.call), now)).map(|(number, _)| number)
    }
}
