//! The dead-letter list: writes that failed, or whose outcome nobody knows.

use bumpalo::Bump;

use super::call::{CALLS, Call, Guard, LETTERS, State, attempt_id};
use super::settle::{self, Source};
use crate::protocol::{DeadLetter, FailureCode, Finding, ListDeadLetters, Outcome, Page, SettleLetter, Status, Table};
use crate::records::journal::{Chain, Header, Kind};
use crate::records::{Space, Work, Worked, decode, failed};
use crate::value::text::Quoted;
use crate::value::{Map, Value};

pub(crate) fn list(work: &Work, ListDeadLetters { tenant }: &ListDeadLetters) -> Worked<Page<DeadLetter>> {
    under(work, &Space::prefix(LETTERS, tenant.as_deref()), work.cursor)
}

pub(super) fn under(work: &Work, prefix: &str, after: Option<&str>) -> Worked<Page<DeadLetter>> {
    let (rows, next) = work.scan(Table::Records, prefix, after)?;
    let mut listed = Vec::new();
    for row in rows {
        listed.extend(
            decode::<Guard>(&row.key, &row.value)?
                .calls
                .into_iter()
                .map(|id| (Space::key_of(CALLS, &id), id, &row.key)),
        );
    }
    let found = work.fetch(Table::Records, listed.iter().map(|(key, ..)| key.clone()).collect())?;
    let (arena, mut items) = (Bump::new(), Vec::new());
    let found = Map::merged(&arena, found.iter().map(|row| (row.key.as_str(), Value::String(&row.value))));
    for (key, id, listed_at) in &listed {
        let Some(call) = found.get(key).and_then(Value::as_str).map(|text| decode::<Call>(key, text)).transpose()?
        else {
            continue;
        };
        // A call can have several guards, on different pages. It is listed at the first.
        let first_guard = call.claim.as_ref().and_then(|claim| claim.guards.first());
        if first_guard == Some(listed_at) || **listed_at == Guard::failure_key(id) {
            items.extend(letter(id, &call));
        }
    }
    Ok(Page { items, next })
}

fn letter(id: &str, call: &Call) -> Option<DeadLetter> {
    let claim = call.claim.as_ref().filter(|claim| !claim.is_read)?;
    let (status, error) = match &call.state {
        State::Waiting(_) | State::Moved(_) => return None,
        State::Running(_) => {
            (Status::Unknown, Some("it has reported nothing: it is still running, or its process died".into()))
        }
        State::Ended(outcome) => (outcome.status, outcome.error.clone()),
    };
    Some(DeadLetter {
        id: attempt_id(id, call.attempt),
        flow: claim.flow.clone(),
        call_id: claim.call_id.clone(),
        tool: call.tool.clone(),
        args: claim.args.as_ref().and_then(|args| serde_json::from_str(args).ok()).unwrap_or_default(),
        idempotency_key: claim.key.clone(),
        status,
        error,
        since: call.changed,
        may_retry: claim.may_retry,
        has_whole_args: claim.args.is_some() && claim.secret.is_empty(),
    })
}

/// Gives the letter as it was before.
pub(crate) fn settle(
    work: &Work,
    SettleLetter { id: named, finding, result, by, why }: &SettleLetter,
) -> Worked<DeadLetter> {
    if by.trim().is_empty() {
        return failed(FailureCode::BadRequest, "a finding must say who made it");
    }
    let id = named.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ':');
    let Some(mut call) = Call::get(work, id)? else {
        return failed(FailureCode::NotFound, format!("there is no call {}", Quoted(named)));
    };
    let is_listed = |letter: &DeadLetter| match letter.status {
        Status::Unknown | Status::Suspended => true,
        Status::Failed => letter.may_retry || work.records.text(&Guard::failure_key(id)).is_some(),
        Status::Succeeded | Status::NotRun => false,
    };
    let Some(letter) = letter(id, &call).filter(|letter| letter.id == *named && is_listed(letter)) else {
        return failed(FailureCode::TooLate, format!("the call {} has been settled or tried again", Quoted(named)));
    };
    let space = work.space(letter.flow.caller.tenant.as_deref());
    let (mut chain, source) =
        (Chain::open(work, &space, &letter.flow.dfid)?, Source::Operator { by, why: why.as_deref() });
    let outcome = match (finding, result.clone().map(settle::one_line)) {
        (Finding::Succeeded, Some(None)) => return failed(FailureCode::BadRequest, "the result is not valid JSON"),
        (Finding::Succeeded, result) => Outcome { result: result.flatten(), ..Outcome::new(Status::Succeeded) },
        (_, Some(_)) => return failed(FailureCode::BadRequest, "only a call that succeeded has a result"),
        (Finding::Failed, None) => {
            Outcome { error: why.clone().or(letter.error.clone()), ..Outcome::new(Status::Failed) }
        }
        (Finding::NotRun, None) => Outcome::new(Status::NotRun),
        (Finding::Retry, None) => {
            // Until the retry has an outcome, the call keeps its letter, its guards and its shares.
            if let Some(claim) = &mut call.claim {
                claim.may_retry = true;
                Guard::join(work, claim, id, None)?;
            }
            work.records.delete(&Guard::failure_key(id));
            call.put(work, id);
            let (agent, tool) = (Some(letter.flow.caller.agent.as_str().into()), Some(call.tool.as_str().into()));
            let header = Header { kind: Kind::Finding, agent, tool, call: Some(id.into()), ..Header::default() };
            chain
                .append(header, serde_json::json!({ "attempt": call.attempt, "by": by, "why": why, "mayRetry": true }));
            return Ok(letter);
        }
    };
    settle::close(work, &mut chain, id, call, outcome, source)?;
    Ok(letter)
}
