//! The Decision Integrity Module: all of dimgate that decides.
//!
//! The kernel has no clock, no randomness, no I/O and no threads. [`Kernel`] takes the commands of
//! [`protocol`] and answers with work for its host.

#![forbid(unsafe_code)]

mod audit;
mod bounds;
mod decide;
mod diff;
mod digest;
mod expr;
mod flow;
mod kernel;
mod policy;
/// What crosses between a host and the kernel.
pub mod protocol;
mod records;
mod registry;
mod roa;
mod scenario;
mod schema;
mod screen;
mod shield;
mod soa;
mod value;

pub use kernel::Kernel;
