//! Counts model turns that have nothing but rejections, so that a model cannot try for ever.

use crate::digest;
use crate::policy::Agent;
use crate::protocol::{Submit, Verdict};
use crate::records::journal::Head;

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
        head.input = Some(input);
        note_input(head);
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

/// The user has spoken, which gives the model new tries.
pub(crate) fn note_input(head: &mut Head) {
    (head.rejected_turns, head.turns) = (0, Vec::new());
}
