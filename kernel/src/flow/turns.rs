//! Counts model turns that have nothing but rejections, so that a model cannot try for ever.

use serde_json::json;

use super::enter;
use crate::digest;
use crate::policy::Agent;
use crate::protocol::{Code, Decision, Input, Submit, Verdict};
use crate::records::journal::{Head, Header, Kind};
use crate::records::{Work, Worked};

/// The calls of this many turns may arrive mixed, and each turn still counts once.
const KNOWN_TURNS: usize = 4;

pub(super) fn is_exhausted(agent: &Agent, rejected_turns: usize) -> bool {
    agent.max_rejected_turns > 0 && rejected_turns >= agent.max_rejected_turns
}

/// Gives the rejected turns before this call's. A new turn counts as rejected until a call of it passes.
pub(super) fn begin(head: &mut Head, submit: &Submit) -> usize {
    let named = |name: &Option<String>| name.as_ref().map(|name| digest::short(&[name]));
    let Some(turn) = named(&submit.turn) else { return 0 };
    if let Some(input) = named(&submit.input).filter(|input| head.input.as_ref() != Some(input)) {
        (head.input, head.rejected_turns, head.turns) = (Some(input), 0, Vec::new());
    }
    if !head.turns.contains(&turn) {
        head.turns.insert(0, turn);
        head.turns.truncate(KNOWN_TURNS);
        head.rejected_turns += 1;
    }
    head.rejected_turns.saturating_sub(1)
}

/// For a turn that made no call, because it could not be read.
pub(crate) fn note_rejected(head: &mut Head) {
    head.rejected_turns += 1;
}

/// Whether the model has now used up its tries.
pub(super) fn end(head: &mut Head, submit: &Submit, agent: Option<&Agent>, verdict: Verdict) -> bool {
    if submit.turn.is_some() && verdict != Verdict::Reject {
        head.rejected_turns = 0;
    }
    submit.turn.is_some() && agent.is_some_and(|agent| is_exhausted(agent, head.rejected_turns))
}

pub(crate) fn input(work: &Work, Input { flow, text }: &Input) -> Worked<Decision> {
    let space = work.space(flow.caller.tenant.as_deref());
    let mut chain = enter(work, &space, flow)?;
    (chain.head.rejected_turns, chain.head.turns) = (0, Vec::new());
    let header = Header { kind: Kind::Input, agent: Some(flow.caller.agent.as_str().into()), ..Header::default() };
    chain.append(
        header,
        json!({ "bytes": text.len(), "digest": digest::keyed(work.secret_key.unwrap_or_default(), &[text]) }),
    );
    Ok(Decision::new(Code::Ok, "the input is noted".into(), String::new()))
}
