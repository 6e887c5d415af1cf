//! The journal: one hash chain for each flow, so that unrelated flows commit without contending.
//!
//! An entry is one line of JSON: a header, its `hash`, and a `payload`. The hash is of the header's
//! bytes. The header has the payload's digest and the hash of the entry before, so an entry still
//! verifies once its payload is erased.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Space, Work, Worked, encode, failed};
use crate::digest;
use crate::protocol::{Code, FailureCode, Millis, Status, Verdict};
use crate::value::time;

/// The flow of what operators do to a tenant or to the store.
pub(crate) const OPERATOR_FLOW: &str = "operator";
pub(crate) const HEADS: &str = "flow";
/// A quote inside a JSON string is escaped, so neither mark can occur in a header.
const HASH_MARK: &str = ",\"hash\":\"";
const PAYLOAD_MARK: &str = "\",\"payload\":";
/// A key has twelve digits for an entry's number.
const SEQS: u64 = 1_000_000_000_000;
/// The times that an entry can state, and replay read again.
const TIMES: Range<Millis> = -62_135_596_800_000..253_402_300_800_000;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kind {
    #[default]
    Decision,
    Outcome,
    /// An outcome that came after its claim was closed.
    Late,
    /// A text from the user, and what its screens found.
    Input,
    /// Likewise, from a tool or a model.
    Output,
    Handshake,
    Approval,
    /// An operator's finding on a dead letter.
    Finding,
    Agent,
    Facts,
    Registry,
    /// A call of the agent's model, or the refusal of one.
    Model,
    Scenario,
    #[serde(rename = "SIMULATION_START")]
    SimulationStart,
    #[serde(rename = "SIMULATION_END")]
    SimulationEnd,
    Seal,
    Prune,
}

/// What an entry still says after pruning.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header<'h> {
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(crate) tenant: Option<Cow<'h, str>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(crate) simulation: Option<Cow<'h, str>>,
    pub(crate) dfid: Cow<'h, str>,
    /// Counted from 1 in each flow.
    pub(crate) seq: u64,
    pub(crate) time: String,
    pub(crate) kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) policy: Option<Cow<'h, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<Cow<'h, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tool: Option<Cow<'h, str>>,
    /// The intent's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call: Option<Cow<'h, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<Status>,
    /// Of a prune: entries older than this may lack their payloads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<Millis>,
    pub(crate) prev: Cow<'h, str>,
    pub(crate) digest: String,
}

/// Where a flow stands.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Head {
    pub(crate) seq: u64,
    pub(crate) hash: String,
    /// The ancestor whose limits it shares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) root: Option<String>,
    /// Model turns in a row, up to and with the newest, that have had only rejections.
    #[serde(default)]
    pub(crate) rejected_turns: usize,
    /// The last few, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) turns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<String>,
    /// For each tool, the calls that have succeeded.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) calls: BTreeMap<String, usize>,
}

impl Head {
    /// Counts a call that has succeeded, and gives its position among those of its tool.
    pub(crate) fn count_call(&mut self, tool: &str) -> usize {
        let count = self.calls.entry(tool.into()).or_default();
        std::mem::replace(count, *count + 1)
    }
}

/// One flow's chain. A change to `head` is stored with the next entry.
pub(crate) struct Chain<'c> {
    work: &'c Work<'c>,
    pub(crate) space: &'c Space,
    pub(crate) dfid: &'c str,
    head_key: String,
    pub(crate) head: Head,
}

/// The token makes a payload unguessable from its digest, once it is erased.
#[derive(Serialize)]
struct Salted<'s, P> {
    #[serde(flatten)]
    payload: P,
    commit: &'s str,
}

impl<'c> Chain<'c> {
    pub(crate) fn open(work: &'c Work<'c>, space: &'c Space, dfid: &'c str) -> Worked<Self> {
        if !TIMES.contains(&work.now) {
            return failed(FailureCode::BadRequest, "the time must lie in the years 1 to 9999");
        }
        let head_key = space.key(HEADS, &[dfid]);
        Ok(Self { head: work.records.get(&head_key)?.unwrap_or_default(), work, space, dfid, head_key })
    }

    /// `header` needs its kind, and whichever of the optional fields apply.
    pub(crate) fn append(&mut self, header: Header, payload: impl Serialize) {
        let payload = encode(&Salted { payload, commit: self.work.token });
        self.head.seq += 1;
        let mut entry = encode(&Header {
            tenant: self.space.tenant.as_deref().map(Into::into),
            simulation: self.space.simulation.as_deref().map(Into::into),
            dfid: self.dfid.into(),
            seq: self.head.seq,
            time: time::sortable(self.work.now),
            policy: self.work.policy.map(|policy| policy.digest.as_str().into()),
            prev: self.head.hash.as_str().into(),
            digest: digest::of_text(&payload),
            ..header
        });
        entry.pop();
        self.head.hash = digest::of_text(&entry);
        entry.reserve(payload.len() + 96);
        entry.extend([HASH_MARK, &self.head.hash, PAYLOAD_MARK, &payload, "}"]);
        self.work.records.append(entry_key(&self.head_key, self.head.seq), entry);
        self.work.records.put(&self.head_key, &self.head);
    }
}

/// `SPACE/DFID/SEQ`, which sorts a flow's entries in order.
pub(crate) fn entry_key(head_key: &str, seq: u64) -> String {
    format!("{}/{seq:012}", head_key.get(HEADS.len() + 1..).unwrap_or_default())
}

/// An entry as it is stored.
pub(crate) struct Entry<'e> {
    pub(crate) header: Header<'e>,
    /// The text that the hash is of.
    pub(crate) hashed: &'e str,
    pub(crate) hash: &'e str,
    pub(crate) payload: Option<&'e str>,
}

impl<'e> Entry<'e> {
    pub(crate) fn parse(text: &'e str) -> Option<Self> {
        let (hashed, rest) = text.split_once(HASH_MARK)?;
        let (hash, rest) = rest.split_at_checked(64)?;
        let payload = if rest == "\"}" { None } else { Some(rest.strip_prefix(PAYLOAD_MARK)?.strip_suffix('}')?) };
        let header = serde_json::from_str(text).ok().filter(|header: &Header| header.seq < SEQS)?;
        Some(Self { header, hashed, hash, payload })
    }

    /// A payload is an object, so an entry that has one ends otherwise.
    pub(crate) fn is_erased(text: &str) -> bool {
        text.ends_with("\"}")
    }

    /// What is wrong with the entry in itself, if anything.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let payload_differs = || self.payload.is_some_and(|payload| digest::of_text(payload) != self.header.digest);
        (digest::of_text(self.hashed) != self.hash || payload_differs()).then_some("the entry was edited")
    }

    /// The space that the entry names. A scenario's is told only by the entry's key.
    pub(crate) fn space(&self, key: &str) -> Space {
        Space::of_entry(key, self.header.tenant.as_deref(), self.header.simulation.as_deref())
    }

    pub(crate) fn belongs_at(&self, key: &str) -> bool {
        entry_key(&self.space(key).key(HEADS, &[&self.header.dfid]), self.header.seq) == key
    }

    pub(crate) fn time(&self) -> Option<Millis> {
        time::parse_timestamp(&self.header.time).map(|nanos| nanos.div_euclid(time::MILLISECOND) as Millis)
    }

    pub(crate) fn without_payload(&self) -> String {
        [self.hashed, HASH_MARK, self.hash, "\"}"].concat()
    }
}
