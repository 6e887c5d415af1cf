//! Finds the part of the journal that somebody asks for.

use super::seal;
use crate::protocol::{Export, FailureCode, Select, Selected, Table};
use crate::records::{Work, Worked, failed};
use crate::scenario::runs;
use crate::value::text::Quoted;

/// What the keys of all real flows start with.
const REAL: &str = "@";

pub(crate) fn select(work: &Work, Select { simulation_id, production }: &Select) -> Worked<Selected> {
    let simulation_id = match (simulation_id, production) {
        (None, None) => work.records.get::<String>(runs::LATEST)?,
        _ => simulation_id.clone(),
    };
    let prefix = match (&simulation_id, production.as_ref().and_then(|filter| narrowed(work, filter))) {
        (Some(id), _) => ["sim.", &runs::prefix(id)].concat(),
        (None, Some(prefix)) => prefix,
        (None, None) => return Ok(Selected { simulation_id, prefix: REAL.into() }),
    };
    // Heads without entries, or entries without heads, are damage to be shown.
    if seal::heads(work, &prefix, None)?.0.is_empty() && work.scan(Table::Journal, &prefix, None)?.0.is_empty() {
        let what = simulation_id.map_or("such flow or tenant".into(), |id| format!("simulation {}", Quoted(&id)));
        return failed(FailureCode::NotFound, format!("the store has no {what}"));
    }
    Ok(Selected { simulation_id, prefix })
}

/// The prefix of a tenant's or a flow's entries, if the filter names one.
pub(super) fn narrowed(work: &Work, Export { tenant, dfid }: &Export) -> Option<String> {
    match (tenant, dfid) {
        (None, None) => None,
        (_, None) => Some(work.space(tenant.as_deref()).key("", &[""])),
        (_, Some(dfid)) => Some(work.space(tenant.as_deref()).key("", &[dfid, ""])),
    }
}
