//! Closes a claim with its outcome.

use bumpalo::Bump;
use serde::Serialize;
use serde_json::value::RawValue;

use super::call::{self, CALLS, Call, Claim, Guard, State};
use super::marks::{self, Marks};
use super::secrets::Secrets;
use super::undo::{self, Undo};
use super::{breaker, history, limits, open};
use crate::bounds;
use crate::digest;
use crate::protocol::{FailureCode, JsonText, Outcome, Settle, Settled, Status};
use crate::records::journal::{Chain, Header, Kind};
use crate::records::{Space, Work, Worked, failed};
use crate::value::text::Quoted;
use crate::value::{Map, Value, json};

/// Of an error's text, this much is kept.
const ERROR_BYTES: usize = 2000;

/// Who says how a call ended.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase", tag = "source")]
pub(super) enum Source<'s> {
    Tool {
        #[serde(skip)]
        unscrubbed: Option<&'s str>,
    },
    /// The tool, after its claim was closed.
    Late,
    /// The kernel has given the claim up.
    Kernel,
    Operator {
        by: &'s str,
        why: Option<&'s str>,
    },
}

/// The payload of an outcome's entry.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ended<'e> {
    attempt: u32,
    #[serde(flatten)]
    source: Source<'e>,
    /// Of a read, only what rules read.
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'e str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undo: Option<Undo>,
}

impl<'e> Ended<'e> {
    fn new(attempt: u32, source: Source<'e>, outcome: &'e Outcome, is_read: bool) -> Self {
        let result = outcome.result.as_ref();
        Self {
            attempt,
            source,
            result: result.filter(|_| !is_read).and_then(|text| RawValue::from_string(text.clone()).ok()),
            result_digest: result.filter(|_| is_read).map(|text| digest::of_text(text)),
            error: outcome.error.as_deref(),
            undo: None,
        }
    }
}

pub(crate) fn settle(work: &Work, settle: &Settle) -> Worked<Settled> {
    let space = &work.space(settle.flow.caller.tenant.as_deref());
    let mut chain = open(work, space, &settle.flow.dfid)?;
    let id = call::id_of(space, &settle.flow, &settle.call_id);
    let call = Call::get(work, &id)?.filter(|call| call.attempt > 0);
    // A read leaves no record, so only its attempt shows that it was ever accepted.
    let Some(attempt) = settle.attempt.or(call.as_ref().map(|call| call.attempt)) else {
        return failed(FailureCode::NotFound, format!("the call {} has no claim to settle", Quoted(&settle.call_id)));
    };
    if settle.attempt.is_none() && attempt > 1 {
        return failed(FailureCode::BadRequest, "the call has been tried more than once; say which `attempt` this was");
    }
    if (settle.outcome.status == Status::Suspended) != settle.outcome.resume.is_some() {
        return failed(FailureCode::BadRequest, "a suspended outcome needs a `resume` token, and no other takes one");
    }
    let mut outcome = storable(work, settle, call.as_ref())?;
    match call {
        Some(call) if matches!(call.state, State::Running(_)) && call.attempt == attempt => {
            if outcome.status == Status::NotRun {
                outcome.status = call.status_if_not_run();
            }
            close(work, &mut chain, &id, call, outcome, Source::Tool { unscrubbed: settle.outcome.result.as_deref() })?;
            Ok(Settled { late: false })
        }
        _ => {
            let header =
                Header { call: Some(id.into()), status: Some(outcome.status), kind: Kind::Late, ..Header::default() };
            chain.append(header, Ended::new(attempt, Source::Late, &outcome, call.is_none_or(|call| call.is_read())));
            Ok(Settled { late: true })
        }
    }
}

/// The outcome as it may be kept: each text on one line, bounded, and without the call's secrets.
fn storable(work: &Work, settle: &Settle, call: Option<&Call>) -> Worked<Outcome> {
    let (arena, Outcome { status, result, reply, error, resume }) = (&Bump::new(), settle.outcome.clone());
    let declared = match call.and_then(|call| call.claim.as_ref()) {
        Some(claim) => claim.secret.iter().map(String::as_str).collect(),
        None => work.policy()?.secret_arguments(call.map_or("", |call| &call.tool)),
    };
    let args = settle.args.as_deref().and_then(|args| json::data(arena, args).ok());
    let secrets = Secrets::of(work, &declared, args)?;
    let knows_all = match call.and_then(|call| call.claim.as_ref()) {
        Some(claim) => secrets.names() == claim.secret,
        None => declared.is_empty() || secrets.are_present(),
    };
    let can_scrub = knows_all && secrets.are_all_sought();
    let kept = |text: Option<JsonText>| match text.filter(|text| can_scrub && text.len() <= bounds::RESULT_BYTES)? {
        text if secrets.are_present() => {
            json::lenient(arena, &text).ok().map(|value| json::write(secrets.scrub_echoes(arena, value)))
        }
        text => one_line(text),
    };
    let error =
        error.map(|text| if can_scrub { secrets.scrub_text(&text) } else { "its text may hold a secret".into() });
    let error = error.map(|text| text.get(..text.floor_char_boundary(ERROR_BYTES)).unwrap_or_default().into());
    Ok(Outcome { status, result: kept(result), reply: kept(reply), error, resume })
}

/// In valid JSON a line break can only be white space.
pub(super) fn one_line(text: JsonText) -> Option<JsonText> {
    serde_json::from_str::<&RawValue>(&text).ok()?;
    Some(if text.contains(['\n', '\r']) { text.replace(['\n', '\r'], " ") } else { text })
}

/// Writes all that follows from an outcome, and journals it.
pub(super) fn close(
    work: &Work,
    chain: &mut Chain,
    id: &str,
    mut call: Call,
    outcome: Outcome,
    source: Source,
) -> Worked<()> {
    let (arena, space, status) = (&Bump::new(), chain.space, outcome.status);
    let mut claim = Claim { may_retry: false, ..call.claim.take().unwrap_or_default() };
    // An operator's gate has no policy of its own, and a newer policy may lack the tool.
    let own = work.policy.and_then(|policy| policy.tool(&call.tool));
    let stored = own.is_none().then(|| work.stored_policy(&claim.policy)).flatten();
    let policy = stored.as_ref().map(|stored| stored.policy()).or(work.policy);
    let tool = policy.and_then(|policy| policy.tool(&call.tool));
    let mut ended = Ended::new(call.attempt, source, &outcome, claim.is_read);

    Guard::report(work, &claim, id, status)?;
    match (status, source) {
        (Status::Failed, Source::Tool { .. }) if !claim.is_read => {
            work.records.put(&Guard::failure_key(id), &Guard { calls: vec![id.into()], ..Guard::default() })
        }
        (_, Source::Operator { .. }) => work.records.delete(&Guard::failure_key(id)),
        _ => {}
    }
    // A call that was given up without an error has not tried the tool.
    let was_tried = matches!(source, Source::Tool { .. }) && (status != Status::NotRun || outcome.error.is_some());
    if let Some(tool) = tool.filter(|tool| was_tried && tool.breaker.is_some()) {
        breaker::note_outcome(work, space, tool.name, status)?;
    }
    if status == Status::NotRun {
        std::mem::take(&mut claim.shares).iter().try_for_each(|share| limits::release(work, share))?;
        // The call may yet run under another business key, and must not then answer for this one.
        claim.holds.drain(..).for_each(|key| work.records.delete(&key));
    }
    let marks = Marks { work, space, root: chain.root() };
    if tool.is_some_and(|tool| tool.is_untrusted) {
        marks.taint(None)?;
    }
    if let Some((tool, result)) = tool
        .zip(outcome.result.as_deref())
        .filter(|_| status == Status::Succeeded && policy.is_some_and(|policy| policy.has_sources))
    {
        marks::note_result(&marks, tool, &claim.call_id, claim.args.as_deref(), result)?;
    }
    if status == Status::Succeeded {
        let position = chain.head.count_call(&call.tool);
        let parsed = |text: Option<&str>| text.and_then(|text| json::lenient(arena, text).ok());
        let (args, result) = (claim.args.as_deref(), outcome.result.as_deref());
        if let Some(projection) = tool.and_then(|tool| tool.history.as_ref()) {
            let cut = |result: Option<Value<'_>>| {
                let parts = [("args", parsed(args)), ("result", result)];
                let parts = parts.into_iter().filter_map(|(name, part)| Some((name, part?)));
                json::write(projection.apply(arena, Value::Map(Map::merged(arena, parts))))
            };
            // What rules read must be what the tool returned: not lost, and not changed by scrubbing.
            let returned = match source {
                Source::Tool { unscrubbed: None } if outcome.error.is_none() => None,
                Source::Tool { unscrubbed } => parsed(unscrubbed).or(Some(Value::Null)),
                _ => parsed(result).or(Some(Value::Null)),
            };
            let kept = Some(cut(parsed(result))).filter(|kept| *kept == cut(returned));
            let kept = parsed(kept.as_deref()).unwrap_or_default();
            history::keep(
                work,
                &history::Of { space, dfid: chain.dfid, tool: &call.tool },
                position,
                projection,
                kept,
            )?;
            ended.result = ended.result.or(kept.get("result").map(json::raw));
        }
        if !claim.is_read && !claim.is_undo {
            ended.undo = Some(undo::plan(arena, tool, || (parsed(args), parsed(result))));
        }
    }

    let header = Header {
        kind: if let Source::Operator { .. } = source { Kind::Finding } else { Kind::Outcome },
        agent: Some(claim.flow.caller.agent.as_str().into()),
        tool: Some(call.tool.as_str().into()),
        call: Some(id.into()),
        status: Some(status),
        ..Header::default()
    };
    chain.append(header, ended);
    if claim.is_read && status != Status::Suspended {
        work.records.delete(&Space::key_of(CALLS, id));
        return Ok(());
    }
    let claim = (status != Status::Succeeded).then_some(claim);
    Call { state: State::Ended(outcome), changed: work.now, claim, ..call }.put(work, id);
    Ok(())
}
