//! Rests a tool that keeps failing. After the cooldown one call may try; a success closes the breaker.

use serde::{Deserialize, Serialize};

use crate::policy::Breaker;
use crate::protocol::{Millis, Status};
use crate::records::{Space, Work, Worked};

#[derive(Default, Deserialize, Serialize)]
struct Failures {
    in_a_row: usize,
    last_try: Millis,
}

fn key(space: &Space, tool: &str) -> String {
    space.key("breaker", &[tool])
}

/// The failures in a row, and the time since the tool was last tried.
pub(super) fn failures(work: &Work, space: &Space, tool: &str) -> Worked<(usize, Millis)> {
    Ok(work
        .records
        .get::<Failures>(&key(space, tool))?
        .map_or((0, 0), |own| (own.in_a_row, work.now.saturating_sub(own.last_try))))
}

/// A call that goes through an open breaker starts the cooldown again, so that it is the only one.
pub(super) fn note_try(work: &Work, space: &Space, tool: &str, breaker: Breaker) -> Worked<()> {
    let (in_a_row, _) = failures(work, space, tool)?;
    if in_a_row >= breaker.failures {
        work.records.put(&key(space, tool), &Failures { in_a_row, last_try: work.now });
    }
    Ok(())
}

pub(super) fn note_outcome(work: &Work, space: &Space, tool: &str, status: Status) -> Worked<()> {
    match status {
        Status::Succeeded => work.records.delete(&key(space, tool)),
        Status::Failed | Status::Unknown | Status::NotRun => {
            let in_a_row = failures(work, space, tool)?.0 + 1;
            work.records.put(&key(space, tool), &Failures { in_a_row, last_try: work.now });
        }
        Status::Suspended => {}
    }
    Ok(())
}
