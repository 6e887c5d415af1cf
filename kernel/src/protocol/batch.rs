//! How a host runs commands that need the store.
//!
//! The host sends a [`Batch`] and gets a [`Reply`]: one [`Commit`] for all of it and a [`Step`] for each
//! job. It must
//!
//! 1. commit atomically, and only if every expected record has its expected version;
//! 2. otherwise send the same batch again with the `fresh` records, best while it holds their locks;
//! 3. act on no step until the commit has succeeded;
//! 4. have one batch of a gate in flight at a time.
//!
//! The kernel takes a record that it has not cached to be absent, and the commit checks that too.

use super::*;

commands! {
    /// A command that needs the store.
    Command -> Answer {
        Open -> (),
        Handshake -> Decision,
        OfferTools -> Vec<String>,
        Screen -> Screened,
        Hear -> (),
        Submit -> Ruling,
        Settle -> Settled,
        ListUndo -> Page<UndoStep>,
        ListApprovals -> Page<Approval>,
        GetApproval -> Approval,
        Resolve -> Approval,
        ListDeadLetters -> Page<DeadLetter>,
        SettleLetter -> DeadLetter,
        SetAgent -> (),
        PutFacts -> usize,
        ListFacts -> Page<(String, Json)>,
        Export -> Page<String>,
        Import -> Imported,
        Verify -> Page<Verified>,
        Seal -> Page<Sealed>,
        Replay -> Page<Replayed>,
        Prune -> Page<Pruned>,
        Select -> Selected,
        Inspect -> Page<Inspected>,
        GetTerms -> Option<JsonText>,
        Simulate -> Simulated,
        MarkRun -> (),
        Consult -> Consulted,
        Interpret -> Interpreted,
        PushPolicy -> Pushed,
        ShowPolicy -> Registered,
        Shield -> (u16, Json),
    }
}

messages! {
    /// Commands to decide in order and commit together.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Batch {
        /// Names the gate's cache, and its policy if one is loaded under it.
        pub handle: u32,
        /// The store's time, or the application's clock.
        pub now: Millis,
        /// `GATE.COUNT`, where `GATE` is random for each gate. It is the version of all that is written.
        pub token: String,
        /// Keys the digests of secret arguments.
        pub secret_key: Option<String>,
        /// The commands.
        pub jobs: Vec<Job>,
        /// After a conflict: the expected records that differed, as they are now.
        pub fresh: Option<Vec<(String, Option<Row>)>>,
    }

    /// A command, with all that the host has fetched for it so far.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Job {
        /// What to do.
        pub command: Command,
        /// For a command that answers in pages: the `next` of the page before.
        pub cursor: Option<String>,
        /// The live facts that it has asked for.
        pub facts: Option<Vec<Fetched>>,
        /// Each read that it has asked for, with its rows. After a conflict it may ask for others.
        pub rows: Option<Vec<(Read, Vec<Row>)>>,
        /// Likewise, each request that it has had for a model, with the reply.
        pub replies: Option<Vec<(ModelRequest, ModelReply)>>,
    }

    /// A live fact. With neither value nor error, there is no such record.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Fetched {
        /// The collection.
        pub collection: String,
        /// The record's key.
        pub key: String,
        /// The record.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub value: Option<JsonText>,
        /// Why the lookup failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
    }

    /// A record or a journal entry.
    pub struct Row {
        /// Printable ASCII.
        pub key: String,
        /// The token of the commit that wrote it.
        pub version: String,
        /// One line of text, opaque to the store.
        pub value: String,
    }

    /// The first line of the answer to a batch. One line follows for the value of each key in `put`,
    /// `append` and `erase`, in that order; as JSON strings they would all need escaping.
    pub struct Reply {
        /// What to check and write.
        pub commit: Commit,
        /// One for each job.
        pub steps: Vec<Step>,
    }

    /// The keys of one atomic change.
    #[derive(Default)]
    pub struct Commit {
        /// Every record that the batch read or writes, with the version that it must have, or none.
        pub expect: Vec<(String, Option<String>)>,
        /// Records to write.
        pub put: Vec<String>,
        /// Records to delete.
        pub delete: Vec<String>,
        /// New journal entries.
        pub append: Vec<String>,
        /// Journal entries to write again, without their payloads.
        pub erase: Vec<String>,
        /// Whether to drop old copies of erased rows afterwards, where the database has a way.
        pub forget: bool,
    }

    /// How far a job got.
    #[allow(clippy::large_enum_variant, reason = "nearly every step is an answer")]
    pub enum Step {
        /// Send it again with these facts added, each named by collection and key.
        NeedFacts(Vec<(String, String)>),
        /// Send it again with the rows of this read added.
        NeedRows(Read),
        /// Send it again with a model's replies to these requests added. They may be made at once.
        NeedReplies(Vec<ModelRequest>),
        /// It is done.
        Done(Answer),
        /// It has failed, and changed nothing.
        Failed(Failure),
    }

    /// A read that no commit checks.
    pub enum Read {
        /// The rows with these keys that exist.
        Get {
            /// Where to look.
            table: Table,
            /// The keys.
            keys: Vec<String>,
        },
        /// Rows in the order of their keys.
        Scan {
            /// Where to look.
            table: Table,
            /// Every key is greater than this.
            after: String,
            /// Every key is less than this.
            before: String,
            /// The most rows to give.
            limit: usize,
        },
    }

    /// A store has two tables.
    #[derive(Copy, Eq)]
    pub enum Table {
        /// State, which changes.
        Records,
        /// Entries, which only lose their payloads.
        Journal,
    }

    /// A part of a long answer.
    pub struct Page<T> {
        /// It may be empty and still have a next.
        pub items: Vec<T>,
        /// The job's cursor for the next page.
        pub next: Option<String>,
    }
}

impl Command {
    /// Who makes the command, if it is an agent's and not an operator's.
    pub fn caller(&self) -> Option<&Caller> {
        match self {
            Self::Handshake(Handshake { caller }) | Self::OfferTools(OfferTools { caller }) => Some(caller),
            Self::Screen(Screen { flow, .. })
            | Self::Hear(Hear { flow, .. })
            | Self::Submit(Submit { flow, .. })
            | Self::Settle(Settle { flow, .. })
            | Self::Consult(Consult { flow, .. })
            | Self::Interpret(Interpret { flow, .. })
            | Self::Shield(Shield { flow, .. }) => Some(&flow.caller),
            _ => None,
        }
    }
}

/// The jobs that a host puts in one batch at most.
pub const BATCH_JOBS: usize = 128;
/// How long a host waits for a live fact by default, in milliseconds.
pub const FACT_TIMEOUT: u64 = 5000;
/// How long a host waits for a locked store by default, in milliseconds.
pub const BUSY_TIMEOUT: u64 = 10_000;
