//! Reads what the store already says of a call.

use super::approvals::{Asked, is_same_person};
use super::call::{Call, State};
use super::evidence::Past;
use crate::digest;
use crate::protocol::{Choice, JsonText, Status, Submit};
use crate::records::{Work, Worked};

/// What has happened under a call's id, and the arguments that it was given then, which now hold in place
/// of those sent: a person may have edited them, and a parser's defaults may differ each time.
pub(super) fn past(
    work: &Work,
    submit: &Submit,
    call: &Call,
    (digest, user): (&str, Option<String>),
) -> Worked<(Option<Past>, Option<JsonText>)> {
    let claim = call.claim.as_ref();
    let claimed_args = || claim.and_then(|claim| claim.args.clone());
    let may_confirm = submit.confirm == Some(true) && claim.is_some_and(|claim| !claim.confirmed);
    // A dead letter shows the arguments as they ran, with defaults and edits.
    let is_as_it_ran = || claimed_args().is_some_and(|args| digest::short(&[&call.tool, &args]) == digest);
    Ok(match &call.state {
        State::Running(_) if may_confirm && call.digest == digest => (
            claim.map(|claim| Past::Confirming { expires_at: claim.expires_at, facts: claim.facts.clone() }),
            claimed_args(),
        ),
        State::Ended(outcome)
            if outcome.resume.is_some() && outcome.resume == submit.resume && call.digest == digest =>
        {
            (Some(Past::Resumed), claimed_args())
        }
        State::Running(_) | State::Ended(_) if call.is_read() => (None, None),
        _ if call.digest != digest && !(call.may_retry() && is_as_it_ran()) => (Some(Past::Conflict), None),
        State::Waiting(id) => answer(work, Asked::get(work, id)?, user),
        State::Moved(id) => match Call::latest(work, id.clone())?.map(|(_, retry)| progress(work, &retry)) {
            Some(Past::Settled) => (Some(Past::Settled), None),
            _ => (Some(Past::Open { abandoned: false }), None),
        },
        State::Ended(outcome) if outcome.status == Status::NotRun => (None, None),
        State::Running(_) | State::Ended(_) => (Some(progress(work, call)), claimed_args()),
    })
}

/// How far a call got that has been dispatched.
pub(super) fn progress(work: &Work, call: &Call) -> Past {
    match (&call.state, call.status()) {
        _ if call.may_retry() => Past::Resumed,
        (_, Some(Status::Succeeded | Status::Failed)) => Past::Settled,
        (State::Running(gate), _) => Past::Open { abandoned: gate != work.gate_id() },
        (_, status) => Past::Open { abandoned: status == Some(Status::Unknown) },
    }
}

fn answer(work: &Work, asked: Asked, user: Option<String>) -> (Option<Past>, Option<JsonText>) {
    let Asked { approval, args, mut rules, facts, stale } = asked;
    let Some((resolution, at)) = approval.answer else {
        return (Some(Past::Pending { expires_at: approval.expires_at }), args);
    };
    // Whoever approved as a second person must not then run the call as its user.
    if approval.second_person && user.is_some_and(|user| is_same_person(&user, &resolution.by)) {
        rules.clear();
    }
    let reasons = approval.reasons.iter().map(|reason| digest::short(&[reason])).collect();
    let reasons = Some(reasons).filter(|_| resolution.choice == Choice::Approve);
    let args = resolution.args.or(args);
    let past = match resolution.choice {
        Choice::Reject => Past::Denied { by: resolution.by, message: resolution.message },
        _ if resolution.tool.is_some_and(|tool| tool != approval.tool) => Past::Redirected,
        // Pruning erases the arguments that were approved.
        _ if stale || args.is_none() => Past::Stale,
        Choice::Approve | Choice::Edit => Past::Approved {
            by: resolution.by,
            age: work.now - at,
            asked_at: approval.created_at,
            rules,
            reasons,
            facts,
        },
    };
    (Some(past), args)
}
