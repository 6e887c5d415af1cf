//! Reads what the store already says of a call.

use super::approvals::Asked;
use super::call::{Call, State};
use super::evidence::Past;
use crate::protocol::{Choice, JsonText, Status, Submit};
use crate::records::{Work, Worked};

/// What has happened under a call's id, and the arguments that it was given then, which now hold in place
/// of those sent: a person may have edited them, and a parser's defaults may differ each time.
pub(super) fn past(
    work: &Work,
    submit: &Submit,
    call: &Call,
    digest: &str,
) -> Worked<(Option<Past>, Option<JsonText>)> {
    let claim = call.claim.as_ref();
    let claimed_args = || claim.and_then(|claim| claim.args.clone());
    Ok(match &call.state {
        State::Running(_) if submit.confirm == Some(true) && call.digest == digest => (
            claim.map(|claim| Past::Confirming { expires_at: claim.expires_at, facts: claim.facts.clone() }),
            claimed_args(),
        ),
        State::Ended(outcome)
            if outcome.resume.is_some() && outcome.resume == submit.resume && call.digest == digest =>
        {
            (Some(Past::Resumed), claimed_args())
        }
        State::Running(_) | State::Ended(_) if call.is_read() => (None, None),
        _ if call.digest != digest => (Some(Past::Conflict), None),
        State::Waiting(id) => answer(work, Asked::get(work, id)?),
        State::Ended(outcome) if outcome.status == Status::NotRun => (None, None),
        State::Running(_) | State::Ended(_) => (Some(progress(work, call)), claimed_args()),
    })
}

/// How far a call got that has been dispatched.
pub(super) fn progress(work: &Work, call: &Call) -> Past {
    match (&call.state, call.status()) {
        (_, Some(Status::Succeeded | Status::Failed)) => Past::Settled,
        (State::Running(gate), _) => Past::Open { abandoned: gate != work.gate_id() },
        (_, status) => Past::Open { abandoned: status == Some(Status::Unknown) },
    }
}

fn answer(work: &Work, Asked { approval, args, rules, facts, stale }: Asked) -> (Option<Past>, Option<JsonText>) {
    let Some((resolution, at)) = approval.answer else {
        return (Some(Past::Pending { expires_at: approval.expires_at }), args);
    };
    let args = resolution.args.or(args);
    let past = match resolution.choice {
        Choice::Reject => Past::Denied { by: resolution.by, message: resolution.message },
        _ if resolution.tool.is_some_and(|tool| tool != approval.tool) => Past::Redirected,
        // Pruning erases the arguments that were approved.
        _ if stale || args.is_none() => Past::Stale,
        Choice::Approve | Choice::Edit => Past::Approved { by: resolution.by, age: work.now - at, rules, facts },
    };
    (Some(past), args)
}
