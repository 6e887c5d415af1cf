//! What people do to a gate. None of it needs the policy.

use super::{FlowRef, Json, JsonText, Millis, Status};

messages! {
    /// Lists the approvals that wait for an answer.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct ListApprovals {
        /// Left out, every tenant's.
        pub tenant: Option<String>,
    }

    /// Reads one approval, answered or not.
    pub struct GetApproval {
        /// Its id.
        pub id: String,
    }

    /// A question to a person, bound to one call and to the reasons shown.
    pub struct Approval {
        /// It names the tenant too.
        pub id: String,
        /// Whose it is.
        pub tenant: Option<String>,
        /// The flow.
        pub dfid: String,
        /// The agent that proposed.
        pub agent: String,
        /// The id of the user that it acted for.
        pub user: Option<String>,
        /// The call's id in the flow.
        pub call_id: String,
        /// The tool.
        pub tool: String,
        /// The arguments, without secrets.
        pub args: Json,
        /// The tool's secret arguments, which show as `[secret]` and cannot be edited.
        pub secret: Vec<String>,
        /// Why a person is asked.
        pub reasons: Vec<String>,
        /// If set, who answers must have one of these.
        pub roles: Option<Vec<String>>,
        /// Whether somebody other than the user must approve.
        pub second_person: bool,
        /// When it was asked.
        pub created_at: Millis,
        /// When it can no longer be answered.
        pub expires_at: Millis,
        /// The answer, with its time.
        pub answer: Option<(Resolution, Millis)>,
    }

    /// A person's answer.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Resolution {
        /// What they chose.
        #[serde(rename = "type")]
        pub choice: Choice,
        /// Who they are.
        pub by: String,
        /// Their roles.
        pub roles: Vec<String>,
        /// Why, for the journal.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub why: Option<String>,
        /// With `reject`: what the model is told.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub message: Option<String>,
        /// With `edit`: the new arguments, whole.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub args: Option<JsonText>,
        /// With `edit`: the tool. Any other than the one asked about gets the call rejected.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tool: Option<String>,
    }

    /// What a person can answer.
    #[derive(Copy, Eq)]
    pub enum Choice {
        /// Run it as shown.
        Approve,
        /// Run it with other arguments.
        Edit,
        /// Do not run it.
        Reject,
    }

    /// Answers an approval. The first answer stands.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Resolve {
        /// The approval.
        pub id: String,
        /// The answer.
        pub resolution: Resolution,
        /// Names an answer that a framework may deliver again. It then answers no second question of the flow.
        pub once: Option<String>,
    }

    /// Lists the writes that failed, or whose outcome is not known.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct ListDeadLetters {
        /// Left out, every tenant's.
        pub tenant: Option<String>,
    }

    /// A write that needs an operator.
    pub struct DeadLetter {
        /// The intent's id. It names the tenant and the attempt too.
        pub id: String,
        /// Its flow and caller.
        pub flow: FlowRef,
        /// The call's id in the flow.
        pub call_id: String,
        /// The tool.
        pub tool: String,
        /// The arguments that it got, without secrets; null once pruned.
        pub args: Json,
        /// The key that it got.
        pub idempotency_key: String,
        /// A call that has reported nothing is `unknown`, whether it still runs or its process died.
        pub status: Status,
        /// What went wrong.
        pub error: Option<String>,
        /// When it last changed.
        pub since: Millis,
        /// Whether an operator has allowed a retry that has not yet come.
        pub may_retry: bool,
        /// Whether `args` are whole, so that it can be run again from them.
        pub has_whole_args: bool,
    }

    /// Says what became of a dead letter.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct SettleLetter {
        /// The intent's id.
        pub id: String,
        /// What the operator found.
        pub finding: Finding,
        /// With `succeeded`: the result that repeats of the call will get.
        pub result: Option<JsonText>,
        /// Who found it.
        pub by: String,
        /// Why, for the journal.
        pub why: Option<String>,
    }

    /// What an operator can say of a dead letter.
    #[derive(Copy, Eq)]
    pub enum Finding {
        /// It did its work.
        Succeeded,
        /// It failed, and stays failed.
        Failed,
        /// Nothing happened. It may run again, and its share of each limit is given back.
        NotRun,
        /// It may run once more, under the same key and share of each limit. It stays listed until then.
        Retry,
    }

    /// Stops an agent, or lets it go on.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct SetAgent {
        /// The agent.
        pub agent: String,
        /// Left out, the switch is for every tenant.
        pub tenant: Option<String>,
        /// True stops it.
        pub suspended: bool,
        /// Who did it.
        pub by: Option<String>,
        /// Why.
        pub why: Option<String>,
    }

    /// Writes records of the collections under `stored_facts`, all or none, and answers how many.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct PutFacts {
        /// Left out, the records serve every tenant that has none of its own under a key.
        pub tenant: Option<String>,
        /// YAML or JSON: `{collection: {key: record}}`. A null record is deleted.
        pub facts: String,
    }

    /// Lists the stored records of a collection.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct ListFacts {
        /// As given to `PutFacts`.
        pub tenant: Option<String>,
        /// The collection.
        pub collection: String,
    }
}
