//! The kernel's state, and the dispatch of commands.

mod batch;
mod setup;

use bumpalo::Bump;

use crate::decide::check_encoded;
use crate::policy::{Compiled, Policy};
use crate::protocol::{Code, Decision, Failure, FailureCode, GATE_FAILED, Millis};

/// A check that needed a larger arena gives it back.
const KEPT_ARENA_BYTES: usize = 1 << 20;

/// Policies and the caches of gates, each under a handle that the host picks.
///
/// Nothing in it is the only copy of anything, so a host can drop it at any time and load its policies
/// into a new one. What a host owes a [`Batch`](crate::protocol::Batch) is stated there.
#[derive(Default)]
pub struct Kernel {
    policies: Vec<Option<Compiled>>,
    gates: std::collections::BTreeMap<u32, batch::Gate>,
    arena: Bump,
}

impl Kernel {
    /// The code for a request in the encoding of [`wire`](crate::protocol::wire).
    #[inline]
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
        if self.arena.allocated_bytes() > KEPT_ARENA_BYTES {
            self.arena = Bump::new()
        } else {
            self.arena.reset()
        }
        code
    }
}

#[inline]
fn policy(policies: &[Option<Compiled>], handle: u32) -> Option<&Policy<'_>> {
    policies.get(handle as usize)?.as_ref().map(Compiled::policy)
}

fn no_policy() -> Failure {
    Failure::new(FailureCode::BadRequest, "the policy is not loaded")
}
