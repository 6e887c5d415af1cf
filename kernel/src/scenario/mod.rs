//! Scenarios: reading them, standing in for their agent, and running them.

mod agent;
mod mock;
mod read;
pub(crate) mod runs;
mod simulate;

pub(crate) use read::{scenarios, settings};
pub(crate) use simulate::{OUTCOMES, simulate};
