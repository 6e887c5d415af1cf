//! The kernel's state, and the dispatch of commands.

mod batch;
mod setup;

use bumpalo::Bump;

use crate::decide::check_encoded;
use crate::policy::{Compiled, Policy};
use crate::protocol::{Code, Decision, Failure, FailureCode, GATE_FAILED, Millis};

/// Small enough to stay in the processor's first cache. A check that needed more gives it back.
const ARENA_BYTES: usize = 8000;
const ARENA_SLACK_BYTES: usize = 2000;

/// Policies and the caches of gates, each under a handle that the host picks.
///
/// Nothing in it is the only copy of anything, so a host can drop it at any time and load its policies
/// into a new one. What a host owes a [`Batch`](crate::protocol::Batch) is stated there.
#[derive(Default)]
pub struct Kernel {
    policies: Vec<Option<Compiled>>,
    gates: std::collections::HashMap<u32, batch::Gate, foldhash::fast::FixedState>,
    arena: Bump,
}

impl Kernel {
    /// The code for a request in the encoding of [`wire`](crate::protocol::wire).
    #[inline(always)]
    pub fn check(&mut self, handle: u32, request: &[u8], now: Millis) -> Code {
        self.decide(handle, request, now, None)
    }

    /// The whole decision for the same request.
    pub fn explain(&mut self, handle: u32, request: &[u8], now: Millis) -> Decision {
        let mut words = None;
        let code = self.decide(handle, request, now, Some(&mut words));
        words.unwrap_or_else(|| Decision::new(code, no_policy().message, GATE_FAILED.into()))
    }

    #[inline(never)]
    fn decide(&mut self, handle: u32, request: &[u8], now: Millis, words: Option<&mut Option<Decision>>) -> Code {
        let Some(policy) = policy(&self.policies, handle) else { return Code::KernelFault };
        let code = check_encoded(&self.arena, policy, request, now, words);
        // Resetting costs as much as a rule does, so the arena first fills up.
        if self.arena.chunk_capacity() < ARENA_SLACK_BYTES || self.arena.allocated_bytes() > ARENA_BYTES * 2 {
            self.empty_arena();
        }
        code
    }

    #[cold]
    fn empty_arena(&mut self) {
        match self.arena.allocated_bytes() {
            bytes if (ARENA_BYTES..=ARENA_BYTES * 2).contains(&bytes) => self.arena.reset(),
            _ => self.arena = Bump::with_capacity(ARENA_BYTES),
        }
    }
}

#[inline(always)]
fn policy(policies: &[Option<Compiled>], handle: u32) -> Option<&Policy<'_>> {
    policies.get(handle as usize)?.as_ref().map(Compiled::policy)
}

fn no_policy() -> Failure {
    Failure::new(FailureCode::BadRequest, "the policy is not loaded")
}
