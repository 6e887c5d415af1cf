//! Every limit on input, in one place. `docs/policy.md` states them for users.

const MIB: usize = 1 << 20;

/// The arguments of one proposal, as compact JSON.
pub(crate) const PROPOSAL_BYTES: usize = 8 * MIB;
/// A result that is kept for replay and for history rules, and a record that is looked up.
pub(crate) const RESULT_BYTES: usize = 8 * MIB;
/// A policy file, and what its aliases expand to.
pub(crate) const POLICY_BYTES: usize = crate::protocol::wire::FILE_BYTES;
/// Lists and maps inside one another, in data and in expressions.
pub(crate) const NESTING: usize = crate::protocol::wire::NESTING;
/// Evaluation steps for one decision, schema and rules together. Enough to visit every value of the
/// largest proposal twice.
pub(crate) const STEPS: usize = 10_000_000;
/// Text that one step may scan or copy.
pub(crate) const BYTES_PER_STEP: usize = 16;
/// Live and stored records that one decision may look up.
pub(crate) const FACTS: usize = 1000;
/// Proposals in one reply of a model.
pub(crate) const PROPOSALS: usize = 100;
/// Each text of a model's exchange is cut here in the journal.
pub(crate) const MODEL_TEXT_BYTES: usize = MIB;
/// The id of a tenant, a flow or a call.
pub(crate) const NAME_BYTES: usize = 1024;
/// A value that a message quotes is cut here.
pub(crate) const QUOTED_CHARS: usize = 120;
/// So is a list of allowed values that a model is told.
pub(crate) const LISTED_CHARS: usize = 1000;
/// Mistakes reported for one file.
pub(crate) const PROBLEMS: usize = 100;

/// The decision has used up its steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutOfSteps;

/// The steps that a decision has left.
#[derive(Debug)]
pub(crate) struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(STEPS)
    }
}

impl Budget {
    #[inline(always)]
    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), OutOfSteps> {
        self.0 = self.0.saturating_sub(steps);
        if self.is_spent() { Err(OutOfSteps) } else { Ok(()) }
    }

    #[inline(always)]
    pub(crate) fn scan(&mut self, bytes: usize) -> Result<(), OutOfSteps> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    #[inline(always)]
    pub(crate) fn is_spent(&self) -> bool {
        self.0 == 0
    }
}
