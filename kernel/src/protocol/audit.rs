//! Commands on the journal. Each answers in pages, so that its memory does not grow with the journal.

use super::{Code, JsonText, Millis, TraceStep};

messages! {
    /// Gives journal entries as lines of JSON, flow by flow.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Export {
        /// Only this tenant's.
        pub tenant: Option<String>,
        /// Only this flow's, in `tenant` or else among the flows that have none.
        pub dfid: Option<String>,
    }

    /// Puts a part of an export into a store that holds nothing else.
    pub struct Import {
        /// The number of the first line, for faults.
        pub first_line: usize,
        /// The lines, in order.
        pub lines: Vec<String>,
    }

    /// The result of `Import`.
    #[derive(Default)]
    pub struct Imported {
        /// The digests of the policies that made its decisions.
        pub policies: Vec<String>,
        /// The lines that were left out, and why.
        pub faults: Vec<(String, String)>,
    }

    /// Checks every chain. The last page has the result.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Verify {
        /// A digest from `Seal`, whose entries must all still be there.
        pub seal: Option<String>,
        /// Only the chains under this prefix from `Select`, and the store's own. No fault is then left
        /// unlisted: each page has those that it found.
        pub within: Option<String>,
    }

    /// The result of `Verify`.
    #[derive(Default)]
    pub struct Verified {
        /// The chains seen.
        pub flows: usize,
        /// The entries seen.
        pub entries: usize,
        /// Those that have lost their payloads to `Prune`.
        pub pruned: usize,
        /// The faults found. The journal is whole if there are none.
        pub fault_count: usize,
        /// The first of them: the entry's key, and what is wrong.
        pub faults: Vec<(String, String)>,
    }

    /// Verifies the journal, and fixes where every chain stands. The last page has the result.
    pub struct Seal {}

    /// The result of `Seal`.
    #[derive(Default)]
    pub struct Sealed {
        /// Keep this outside the store.
        pub digest: String,
        /// The chains that it covers.
        pub flows: usize,
    }

    /// Decides journalled proposals again, each from the facts, totals and time that it met.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Replay {
        /// The handle of a policy to use in place of the one that each entry names.
        pub policy: Option<u32>,
    }

    /// The result of `Replay` for one page of the journal.
    #[derive(Default)]
    pub struct Replayed {
        /// Decisions that came out with the same code.
        pub agreed: usize,
        /// Those that came out with another.
        pub changed: Vec<Redecision>,
        /// Those that cannot be decided again.
        pub not_replayable: Vec<Redecision>,
    }

    /// A decision that replay did not confirm.
    pub struct Redecision {
        /// The entry's key.
        pub entry: String,
        /// Its tool, if the entry can be read.
        pub tool: Option<String>,
        /// Its code, likewise.
        pub was: Option<Code>,
        /// The code that it gets now, if any.
        pub now: Option<Code>,
        /// The new decision's reason, or why there is none.
        pub reason: String,
    }

    /// Finds a part of the journal: by default the latest run, or the real flows if there was none.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Select {
        /// This run.
        pub simulation_id: Option<String>,
        /// Or else these real flows.
        pub production: Option<Export>,
    }

    /// The result of `Select`.
    pub struct Selected {
        /// The run, unless the flows are real.
        pub simulation_id: Option<String>,
        /// What the keys of its entries start with.
        pub prefix: String,
    }

    /// Gives entries flow by flow, each decision with how it came about.
    pub struct Inspect {
        /// From `Select`.
        pub prefix: String,
    }

    /// One entry.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Inspected {
        /// Its key.
        pub key: String,
        /// Its text, as it is stored.
        pub line: String,
        /// Of a decision: its checks, made again from its evidence.
        pub trace: Vec<TraceStep>,
        /// The records that they read: the collection, the key, and the record if there was one.
        pub facts: Vec<(String, String, Option<JsonText>)>,
        /// Why a decision has no trace.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub untraced: Option<String>,
    }

    /// Gives a stored policy without its Context Store, unless it is missing or damaged.
    pub struct GetTerms {
        /// The policy's digest.
        pub digest: String,
    }

    /// Erases the arguments, results and facts of what is older than a time. The last page has the result.
    pub struct Prune {
        /// The time.
        pub before: Millis,
    }

    /// The result of `Prune`.
    #[derive(Default)]
    pub struct Pruned {
        /// Journal entries that lost their payloads.
        pub entries: usize,
        /// Records that lost theirs.
        pub records: usize,
    }
}
