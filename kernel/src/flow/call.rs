//! The record of a call that waits, runs or has run, and the guards against its repeats.

use serde::{Deserialize, Serialize};

use super::evidence::Fingerprints;
use super::limits::Share;
use crate::digest;
use crate::protocol::{FailureCode, FlowRef, JsonText, Millis, Outcome, Status};
use crate::records::{Space, Work, Worked, failed};

pub(crate) const CALLS: &str = "call";
/// The dead-letter list: guards, and the ids of failed calls.
pub(super) const LETTERS: &str = "letter";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Call {
    pub(crate) tool: String,
    /// Of the tool and the arguments as they were proposed.
    pub(crate) digest: String,
    pub(crate) state: State,
    pub(crate) attempt: u32,
    pub(crate) changed: Millis,
    /// Dropped once the call has succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) claim: Option<Claim>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) enum State {
    /// For the approval with this id.
    Waiting(String),
    /// In the gate with this id, unless its process has died.
    Running(String),
    Ended(Outcome),
    /// Its retry, the call with this id, has taken over its claim.
    Moved(String),
}

/// What is needed to settle a call or to run it again.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Claim {
    pub(crate) flow: FlowRef,
    pub(crate) call_id: String,
    pub(crate) policy: String,
    pub(crate) key: String,
    /// As the tool got them, without secrets. Pruning erases them.
    pub(crate) args: Option<JsonText>,
    /// The secret arguments that the call had.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) secret: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_read: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_undo: bool,
    /// Whether an earlier attempt under this claim may have had an effect.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) entered_before: bool,
    /// An operator allows one more attempt.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) may_retry: bool,
    /// This attempt has been confirmed, and so may have started.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) confirmed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) confidence: Option<f64>,
    /// Names the key under which its secrets were digested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) keyed_with: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) shares: Vec<Share>,
    /// The records of its business keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) holds: Vec<String>,
    /// The keys of its guards.
    pub(crate) guards: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) facts: Fingerprints,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expires_at: Option<Millis>,
}

/// A call id counts within its tenant, agent and flow.
pub(super) fn id_of(space: &Space, flow: &FlowRef, call_id: &str) -> String {
    space.id(
        "in_",
        &digest::short(&[space.tenant.as_deref().unwrap_or_default(), &flow.caller.agent, &flow.dfid, call_id]),
    )
}

/// What operators call one attempt, so that a finding on it can never close a later one.
pub(super) fn attempt_id(id: &str, attempt: u32) -> String {
    if attempt > 1 { format!("{attempt}:{id}") } else { id.into() }
}

impl Call {
    pub(super) fn get(work: &Work, id: &str) -> Worked<Option<Self>> {
        work.records.get(&Space::key_of(CALLS, id))
    }

    /// The call that now has the claim of the one with this id.
    pub(super) fn latest(work: &Work, mut id: String) -> Worked<Option<(String, Self)>> {
        // Cached records of different ages can form a ring. The failure is then never seen, since the commit
        // finds one of them stale. A mark that moves ever more rarely comes to lie in the ring.
        let (mut mark, mut steps) = (String::new(), 0_usize);
        while id != mark {
            steps += 1;
            if steps.is_power_of_two() {
                mark.clone_from(&id);
            }
            match Self::get(work, &id)? {
                Some(Self { state: State::Moved(next), .. }) => id = next,
                call => return Ok(call.map(|call| (id, call))),
            }
        }
        failed(FailureCode::StoreUnavailable, "the records of a call's retries form a ring")
    }

    pub(super) fn put(&self, work: &Work, id: &str) {
        work.records.put(&Space::key_of(CALLS, id), self);
    }

    /// `None` while it waits or runs.
    pub(crate) fn status(&self) -> Option<Status> {
        if let State::Ended(outcome) = &self.state { Some(outcome.status) } else { None }
    }

    /// That this attempt did nothing says nothing of the one before it.
    pub(super) fn status_if_not_run(&self) -> Status {
        if self.claim.as_ref().is_some_and(|claim| claim.entered_before) { Status::Unknown } else { Status::NotRun }
    }

    /// The id of the approval that it waits for.
    pub(super) fn awaited(&self) -> Option<&str> {
        if let State::Waiting(approval) = &self.state { Some(approval) } else { None }
    }

    pub(super) fn may_retry(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.may_retry)
    }

    pub(super) fn is_read(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.is_read)
    }
}

/// The writes of a flow with one tool and the same arguments whose outcomes are not yet known.
/// While it exists, another such call could be a retry that pays twice.
#[derive(Debug, Default, Deserialize, Serialize)]
pub(super) struct Guard {
    pub(super) calls: Vec<String>,
    /// While set, calls of this wave may join: they were proposed together, and are not retries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) wave: Option<String>,
}

impl Guard {
    pub(super) fn key(space: &Space, dfid: &str, digest: &str) -> String {
        space.key(LETTERS, &[dfid, digest])
    }

    pub(super) fn join(work: &Work, claim: &Claim, id: &str, wave: Option<&str>) -> Worked<()> {
        for key in &claim.guards {
            let new = || Self { calls: Vec::new(), wave: wave.map(Into::into) };
            let mut guard = work.records.get(key)?.unwrap_or_else(new);
            if guard.calls.iter().all(|other| other != id) {
                guard.calls.push(id.into());
                work.records.put(key, &guard);
            }
        }
        Ok(())
    }

    /// An unknown outcome closes the guard to every other call; a known one leaves it.
    pub(super) fn report(work: &Work, claim: &Claim, id: &str, status: Status) -> Worked<()> {
        for key in &claim.guards {
            let Some(mut guard) = work.records.get::<Self>(key)? else { continue };
            match status {
                Status::Suspended => {}
                Status::Unknown => guard.wave = None,
                Status::Succeeded | Status::Failed | Status::NotRun => guard.calls.retain(|other| other != id),
            }
            if guard.calls.is_empty() { work.records.delete(key) } else { work.records.put(key, &guard) }
        }
        Ok(())
    }

    /// Where a failed call is listed. It has a guard's form, and guards nothing.
    pub(super) fn failure_key(id: &str) -> String {
        Space::key_of(LETTERS, id)
    }
}
