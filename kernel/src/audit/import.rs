//! Puts an export into an empty store, so that it can be verified and replayed like any journal.

use bumpalo::Bump;

use crate::flow::history;
use crate::policy::Tool;
use crate::protocol::{Import, Imported, Status};
use crate::records::journal::{Entry, HEADS, Head, Kind, entry_key};
use crate::records::{Simulation, Space, Work, Worked};
use crate::scenario::runs;
use crate::value::{Map, Value, json};

pub(crate) fn import(work: &Work, Import { first_line, lines }: &Import) -> Worked<Imported> {
    let mut imported = Imported::default();
    for (line, number) in lines.iter().map(|line| line.trim()).zip(*first_line..).filter(|line| !line.0.is_empty()) {
        let mut fault = |what: &str| imported.faults.push((format!("line {number}"), what.into()));
        let Some(entry) = Entry::parse(line).filter(|_| !line.contains('\n')) else {
            fault("the line is no journal entry, or was reformatted");
            continue;
        };
        let (header, space) = (&entry.header, space_of(work, &entry));
        let head_key = space.key(HEADS, &[&header.dfid]);
        let mut head: Head = work.records.get(&head_key)?.unwrap_or_default();
        if header.seq <= head.seq {
            fault("the entry is repeated, or out of order");
            continue;
        }
        (head.seq, head.hash) = (header.seq, entry.hash.into());
        if let Some(tool) = work.policy.zip(header.tool.as_deref()).and_then(|(policy, name)| policy.tool(name)) {
            recall(work, &space, &entry, tool, &mut head)?;
        }
        work.records.put(&head_key, &head);
        work.records.append(entry_key(&head_key, header.seq), line.into());
        if let Some(policy) = header.policy.as_deref().filter(|_| header.code.is_some())
            && imported.policies.iter().all(|known| known != policy)
        {
            imported.policies.push(policy.into());
        }
    }
    Ok(imported)
}

/// The flows of a run's scenarios have dfids of their own, so one space serves for the run.
fn space_of(work: &Work, Entry { header, .. }: &Entry) -> Space {
    if let Kind::Seal | Kind::Prune = header.kind {
        return Space::of_store();
    }
    let (id, key) = (header.simulation.as_deref(), runs::prefix(header.simulation.as_deref().unwrap_or_default()));
    let simulation = id.map(|id| Simulation { id, key: &key, facts: &serde_json::Value::Null });
    Work { simulation, ..*work }.space(header.tenant.as_deref())
}

/// Makes the history that rules read from a call's decision and its outcome.
fn recall(work: &Work, space: &Space, entry: &Entry, tool: &Tool, head: &mut Head) -> Worked<()> {
    let (arena, header) = (&Bump::new(), &entry.header);
    let (Some(projection), Some(call)) = (&tool.history, header.call.as_deref()) else { return Ok(()) };
    let parsed = |text: Option<&str>| json::lenient(arena, text?).ok();
    let (payload, args_key) = (parsed(entry.payload).unwrap_or_default(), Space::key_of("args", call));
    match (header.kind, header.status) {
        (Kind::Decision, _) if header.code == Some(crate::protocol::Code::Ok) => {
            work.records.put(&args_key, &payload.get("filledArgs").or(payload.get("args")));
        }
        (Kind::Outcome | Kind::Finding, Some(Status::Succeeded)) => {
            let args = parsed(work.records.text(&args_key).as_deref()).filter(|args| args.as_map().is_some());
            // Of a read, the journal has only what the policy of the time read.
            let is_whole =
                payload.get("resultDigest").is_none() || header.policy.as_deref() == Some(&work.policy()?.digest);
            let parts = [("args", args), ("result", payload.get("result"))];
            let call = Map::merged(arena, parts.into_iter().filter_map(|(name, part)| Some((name, part?))));
            let is_known = is_whole && args.is_some() && entry.payload.is_some() && payload.get("error").is_none();
            let kept = if is_known { projection.apply(arena, Value::Map(call)) } else { Value::Null };
            let of = history::Of { space, dfid: &header.dfid, tool: tool.name };
            history::keep(work, &of, head.count_call(tool.name), projection, kept)?;
        }
        _ => {}
    }
    Ok(())
}
