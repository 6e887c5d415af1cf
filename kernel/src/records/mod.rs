//! What the kernel keeps in a store, and how a command reads and changes it.

mod cache;
pub(crate) mod journal;
mod keys;
mod policies;
mod transaction;

pub(crate) use cache::Cache;
pub(crate) use keys::{Space, escape};
pub(crate) use policies::{StoredPolicies, keep_made_policy, keep_policy};
pub(crate) use transaction::Transaction;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::policy::Policy;
use crate::protocol::{Failure, FailureCode, Fetched, Json, Millis, ModelReply, ModelRequest, Page, Read, Row, Table};
use crate::value::Output;

/// Why a job stops short of its answer. Whatever it wrote is dropped.
#[derive(Debug)]
pub(crate) enum Halt {
    NeedFacts(Vec<(String, String)>),
    NeedRows(Read),
    NeedReplies(Vec<ModelRequest>),
    Failed(Failure),
}

pub(crate) type Worked<T> = Result<T, Halt>;

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub(crate) fn failed<T>(code: FailureCode, message: impl Into<String>) -> Worked<T> {
    Err(Failure::new(code, message).into())
}

pub(crate) fn decode<'t, T: serde::Deserialize<'t>>(key: &str, text: &'t str) -> Worked<T> {
    serde_json::from_str(text)
        .or_else(|error| failed(FailureCode::StoreUnavailable, format!("the record `{key}` is damaged: {error}")))
}

pub(crate) fn encode(record: &impl Serialize) -> String {
    Output::default().json(record).into_text()
}

/// Rows in one page of a scan.
const PAGE_ROWS: usize = 500;

/// All that one job can see. A job is run from its start each time that the host has fetched more.
#[derive(Clone, Copy)]
pub(crate) struct Work<'w> {
    pub(crate) records: &'w Transaction<'w>,
    pub(crate) policy: Option<&'w Policy<'w>>,
    pub(crate) stored_policies: &'w StoredPolicies,
    pub(crate) now: Millis,
    pub(crate) token: &'w str,
    pub(crate) secret_key: Option<&'w str>,
    pub(crate) cursor: Option<&'w str>,
    pub(crate) facts: &'w [Fetched],
    pub(crate) rows: &'w [(Read, Vec<Row>)],
    pub(crate) replies: &'w [(ModelRequest, ModelReply)],
    pub(crate) simulation: Option<Simulation<'w>>,
}

/// A scenario being run. Its records lie apart from all others.
#[derive(Clone, Copy)]
pub(crate) struct Simulation<'w> {
    pub(crate) id: &'w str,
    pub(crate) key: &'w str,
    /// What stands in for live and stored facts.
    pub(crate) facts: &'w Json,
}

impl<'w> Work<'w> {
    pub(crate) fn policy(&self) -> Worked<&'w Policy<'w>> {
        self.policy.map_or_else(|| failed(FailureCode::BadRequest, "this gate was opened without a policy"), Ok)
    }

    /// The part of a token that is the same for every commit of a gate.
    pub(crate) fn gate_id(&self) -> &'w str {
        self.token.rsplit_once('.').map_or(self.token, |(gate, _)| gate)
    }

    pub(crate) fn space(&self, tenant: Option<&str>) -> Space {
        Space::new(tenant, self.simulation)
    }

    fn read(&self, read: Read) -> Worked<&'w [Row]> {
        let answered = self.rows.iter().find(|(asked, _)| *asked == read);
        answered.map(|(_, rows)| rows.as_slice()).ok_or(Halt::NeedRows(read))
    }

    /// A reply for each request, in order.
    pub(crate) fn ask_model(&self, mut requests: Vec<ModelRequest>) -> Worked<Vec<&'w ModelReply>> {
        let reply_to = |request: &ModelRequest| Some(&self.replies.iter().find(|(asked, _)| asked == request)?.1);
        requests.iter().map(reply_to).collect::<Option<_>>().ok_or_else(|| {
            requests.retain(|request| reply_to(request).is_none());
            Halt::NeedReplies(requests)
        })
    }

    /// The rows with these keys that exist. No commit checks that they stay so.
    pub(crate) fn fetch(&self, table: Table, keys: Vec<String>) -> Worked<&'w [Row]> {
        if keys.is_empty() { Ok(&[]) } else { self.read(Read::Get { table, keys }) }
    }

    /// One page of the rows whose keys start with `prefix`, and the key that the next page comes after.
    pub(crate) fn scan(&self, table: Table, prefix: &str, after: Option<&str>) -> Worked<(&'w [Row], Option<String>)> {
        let after = after.filter(|after| *after > prefix).unwrap_or(prefix).into();
        let rows = self.read(Read::Scan { table, after, before: format!("{prefix}\u{7f}"), limit: PAGE_ROWS })?;
        Ok((rows, rows.get(PAGE_ROWS - 1).map(|last| last.key.clone())))
    }

    /// The state that the page before left in the cursor.
    pub(crate) fn resume<T: DeserializeOwned + Default>(&self) -> Worked<T> {
        let parsed = self.cursor.map_or_else(|| Ok(T::default()), serde_json::from_str);
        parsed.or_else(|_| failed(FailureCode::BadRequest, "the cursor is not from this command"))
    }
}

impl<T> Page<T> {
    /// A page with nothing in it yet, from which the job goes on in `state`.
    pub(crate) fn unfinished(state: &impl Serialize) -> Self {
        Self { items: Vec::new(), next: Some(encode(state)) }
    }

    pub(crate) fn last(item: T) -> Self {
        Self { items: vec![item], next: None }
    }
}
