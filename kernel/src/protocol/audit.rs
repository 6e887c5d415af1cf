//! Commands on the journal. Each answers in pages, so that its memory does not grow with the journal.

use super::{Code, Millis};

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

    /// Checks every chain. The last page has the result.
    #[derive(Default)]
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct Verify {
        /// A digest from `Seal`, whose entries must all still be there.
        pub seal: Option<String>,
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

    /// Fixes where every chain stands. The last page has the result.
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
