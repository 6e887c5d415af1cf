//! The dead-letter list: writes that failed, or whose outcome nobody knows.

use std::collections::BTreeMap;

use super::call::{CALLS, Call, Guard, LETTERS, State};
use super::settle::{self, Source};
use crate::protocol::{DeadLetter, FailureCode, Finding, ListDeadLetters, Outcome, Page, SettleLetter, Status, Table};
use crate::records::journal::Chain;
use crate::records::{Space, Work, Worked, decode, failed};
use crate::value::text::Quoted;

pub(crate) fn list(work: &Work, ListDeadLetters { tenant }: &ListDeadLetters) -> Worked<Page<DeadLetter>> {
    let (rows, next) = work.scan(Table::Records, &Space::prefix(LETTERS, tenant.as_deref()), work.cursor)?;
    let mut listed = BTreeMap::<_, (_, Vec<_>)>::new();
    for row in rows {
        for id in decode::<Guard>(&row.key, &row.value)?.calls {
            listed.entry(Space::key_of(CALLS, &id)).or_insert((id, Vec::new())).1.push(&row.key);
        }
    }
    let mut items = Vec::new();
    for row in work.fetch(Table::Records, listed.keys().cloned().collect())? {
        let (call, Some((id, keys))) = (decode::<Call>(&row.key, &row.value)?, listed.get(&row.key)) else { continue };
        // A call can have two guards, on different pages. It is listed at the first.
        let first_guard = call.claim.as_ref().and_then(|claim| claim.guards.first());
        if keys.iter().any(|key| Some(*key) == first_guard || **key == Guard::failure_key(id)) {
            items.extend(letter(id, &call));
        }
    }
    Ok(Page { items, next })
}

fn letter(id: &str, call: &Call) -> Option<DeadLetter> {
    let claim = call.claim.as_ref().filter(|claim| !claim.is_read)?;
    let (status, error) = match &call.state {
        State::Waiting(_) => return None,
        State::Running(_) => {
            (Status::Unknown, Some("it has reported nothing: it is still running, or its process died".into()))
        }
        State::Ended(outcome) => (outcome.status, outcome.error.clone()),
    };
    Some(DeadLetter {
        id: id.into(),
        flow: claim.flow.clone(),
        call_id: claim.call_id.clone(),
        tool: call.tool.clone(),
        args: claim.args.as_ref().and_then(|args| serde_json::from_str(args).ok()).unwrap_or_default(),
        idempotency_key: claim.key.clone(),
        status,
        error,
        since: call.changed,
        has_whole_args: claim.args.is_some() && claim.secret.is_empty(),
    })
}

/// Gives the letter as it was before.
pub(crate) fn settle(work: &Work, SettleLetter { id, finding, result, by, why }: &SettleLetter) -> Worked<DeadLetter> {
    if by.trim().is_empty() {
        return failed(FailureCode::BadRequest, "a finding must say who made it");
    }
    let Some(call) = Call::get(work, id)? else {
        return failed(FailureCode::NotFound, format!("there is no call {}", Quoted(id)));
    };
    let is_listed = |letter: &DeadLetter| match letter.status {
        Status::Unknown | Status::Suspended => true,
        Status::Failed => work.records.text(&Guard::failure_key(id)).is_some(),
        Status::Succeeded | Status::NotRun => false,
    };
    let Some(letter) = letter(id, &call).filter(is_listed) else {
        return failed(FailureCode::TooLate, format!("the call {} is not on the dead-letter list", Quoted(id)));
    };
    let outcome = match (finding, result.clone().map(settle::one_line)) {
        (Finding::Succeeded, Some(None)) => return failed(FailureCode::BadRequest, "the result is not valid JSON"),
        (Finding::Succeeded, result) => Outcome { result: result.flatten(), ..Outcome::new(Status::Succeeded) },
        (_, Some(_)) => return failed(FailureCode::BadRequest, "only a call that succeeded has a result"),
        (Finding::Failed, None) => {
            Outcome { error: why.clone().or(letter.error.clone()), ..Outcome::new(Status::Failed) }
        }
        (Finding::NotRun | Finding::Retry, None) => Outcome::new(Status::NotRun),
    };
    let space = work.space(letter.flow.caller.tenant.as_deref());
    let source = Source::Operator { by, why: why.as_deref(), may_retry: *finding == Finding::Retry };
    settle::close(work, &mut Chain::open(work, &space, &letter.flow.dfid)?, id, call, outcome, source)?;
    Ok(letter)
}
