//! All that a decision learnt from outside its policy. It is journalled with the decision.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::protocol::{Caller, Flaw, Millis};

/// Of a record that a decision read: a digest of its name, and one of its value.
pub(crate) type Fingerprint = (String, String);
pub(crate) type Fingerprints = Vec<Fingerprint>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The payload of a decision's entry.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Decided {
    pub(crate) call_id: String,
    pub(crate) caller: Caller,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) parent: Option<String>,
    /// As they were judged, before the policy's defaults. Left out if they cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) args: Option<Box<RawValue>>,
    /// As the tool got them, if the policy's defaults changed them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) filled_args: Option<Box<RawValue>>,
    /// Whether secrets were taken out, along with the facts, which may hold them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) scrubbed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) confidence: Option<f64>,
    pub(crate) reason: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) feedback: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) approval: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) undoes: Option<String>,
    pub(crate) standing: Standing,
    pub(crate) evidence: Evidence,
}

/// What is known of a call before any rule is applied.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Standing {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) flaw: Option<Flaw>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) suspended: bool,
    /// Earlier model turns in a row that had only rejections.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) rejected_turns: usize,
    /// How long ago it was proposed, in milliseconds.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) age: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) past: Option<Past>,
    /// Whether a call of the flow with the same arguments has an unknown outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_open_twin: bool,
    /// Whether an operator allows a retry of every such call.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) twins_may_retry: bool,
}

/// What has already happened under a call id or a business key.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Past {
    /// It was used with another tool or other arguments.
    Conflict,
    /// The call has succeeded or failed.
    Settled,
    /// The call may be running, or may have run. `abandoned` is false while it runs in this gate, or
    /// has paused itself.
    Open {
        abandoned: bool,
    },
    /// The call paused itself and this is its resume, or an operator allows a retry.
    Resumed,
    /// The claim is about to be run, after a wait.
    Confirming {
        expires_at: Option<Millis>,
        facts: Fingerprints,
    },
    /// A person has been asked.
    Pending {
        expires_at: Millis,
    },
    /// `rules` and `reasons` are digests of what the person was shown. An edit is bound to no reasons, since
    /// they quote the old arguments.
    Approved {
        by: String,
        age: Millis,
        asked_at: Millis,
        rules: Vec<String>,
        reasons: Option<Vec<String>>,
        facts: Fingerprints,
    },
    Denied {
        by: String,
        message: Option<String>,
    },
    /// The person made it a call of another tool.
    Redirected,
    /// It was approved, and then its facts changed.
    Stale,
}

/// What rules and limits asked for along the way.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Evidence {
    /// Live and stored records. Fixed ones are in the policy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) facts: Vec<Fact>,
    /// For each tool whose history was read, how many calls it had.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) calls: BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) totals: Vec<Used>,
    /// What was asked of the flow's sources and taint: a digest of each question, and the answer. Empty is no.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) answers: Vec<(String, String)>,
    /// The business key's digest, and what had happened under it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<(String, Option<Past>)>,
    /// Whether the call is a retry with other arguments than the attempt before it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retry_differs: bool,
    /// The tool's failures in a row, and how long ago it was last tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failures: Option<(usize, Millis)>,
}

/// With neither value nor error, there was no such record.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Fact {
    pub(crate) collection: String,
    pub(crate) key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
}

/// How much of a limit was used before the call.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Used {
    pub(crate) limit: String,
    pub(crate) measure: String,
    pub(crate) per: Vec<String>,
    pub(crate) used: rust_decimal::Decimal,
}
