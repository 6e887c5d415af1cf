//! A run of scenarios: its marks in the journal, and the keys that keep its flows together and in order.

use serde_json::json;

use crate::digest;
use crate::flow::check_id;
use crate::protocol::{Json, MarkRun};
use crate::records::journal::{Chain, Header, Kind};
use crate::records::{Simulation, Work, Worked};

/// The record with the id of the run that started last.
pub(crate) const LATEST: &str = "run/latest";
/// The flow of a run's marks.
const MARKS: &str = "run";

/// What the key of each of a run's spaces starts with.
pub(crate) fn prefix(simulation_id: &str) -> String {
    digest::short(&[simulation_id]) + "."
}

/// The key of a new space in the run.
pub(super) fn next_key(work: &Work, simulation_id: &str) -> Worked<String> {
    let prefix = prefix(simulation_id);
    let counter = format!("run/{prefix}");
    let number = work.records.get::<u64>(&counter)?.unwrap_or(0) + 1;
    work.records.put(&counter, &number);
    Ok(format!("{prefix}{number:09}"))
}

pub(crate) fn mark(work: &Work, MarkRun { simulation_id, ended, about }: &MarkRun) -> Worked<()> {
    check_id("simulation id", simulation_id)?;
    let key = prefix(simulation_id) + "000000000";
    let inside = Work { simulation: Some(Simulation { id: simulation_id, key: &key, facts: &Json::Null }), ..*work };
    let kind = if *ended { Kind::SimulationEnd } else { Kind::SimulationStart };
    Chain::open(&inside, &inside.space(None), MARKS)?
        .append(Header { kind, ..Header::default() }, json!({ "about": about }));
    work.records.put(LATEST, simulation_id);
    Ok(())
}
