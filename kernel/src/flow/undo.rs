//! Compensation. A write that succeeds journals the call that undoes it, and the host runs those calls.

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use super::call::LETTERS;
use super::letters;
use super::secrets::MASK;
use crate::expr::{Eval, Variable};
use crate::policy::Tool;
use crate::protocol::{DeadLetter, FailureCode, Json, ListUndo, Page, Status, Table, UndoStep};
use crate::records::journal::{Entry, Kind};
use crate::records::{Work, Worked, failed};
use crate::value::{Map, Value, json};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Undo {
    /// The tool names no compensation.
    None,
    Call(String, Json),
    Error(String),
}

/// `call` gives the arguments and the result.
pub(super) fn plan<'a>(
    arena: &'a Bump,
    tool: Option<&'a Tool<'a>>,
    call: impl FnOnce() -> (Option<Value<'a>>, Option<Value<'a>>),
) -> Undo {
    let Some((tool, compensation)) = tool.and_then(|tool| Some((tool, tool.compensation.as_ref()?))) else {
        return Undo::None;
    };
    let (Some(args), result) = call() else { return Undo::Error("the call's arguments are no longer kept".into()) };
    let mut eval = Eval::new(arena, tool.slots, None);
    eval.assign(Variable::Args as usize, arena.alloc(args));
    eval.assign(compensation.result_slot, arena.alloc(result.unwrap_or_default()));
    let made = compensation.args.as_ref().map_or(Ok(args), |formulas| {
        let members = formulas.iter().map(|(name, formula)| eval.evaluate(&formula.expr).map(|value| (*name, *value)));
        members.collect::<Result<Vec<_>, _>>().map(|members| Value::Map(Map::merged(arena, members)))
    });
    made.map_or_else(
        |fault| Undo::Error(fault.to_string()),
        |args| match !tool.secret.is_empty() && json::write(args).contains(MASK) {
            true => Undo::Error("its arguments would hold a secret, which is not kept".into()),
            false => Undo::Call(compensation.tool.into(), json::owned(args)),
        },
    )
}

pub(crate) fn list(work: &Work, ListUndo { flow }: &ListUndo) -> Worked<Page<UndoStep>> {
    #[derive(Deserialize)]
    struct Payload {
        undo: Option<Undo>,
    }
    let space = work.space(flow.caller.tenant.as_deref());
    let (rows, next) = work.scan(Table::Journal, &space.key("", &[&flow.dfid, ""]), work.cursor)?;
    let mut items = Vec::new();
    for row in rows {
        let Some(Entry { header, payload, .. }) = Entry::parse(&row.value).filter(|entry| entry.fault().is_none())
        else {
            return failed(FailureCode::StoreUnavailable, format!("the journal entry `{}` is damaged", row.key));
        };
        if !matches!((header.kind, header.status), (Kind::Outcome | Kind::Finding, Some(Status::Succeeded))) {
            continue;
        }
        let undo = payload.map_or(Some(Undo::Error("the entry has been pruned".into())), |text| {
            serde_json::from_str::<Payload>(text).ok()?.undo
        });
        let (undo, error) = match undo {
            None => continue,
            Some(Undo::None) => (None, None),
            Some(Undo::Call(tool, args)) => (Some((tool, args)), None),
            Some(Undo::Error(error)) => (None, Some(error)),
        };
        let [id, agent, tool] = [header.call, header.agent, header.tool].map(|text| text.unwrap_or_default().into());
        items.push(UndoStep { id, agent, tool, status: Status::Succeeded, undo, error });
    }
    if next.is_none() {
        for DeadLetter { id, flow, tool, status, .. } in
            letters::under(work, &space.key(LETTERS, &[&flow.dfid, ""]), None)?.items
        {
            items.push(UndoStep { id, agent: flow.caller.agent, tool, status, undo: None, error: None });
        }
    }
    Ok(Page { items, next })
}
