//! The gate between what an LLM agent proposes and what really happens.
//!
//! A [`Policy`] answers ACCEPT, REJECT or ESCALATE for one tool call. A [`Gate`] adds a store: it journals
//! each [`Decision`], keeps budgets, waits for people, and lets a [`Flow`] run each write at most once.
//! All of it is decided by one WebAssembly module, the same that the npm package runs.
//!
//! ```
//! use dimgate::{Call, Gate, Policy, Verdict, store::MemoryStore};
//! use serde_json::json;
//!
//! let policy = Policy::parse(
//!     "
//! agent:
//!   agent_id: finops
//!   contract: { allowed_policy_types: [terminate], allowed_environments: [DEV] }
//! context_store:
//!   instances: { i-1: { environment: PROD } }
//! ",
//! )?;
//! let gate = Gate::builder().policy(&policy).store(MemoryStore::default()).open()?;
//! let args = json!({ "resource_id": "i-1" });
//! let ran = gate.flow("finops").run(&Call::new("call-1", "terminate", &args), |_, _| unreachable!())?;
//! assert_eq!(ran.decision.verdict, Verdict::Reject);
//! assert_eq!(ran.decision.reason, "Instance i-1 is PROD; agent allowed_environments=['DEV']");
//! # Ok::<(), dimgate::Error>(())
//! ```

mod checked;
mod codec;
mod driver;
mod error;
mod facts;
mod flow;
mod gate;
mod model;
mod operator;
mod policy;
mod registry;
mod runtime;
pub mod store;

/// What crosses between this host and the kernel.
pub mod protocol {
    include!(concat!(env!("DIMGATE_MODULE_DIR"), "/protocol/mod.rs"));
}

pub use checked::Checked;
pub use codec::Args;
pub use error::Error;
pub use facts::{FactError, Lookup};
pub use flow::{Call, Compensated, Flow, Ran, ToolError};
pub use gate::{Gate, GateBuilder};
pub use model::Model;
pub use policy::{Policy, PolicyOptions, Proposal, read_text};
pub use protocol::{Approval, Code, Decision, FailureCode, Intent, Problem, Verdict};

/// The SHA-256 of `dimgate.wasm`, in hexadecimal.
pub const MODULE_SHA256: &str = env!("DIMGATE_MODULE_SHA256");

/// Makes the manual's sample a doctest.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;
