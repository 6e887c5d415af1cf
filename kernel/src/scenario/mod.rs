//! Scenarios: reading them, standing in for their agent, and running them.

mod mock;
mod read;
mod simulate;

pub(crate) use read::{scenarios, settings};
pub(crate) use simulate::{OUTCOMES, simulate};
