//! Erases old payloads. Headers and digests stay, so the chains verify and no old call can run again.

use serde::{Deserialize, Serialize};

use crate::flow::approvals::{self, APPROVALS, Asked};
use crate::flow::call::{CALLS, Call, State};
use crate::flow::history;
use crate::flow::marks::{MARKS, Mark};
use crate::flow::memory::{MEMORIES, Memory};
use crate::protocol::{FailureCode, Json, Millis, Outcome, Page, Prune, Pruned, Status, Table};
use crate::records::journal::{Chain, Entry, Header, Kind, OPERATOR_FLOW};
use crate::records::{Space, Work, Worked, decode, encode, failed};
use crate::scenario::OUTCOMES;

/// Each takes a record's text and gives what should stand in its place, or nothing to delete it.
type Eraser = fn(&Work, &str, &str, Millis) -> Worked<Option<String>>;

const RECORDS: [(&str, Eraser); 6] = [
    (CALLS, call),
    (APPROVALS, approval),
    (history::PAGES, history_page),
    (MEMORIES, memory),
    (MARKS, mark),
    (OUTCOMES, scenario),
];

#[derive(Default, Deserialize, Serialize)]
struct Progress {
    /// A position in `RECORDS`. The journal comes after them.
    pass: usize,
    after: Option<String>,
    pruned: Pruned,
}

pub(crate) fn prune(work: &Work, &Prune { before }: &Prune) -> Worked<Page<Pruned>> {
    let mut progress: Progress = work.resume()?;
    if work.cursor.is_none() {
        // A time in the future would excuse payloads that go missing later.
        if before > work.now {
            return failed(FailureCode::BadRequest, "the time to prune before lies in the future");
        }
        let header = Header { kind: Kind::Prune, before: Some(before), ..Header::default() };
        Chain::open(work, &Space::of_store(), OPERATOR_FLOW)?.append(header, serde_json::json!({}));
        return Ok(Page::unfinished(&progress));
    }
    progress.after = match RECORDS.get(progress.pass) {
        Some((kind, erase)) => {
            let (rows, next) = work.scan(Table::Records, &format!("{kind}/"), progress.after.as_deref())?;
            for row in rows {
                // The scan only says where to look. What is written is made from the record as it is now.
                if erase(work, &row.key, &row.value, before)?.as_ref() != Some(&row.value)
                    && let Some(current) = work.records.text(&row.key)
                {
                    work.records.write(&row.key, erase(work, &row.key, &current, before)?.map(Into::into));
                    progress.pruned.records += 1;
                }
            }
            next
        }
        None => {
            let (rows, next) = work.scan(Table::Journal, "", progress.after.as_deref())?;
            for (row, entry) in rows.iter().filter_map(|row| Some((row, Entry::parse(&row.value)?))) {
                // An entry that was tampered with keeps the evidence of that.
                if entry.payload.is_some() && entry.time().is_some_and(|time| time < before) && entry.fault().is_none()
                {
                    work.records.erase(row.key.clone(), entry.without_payload());
                    progress.pruned.entries += 1;
                }
            }
            if next.is_none() {
                work.records.forget();
                return Ok(Page::last(progress.pruned));
            }
            next
        }
    };
    progress.pass += usize::from(progress.after.is_none());
    Ok(Page::unfinished(&progress))
}

/// A call whose outcome is unknown keeps its arguments, since an operator has yet to look into it.
fn call(_: &Work, key: &str, text: &str, before: Millis) -> Worked<Option<String>> {
    let mut call: Call = decode(key, text)?;
    if let Some(status @ (Status::Succeeded | Status::Failed | Status::NotRun)) =
        call.status().filter(|_| call.changed < before)
    {
        call.state = State::Ended(Outcome::new(status));
        call.claim.iter_mut().for_each(|claim| (claim.args, claim.flow.caller.user) = (None, None));
    }
    Ok(Some(encode(&call)))
}

/// An approval that can still be answered stays whole.
fn approval(work: &Work, key: &str, text: &str, before: Millis) -> Worked<Option<String>> {
    let mut asked: Asked = decode(key, text)?;
    let approval = &mut asked.approval;
    if approval.answer.as_ref().map_or(approval.expires_at, |(_, at)| *at) < before && asked.args.take().is_some() {
        (approval.args, approval.reasons, approval.user) = (Json::Null, Vec::new(), None);
        approval
            .answer
            .iter_mut()
            .for_each(|(answer, _)| (answer.args, answer.why, answer.message) = (None, None, None));
        approvals::withdraw(work, &approval.id);
    }
    Ok(Some(encode(&asked)))
}

fn history_page(_: &Work, key: &str, text: &str, before: Millis) -> Worked<Option<String>> {
    let mut page: history::Page = decode(key, text)?;
    page.calls.retain(|call| call.time >= before);
    Ok((!page.calls.is_empty()).then(|| encode(&page)))
}

fn memory(_: &Work, key: &str, text: &str, before: Millis) -> Worked<Option<String>> {
    let mut memory: Memory = decode(key, text)?;
    memory.retain(|(time, _)| *time >= before);
    Ok((!memory.is_empty()).then(|| encode(&memory)))
}

/// A value that loses its mark is no longer vouched for.
fn mark(_: &Work, key: &str, text: &str, before: Millis) -> Worked<Option<String>> {
    Ok((decode::<Mark>(key, text)?.0 >= before).then(|| text.into()))
}

/// What is left says that the scenario has run, and no longer how it went.
fn scenario(_: &Work, key: &str, text: &str, before: Millis) -> Worked<Option<String>> {
    let (time, _): (Millis, serde::de::IgnoredAny) = decode(key, text)?;
    Ok(Some(if time < before { encode(&(time, ())) } else { text.into() }))
}
