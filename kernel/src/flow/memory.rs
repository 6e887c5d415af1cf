//! An agent's last few decisions, of which its model is reminded.

use bumpalo::Bump;

use crate::decide::Extras;
use crate::protocol::{Caller, Decision, Millis};
use crate::records::{Work, Worked, encode};
use crate::value::text::Brief;
use crate::value::{Value, json};

pub(crate) const MEMORIES: &str = "memory";
const KEPT: usize = 20;

/// Each decision in words, with its time, oldest first.
pub(crate) type Memory = Vec<(Millis, String)>;

/// Each user and set of roles has its own, so that no model is shown what it did for somebody else.
fn key(work: &Work, caller: &Caller) -> String {
    let user = Extras::of(&Bump::new(), caller, None).ok().and_then(|extras| extras.user_id()).or(caller.user.clone());
    work.space(caller.tenant.as_deref())
        .key(MEMORIES, &[&caller.agent, &crate::digest::short(&[&encode(&(user, &caller.roles))])])
}

/// It keeps the feedback, and never the reason, which may quote facts.
pub(super) fn note(work: &Work, caller: &Caller, tool: &str, args: Value, decision: &Decision) -> Worked<()> {
    let key = key(work, caller);
    let mut memory: Memory = work.records.get(&key)?.unwrap_or_default();
    let line =
        format!("{} {}: {} {}", Brief(tool), Brief(json::write(args)), decision.verdict, Brief(&decision.feedback));
    memory.push((work.now, line.trim_end().into()));
    memory.drain(..memory.len().saturating_sub(KEPT));
    work.records.put(&key, &memory);
    Ok(())
}

pub(crate) fn recall(work: &Work, caller: &Caller, count: usize) -> Worked<Vec<String>> {
    let memory: Memory = if count == 0 { None } else { work.records.get(&key(work, caller))? }.unwrap_or_default();
    let older = memory.len().saturating_sub(count);
    Ok(memory.into_iter().skip(older).map(|(_, line)| line).collect())
}
