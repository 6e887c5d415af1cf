//! Decides journalled proposals again, from the evidence in their entries.

use bumpalo::Bump;

use crate::decide::{Extras, Judge, Proposal};
use crate::flow::evidence::Decided;
use crate::flow::{Witness, verdict};
use crate::policy::Policy;
use crate::protocol::{Decision, JsonText, Page, Redecision, Replayed, Stage, Table};
use crate::records::journal::{Entry, Header, Kind};
use crate::records::{Halt, Work, Worked};
use crate::screen;
use crate::value::json;

/// With `other`, under that policy; else each under its own.
pub(crate) fn replay(work: &Work, other: Option<&Policy>) -> Worked<Page<Replayed>> {
    let (rows, next) = work.scan(Table::Journal, "", work.cursor)?;
    let (mut replayed, mut arena) = (Replayed::default(), Bump::new());
    for row in rows {
        let entry = Entry::parse(&row.value);
        let decides = |Header { kind, code, .. }: &Header| {
            code.is_some() && matches!(kind, Kind::Decision | Kind::Input | Kind::Output)
        };
        if entry.as_ref().is_some_and(|entry| !decides(&entry.header) && entry.fault().is_none()) {
            continue;
        }
        arena.reset();
        let again = entry
            .as_ref()
            .ok_or("the entry cannot be read".into())
            .and_then(|entry| decide(work, &arena, other, &row.key, entry, None));
        let (tool, was) = entry.map_or((None, None), |entry| (entry.header.tool.map(Into::into), entry.header.code));
        let redecision = |now, reason| Redecision { entry: row.key.clone(), tool, was, now, reason };
        match again {
            Ok(decision) if Some(decision.code) == was => replayed.agreed += 1,
            Ok(decision) => replayed.changed.push(redecision(Some(decision.code), decision.reason)),
            Err(why) => replayed.not_replayable.push(redecision(None, why)),
        }
    }
    Ok(Page { items: vec![replayed], next })
}

/// Fails with why the entry cannot be decided again. With `facts`, it is traced, and they get the records read.
pub(super) fn decide(
    work: &Work,
    arena: &Bump,
    other: Option<&Policy>,
    key: &str,
    entry: &Entry,
    facts: Option<&mut Vec<(String, String, Option<JsonText>)>>,
) -> Result<Decision, String> {
    entry.fault().map_or(Ok(()), Err)?;
    let header = &entry.header;
    let payload = entry.payload.ok_or("the entry has been pruned")?;
    let own = other.is_none().then(|| work.stored_policy(header.policy.as_deref()?)).flatten();
    let policy = other.or(own.as_ref().map(|own| own.policy())).ok_or("the store does not have the entry's policy")?;
    if let Kind::Input | Kind::Output = header.kind {
        let stage = if header.kind == Kind::Input { Stage::Input } else { Stage::Output };
        return screen::redecide(policy, stage, json::lenient(arena, payload).unwrap_or_default());
    }
    let decided: Decided = serde_json::from_str(payload).map_err(|_| "the payload cannot be read")?;
    if decided.scrubbed {
        return Err("the call had secret arguments, which are not kept".into());
    }
    let extras = Extras::of(arena, &decided.caller, decided.confidence).map_err(|flaw| flaw.message().to_owned())?;
    let args = json::data(arena, decided.args.as_ref().map_or("null", |args| args.get()))
        .map_err(|flaw| flaw.message().to_owned())?;
    let (tool, now) =
        (header.tool.as_deref().unwrap_or_default(), entry.time().ok_or("the entry's time cannot be read")?);

    let (proposal, space) = (Proposal::named(policy, &decided.caller.agent, tool, &extras, now), entry.space(key));
    let witness = Witness::of_record(work, arena, policy, (&space, &header.dfid), decided.evidence);
    let mut judge = Judge::new(arena, &proposal, Some(&witness));
    if facts.is_some() {
        judge.start_trace();
    }
    let judged = verdict::decide(&mut judge, &witness, &decided.standing, args);
    if let Some(facts) = facts {
        *facts = witness.records_read();
    }
    match judged {
        Ok(judged) => Ok(judged.decision),
        Err(Halt::Failed(failure)) => Err(failure.message),
        Err(_) => Err("the entry does not record all that is now read".into()),
    }
}
