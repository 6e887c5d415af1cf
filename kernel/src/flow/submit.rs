//! Decides a call, and writes the decision, the budget, the approval and the claim as one change.

use bumpalo::Bump;

use super::approvals::{self, Asked};
use super::call::{self, Call, Claim, State};
use super::evidence::{Decided, Past, Standing};
use super::marks::Marks;
use super::secrets::Secrets;
use super::subject::Subject;
use super::verdict::{self, Action, Judged};
use super::witness::{Witness, key_holder};
use super::{agents, check_id, enter, memory, settle, standing, turns};
use crate::bounds::Budget;
use crate::decide::{self, Extras, Judge, Proposal, Refusal, parse_arguments};
use crate::policy::Tool;
use crate::protocol::{Code, FailureCode, Flaw, Outcome, Ruling, Submit, Verdict};
use crate::records::journal::{Header, Kind};
use crate::records::{Work, Worked, failed};
use crate::schema::Schema;
use crate::value::text::{Brief, Quoted};
use crate::value::{self, Value, json};

/// `own_schema` is the submit's `schema`, compiled.
pub(crate) fn submit(work: &Work, submit: &Submit, own_schema: Option<&Schema>) -> Worked<Ruling> {
    let (arena, policy, flow) = (&Bump::with_capacity(2048), work.policy()?, &submit.flow);
    check_id("call id", &submit.call_id)?;
    let space = &work.space(flow.caller.tenant.as_deref());
    let mut chain = enter(work, space, flow)?;
    let id = call::id_of(space, flow, &submit.call_id);
    let call = Call::get(work, &id)?;
    let awaited = call.as_ref().and_then(Call::awaited);
    // No model stands behind a compensation, or behind an operator's retry.
    let confidence = submit.confidence.or(submit.undoes.as_ref().map(|_| 1.0));
    let confidence = confidence.or(call.as_ref().and_then(|call| call.claim.as_ref()?.confidence));
    let extras = Extras::of(arena, &flow.caller, confidence).or_else(|flaw| {
        failed(FailureCode::BadRequest, format!("the flow's user cannot be read: {}", flaw.message()))
    })?;
    let proposal = Proposal::named(policy, &flow.caller.agent, &submit.tool, &extras, work.now);

    if submit.threadless == Some(true) && proposal.tool.is_ok_and(|tool| tool.needs_flow_id) {
        return failed(
            FailureCode::BadRequest,
            "the policy has limits per flow, sources or history rules; invoke the graph with `configurable.thread_id`",
        );
    }

    let sent = parse_arguments(arena, &submit.args);
    let proposed = submit
        .proposed
        .as_deref()
        .filter(|text| *text != submit.args)
        .map_or_else(|| sent.clone(), |text| parse_arguments(arena, text));
    let secrets =
        Secrets::of(work, &policy.secret_arguments(&submit.tool), [&sent, &proposed].into_iter().flatten().copied())?;
    let texts = json::Memo::default();
    let proposed_args = proposed.clone().unwrap_or_default();
    let digest = secrets.digest(&submit.tool, texts.raw(proposed_args).get());
    // A call that cannot be read has no identity, so it matches nothing that went before.
    let (past, earlier_args) = match &call {
        Some(call) if proposed.is_ok() => standing::past(work, submit, call, (&digest, extras.user_id()))?,
        _ => (None, None),
    };
    if submit.confirm == Some(true) && !matches!(past, Some(Past::Confirming { .. })) {
        return failed(
            FailureCode::TooLate,
            "the call has no open claim with these arguments, or has been confirmed already",
        );
    }
    let sent = submit.flaw.clone().map_or_else(|| proposed.and(sent).map_err(Flaw::from), Err);
    let args = sent.clone().and_then(|sent| {
        let args = earlier_args
            .map_or(Ok(sent), |text| parse_arguments(arena, &text).map(|args| secrets.restore(arena, args, sent)))?;
        let args = own_schema.map_or(Ok(args), |schema| with_own_schema(arena, schema, args))?;
        proposal.tool.map_or(Ok(args), |tool| without_echo(arena, tool, &secrets, args))
    });

    let mut subject = Subject {
        work,
        arena,
        submit,
        space,
        proposal: &proposal,
        id: &id,
        proposed: proposed_args,
        digest: &digest,
        secrets: &secrets,
        texts: &texts,
        args: args.clone().unwrap_or_default(),
        guards: Vec::new(),
        twins: Vec::new(),
    };
    subject.find_twins()?;
    let standing = Standing {
        flaw: args.err().map(|flaw| Flaw { message: secrets.scrub_text(&flaw.message), ..flaw }),
        suspended: agents::is_suspended(work, space, &flow.caller.agent),
        rejected_turns: turns::begin(&mut chain.head, submit),
        age: submit.proposed_at.map_or(0, |at| work.now.saturating_sub(at)),
        has_open_twin: !subject.twins.is_empty(),
        twins_may_retry: !subject.twins.is_empty() && subject.twins.iter().all(|(_, twin)| twin.may_retry()),
        past,
    };

    let (judged, evidence, facts) = {
        let compare_retry = |key: Option<&str>, args: Value| subject.differs_from_repeated(key, args);
        let mut witness =
            Witness::of_store(work, arena, policy, (space, &flow.dfid), (&chain.head, &digest), secrets.key());
        witness.wave = subject.wave();
        witness.compare_retry = Some(&compare_retry);
        let mut judge = Judge::new(arena, &proposal, Some(&witness));
        if submit.trace == Some(true) {
            judge.start_trace();
        }
        let judged = verdict::decide(&mut judge, &witness, &standing, subject.args)?;
        (judged, witness.take_evidence(), witness.fingerprints().into_iter().map(|(_, print)| print).collect())
    };
    let Judged { mut decision, action, filled } = judged;
    secrets.scrub_decision(&mut decision);
    let judged_args = subject.args;
    subject.args = filled.unwrap_or(judged_args);

    let mut ruling = Ruling::from(decision);
    match action {
        Action::Nothing => {}
        Action::Replay(None) => ruling.replay = stored_outcome(Call::latest(work, id.clone())?),
        Action::Replay(Some(key)) => ruling.replay = stored_outcome(key_holder(work, space, &key)?),
        Action::Run(cleared) => ruling.intent = Some(subject.claim(call.as_ref(), chain.root(), cleared, facts)?),
        Action::RunAgain => {
            let claim = call.as_ref().and_then(|call| call.claim.clone()).unwrap_or_default();
            let claim = Claim { entered_before: true, may_retry: false, confirmed: false, ..claim };
            ruling.intent = Some(subject.start(call.as_ref(), claim)?);
        }
        Action::Confirm => {
            if let Some(mut call) = Call::get(work, &id)? {
                call.claim.iter_mut().for_each(|claim| claim.confirmed = true);
                call.put(work, &id);
            }
        }
        Action::Ask(grounds) => ruling.approval = Some(subject.ask(call.as_ref(), grounds, facts)),
        Action::Wait => {
            ruling.approval = awaited.map(|id| Asked::get(work, id)).transpose()?.map(|asked| asked.approval)
        }
    }
    if let Some(earlier) = awaited {
        approvals::follow(work, earlier, &ruling)?;
    }
    let is_unchanged = |sent: Value| {
        sent.is_same_map(subject.args) || sent.equals(&subject.args, &mut Budget::default()).unwrap_or(false)
    };
    if ruling.intent.is_some() && !sent.is_ok_and(is_unchanged) {
        ruling.args = Some(json::write(subject.args));
    }
    ruling.exhausted = turns::end(&mut chain.head, submit, proposal.agent.ok(), ruling.decision.verdict);

    if ruling.decision.verdict == Verdict::Accept && proposal.tool.is_ok_and(|tool| tool.is_untrusted) {
        Marks { work, space, root: chain.root() }.taint(subject.wave().filter(|_| ruling.intent.is_some()))?;
    }
    if submit.remember == Some(true) && ruling.replay.is_none() {
        memory::note(work, &flow.caller, &submit.tool, secrets.scrub(arena, subject.args), &ruling.decision)?;
    }

    let shown = |args| texts.raw(secrets.scrub(arena, args)).as_ref().to_owned();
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
        confidence,
        reason: ruling.decision.reason.clone(),
        feedback: ruling.decision.feedback.clone(),
        approval: ruling.approval.as_ref().map(|approval| approval.id.as_str()).or(awaited).map(Into::into),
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

/// A model chooses the secret, and with it what is masked. So where the stored arguments are shown to an
/// approver or read later, no other argument may hold it.
fn without_echo<'a>(arena: &'a Bump, tool: &Tool, secrets: &Secrets, args: Value<'a>) -> Result<Value<'a>, Flaw> {
    let is_read_later = tool.may_ask() || tool.history.is_some() || tool.compensation.is_some();
    secrets.echoing_argument(arena, args).filter(|_| is_read_later).map_or(Ok(args), |name| {
        Err(Flaw { code: Code::InvalidArgs, message: format!("invalid arguments: {} repeats a secret", Quoted(name)) })
    })
}

fn stored_outcome(call: Option<(String, Call)>) -> Option<Outcome> {
    if let State::Ended(outcome) = call?.1.state { Some(outcome) } else { None }
}
