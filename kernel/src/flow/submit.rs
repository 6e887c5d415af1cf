//! Decides a call, and writes the decision, the budget, the approval and the claim as one change.

use bumpalo::Bump;

use super::approvals::{self, Asked};
use super::call::{self, Call, Claim, Guard, State};
use super::evidence::{Decided, Past, Standing};
use super::secrets::Secrets;
use super::verdict::{self, Action, Cleared, Judged};
use super::witness::{BUSINESS_KEYS, Witness, key_holder};
use super::{agents, breaker, check_id, enter, limits, settle, standing, turns};
use crate::bounds::Budget;
use crate::decide::{self, Extras, Judge, Proposal, Refusal, parse_arguments};
use crate::policy::{Effect, Rule};
use crate::protocol::{Approval, FailureCode, Flaw, Intent, Outcome, Ruling, Submit, Verdict};
use crate::records::journal::{Header, Kind};
use crate::records::{Space, Work, Worked, failed};
use crate::schema::Schema;
use crate::value::text::Brief;
use crate::value::{self, Value, json};

/// `own_schema` is the submit's `schema`, compiled.
pub(crate) fn submit(work: &Work, submit: &Submit, own_schema: Option<&Schema>) -> Worked<Ruling> {
    let (arena, policy, flow) = (&Bump::with_capacity(2048), work.policy()?, &submit.flow);
    check_id("call id", &submit.call_id)?;
    let extras = Extras::of(arena, &flow.caller, submit.confidence).or_else(|flaw| {
        failed(FailureCode::BadRequest, format!("the flow's user cannot be read: {}", flaw.message()))
    })?;
    let proposal = Proposal::named(policy, &flow.caller.agent, &submit.tool, &extras, work.now);
    let space = &work.space(flow.caller.tenant.as_deref());
    let mut chain = enter(work, space, flow)?;
    let id = call::id_of(space, flow, &submit.call_id);
    let call = Call::get(work, &id)?;

    let sent = parse_arguments(arena, &submit.args);
    let proposed = submit.proposed.as_deref().map_or_else(|| sent.clone(), |text| parse_arguments(arena, text));
    let secrets =
        Secrets::of(work, &policy.secret_arguments(&submit.tool), [&sent, &proposed].into_iter().flatten().copied())?;
    let digest = secrets.digest(&submit.tool, proposed.clone().unwrap_or_default());
    // A call that cannot be read has no identity, so it matches nothing that went before.
    let (past, earlier_args) = match &call {
        Some(call) if proposed.is_ok() => standing::past(work, submit, call, &digest)?,
        _ => (None, None),
    };
    if submit.confirm == Some(true) && !matches!(past, Some(Past::Confirming { .. })) {
        return failed(FailureCode::TooLate, "the call has no open claim with these arguments");
    }
    let sent = submit.flaw.clone().map_or_else(|| proposed.and(sent).map_err(Flaw::from), Err);
    let args = sent.clone().and_then(|sent| {
        let args = earlier_args
            .map_or(Ok(sent), |text| parse_arguments(arena, &text).map(|args| secrets.restore(arena, args, sent)))?;
        own_schema.map_or(Ok(args), |schema| with_own_schema(arena, schema, args))
    });

    let mut subject = Subject {
        work,
        arena,
        submit,
        space,
        proposal: &proposal,
        id: &id,
        digest: &digest,
        secrets: &secrets,
        args: args.clone().unwrap_or_default(),
        guards: Vec::new(),
    };
    subject.find_guards();
    let standing = Standing {
        flaw: args.err().map(|flaw| Flaw { message: secrets.scrub_text(&flaw.message), ..flaw }),
        suspended: agents::is_suspended(work, space, &flow.caller.agent),
        rejected_turns: turns::begin(&mut chain.head, submit),
        age: submit.proposed_at.map_or(0, |at| work.now.saturating_sub(at)),
        has_open_twin: subject.has_open_twin()?,
        past,
    };

    let (judged, evidence, facts, reasons) = {
        let witness = Witness::of_store(work, arena, policy, (space, &flow.dfid), (&chain.head, &digest));
        let mut judge = Judge::new(arena, &proposal, Some(&witness));
        if submit.trace == Some(true) {
            judge.start_trace();
        }
        let judged = verdict::decide(&mut judge, &witness, &standing, subject.args)?;
        let reasons = if let Action::Ask(rules) = &judged.action { judge.reasons(rules) } else { Vec::new() };
        (judged, witness.take_evidence(), witness.fingerprints().into_iter().map(|(_, print)| print).collect(), reasons)
    };
    let Judged { mut decision, action, filled } = judged;
    secrets.scrub_decision(&mut decision);
    let judged_args = subject.args;
    subject.args = filled.unwrap_or(judged_args);

    let mut ruling = Ruling::from(decision);
    match action {
        Action::Nothing => {}
        Action::Replay(None) => ruling.replay = stored_outcome(call.as_ref()),
        Action::Replay(Some(key)) => ruling.replay = stored_outcome(key_holder(work, space, &key)?.as_ref()),
        Action::Run(cleared) => ruling.intent = Some(subject.claim(call.as_ref(), chain.root(), cleared, facts)?),
        Action::RunAgain => {
            let claim = call.as_ref().and_then(|call| call.claim.clone()).unwrap_or_default();
            ruling.intent = Some(subject.start(call.as_ref(), Claim { entered_before: true, ..claim })?);
        }
        Action::Ask(rules) => ruling.approval = Some(subject.ask(call.as_ref(), rules, &reasons, facts)),
        Action::Wait => {
            ruling.approval =
                waiting_for(call.as_ref()).map(|id| Asked::get(work, id)).transpose()?.map(|asked| asked.approval)
        }
    }
    if let Some(earlier) = waiting_for(call.as_ref()) {
        approvals::follow(work, earlier, &ruling)?;
    }
    if ruling.intent.is_some()
        && !sent.is_ok_and(|sent| sent.equals(&subject.args, &mut Budget::default()).unwrap_or(false))
    {
        ruling.args = Some(json::write(subject.args));
    }
    ruling.exhausted = turns::end(&mut chain.head, submit, proposal.agent.ok(), ruling.decision.verdict);

    let shown = |args| json::raw(secrets.scrub(arena, args));
    let payload = Decided {
        call_id: submit.call_id.clone(),
        caller: flow.caller.clone(),
        parent: flow.ancestors.as_ref().and_then(|ancestors| ancestors.last().cloned()),
        args: match judged_args {
            Value::Null => parse_arguments(arena, &submit.args).ok().map(shown),
            args => Some(shown(args)),
        },
        filled_args: filled.map(shown),
        scrubbed: secrets.are_present(),
        confidence: submit.confidence,
        reason: ruling.decision.reason.clone(),
        feedback: ruling.decision.feedback.clone(),
        approval: ruling
            .approval
            .as_ref()
            .map(|approval| approval.id.as_str())
            .or(waiting_for(call.as_ref()))
            .map(Into::into),
        undoes: submit.undoes.clone(),
        evidence: if secrets.are_present() { Default::default() } else { evidence },
        standing,
    };
    let name = |known: bool, name: &str| if known { name.into() } else { Brief(name).to_string() };
    let header = Header {
        kind: Kind::Decision,
        agent: Some(name(proposal.agent.is_ok(), &flow.caller.agent).into()),
        tool: Some(name(proposal.tool.is_ok(), &submit.tool).into()),
        call: Some(id.as_str().into()),
        verdict: Some(ruling.decision.verdict),
        code: Some(ruling.decision.code),
        ..Header::default()
    };
    chain.append(header, payload);
    if let (Some(true), Verdict::Reject, Some(call)) = (submit.confirm, ruling.decision.verdict, call) {
        let outcome = Outcome::new(call.status_if_not_run());
        settle::close(work, &mut chain, &id, call, outcome, settle::Source::Kernel)?;
    }
    Ok(ruling)
}

impl From<value::Flaw> for Flaw {
    fn from(flaw: value::Flaw) -> Self {
        Self { code: flaw.code(), message: format!("invalid arguments: {}", flaw.message()) }
    }
}

/// Holds the arguments to a tool's own schema, and fills in its defaults.
fn with_own_schema<'a>(arena: &'a Bump, schema: &'a Schema<'a>, args: Value<'a>) -> Result<Value<'a>, Flaw> {
    match decide::conform(arena, schema, arena.alloc(args), &mut Budget::default()) {
        Ok((args, _)) => Ok(*args),
        Err(Refusal::OffSchema(schema, args)) => Err(value::Flaw::Invalid(schema.violation(*args).to_string()).into()),
        Err(_) => Err(value::Flaw::TooLarge("they take too many steps to check".into()).into()),
    }
}

fn stored_outcome(call: Option<&Call>) -> Option<Outcome> {
    if let State::Ended(outcome) = &call?.state { Some(outcome.clone()) } else { None }
}

fn waiting_for(call: Option<&Call>) -> Option<&str> {
    if let State::Waiting(approval) = &call?.state { Some(approval) } else { None }
}

/// The call that is being decided.
struct Subject<'s> {
    work: &'s Work<'s>,
    arena: &'s Bump,
    submit: &'s Submit,
    space: &'s Space,
    proposal: &'s Proposal<'s>,
    id: &'s str,
    digest: &'s str,
    secrets: &'s Secrets<'s>,
    args: Value<'s>,
    guards: Vec<String>,
}

impl Subject<'_> {
    fn wave(&self) -> Option<&str> {
        self.submit.turn.as_deref().or(self.submit.wave.as_deref())
    }

    fn find_guards(&mut self) {
        let Some(tool) = self.proposal.tool.ok().filter(|tool| tool.effect != Effect::Read) else { return };
        let filled = tool
            .schema
            .as_ref()
            .and_then(|schema| schema.with_defaults(self.arena, &self.args, &mut Budget::default()));
        let running = self.secrets.digest(tool.name, filled.unwrap_or(self.args));
        self.guards = Guard::keys(self.space, &self.submit.flow.dfid, self.digest, &running);
    }

    fn twins(&self) -> Worked<Vec<Guard>> {
        let guards = self.guards.iter().filter_map(|key| self.work.records.get::<Guard>(key).transpose());
        let others = |guard: &Guard| {
            guard.calls.iter().any(|id| id != self.id) && (guard.wave.is_none() || guard.wave.as_deref() != self.wave())
        };
        guards.filter(|guard| guard.as_ref().map_or(true, others)).collect()
    }

    fn has_open_twin(&self) -> Worked<bool> {
        Ok(!self.twins()?.is_empty())
    }

    fn record(&self, earlier: Option<&Call>, state: State, claim: Option<Claim>) -> Call {
        let attempt = earlier.map_or(0, |call| call.attempt) + u32::from(claim.is_some());
        Call {
            tool: self.submit.tool.clone(),
            digest: self.digest.into(),
            state,
            attempt,
            changed: self.work.now,
            claim,
        }
    }

    fn claim(
        &self,
        earlier: Option<&Call>,
        root: &str,
        cleared: Cleared,
        facts: Vec<(String, String)>,
    ) -> Worked<Intent> {
        let (work, tool) = (self.work, self.proposal.tool.ok());
        let mut shares = Vec::new();
        for (limit, per, amount) in cleared.shares {
            shares.push(limits::reserve(work, limits::key(self.space, root, limit, &per), limit.window, amount)?);
        }
        if let Some(key) = &cleared.business_key {
            work.records.put(&self.space.key(BUSINESS_KEYS, &[key]), &self.id);
        }
        // The retry of an idempotent call is safe only under the key of the call that it repeats.
        let key = match (cleared.business_key, self.twins()?.pop()) {
            (Some(key), _) => crate::digest::short(&[self.space.tenant.as_deref().unwrap_or_default(), &key]),
            (None, Some(twin)) => twin.key,
            (None, None) => self.id.split('@').next().unwrap_or_default().into(),
        };
        if let Some((tool, breaker)) = tool.and_then(|tool| Some((tool, tool.breaker?))) {
            breaker::note_try(work, self.space, tool.name, breaker)?;
        }
        let claim = Claim {
            flow: self.submit.flow.clone(),
            call_id: self.submit.call_id.clone(),
            policy: work.policy()?.digest.clone(),
            key,
            args: Some(json::write(self.secrets.scrub(self.arena, self.args))),
            secret: self.secrets.names(),
            is_read: tool.is_some_and(|tool| tool.effect == Effect::Read),
            is_undo: self.submit.undoes.is_some(),
            entered_before: false,
            shares,
            guards: self.guards.clone(),
            facts,
            expires_at: tool.and_then(|tool| tool.ttl).map(|ttl| self.ttl_start(earlier).saturating_add(ttl)),
        };
        self.start(earlier, claim)
    }

    /// The time to live restarts at approval, and a call is claimed as soon as that is seen.
    fn ttl_start(&self, earlier: Option<&Call>) -> i64 {
        self.submit.proposed_at.filter(|_| waiting_for(earlier).is_none()).unwrap_or(self.work.now)
    }

    fn start(&self, earlier: Option<&Call>, claim: Claim) -> Worked<Intent> {
        Guard::join(self.work, &claim, self.id, self.wave())?;
        let (idempotency_key, expires_at) = (claim.key.clone(), claim.expires_at);
        let call = self.record(earlier, State::Running(self.work.gate_id().into()), Some(claim));
        call.put(self.work, self.id);
        Ok(Intent { id: self.id.into(), idempotency_key, attempt: call.attempt, expires_at })
    }

    fn ask(
        &self,
        earlier: Option<&Call>,
        rules: &[&Rule],
        reasons: &[String],
        facts: Vec<(String, String)>,
    ) -> Approval {
        let (work, flow) = (self.work, &self.submit.flow);
        let (usual, args) = (Default::default(), self.secrets.scrub(self.arena, self.args));
        let terms = self.proposal.tool.map_or(&usual, |tool| &tool.approval);
        let approval = Approval {
            id: approvals::new_id(work, self.space, self.id, waiting_for(earlier)),
            tenant: self.space.tenant.clone(),
            dfid: flow.dfid.clone(),
            agent: flow.caller.agent.clone(),
            user: self.proposal.extras.user_id(),
            call_id: self.submit.call_id.clone(),
            tool: self.submit.tool.clone(),
            args: json::owned(args),
            secret: self.proposal.tool.iter().flat_map(|tool| &tool.secret).map(|name| (*name).into()).collect(),
            reasons: reasons.iter().map(|reason| self.secrets.scrub_text(reason)).collect(),
            roles: terms.roles.as_ref().map(|roles| roles.iter().map(|role| (*role).into()).collect()),
            second_person: terms.second_person,
            created_at: work.now,
            expires_at: work.now.saturating_add(terms.expires),
            answer: None,
        };
        let rules = rules.iter().map(|rule| verdict::rule_digest(rule, terms)).collect();
        Asked { approval: approval.clone(), args: Some(json::write(args)), rules, facts, stale: false }.post(work);
        self.record(earlier, State::Waiting(approval.id.clone()), None).put(work, self.id);
        approval
    }
}
