//! Reads the journal back: to show it, check it, decide it again and erase its old payloads.

mod prune;
mod replay;
mod seal;
mod verify;

pub(crate) use prune::prune;
pub(crate) use replay::replay;
pub(crate) use seal::seal;
pub(crate) use verify::verify;

use crate::protocol::{Export, Page, Table};
use crate::records::{Work, Worked};

pub(crate) fn export(work: &Work, Export { tenant, dfid }: &Export) -> Worked<Page<String>> {
    let prefix = match (tenant, dfid) {
        (None, None) => String::new(),
        (_, None) => work.space(tenant.as_deref()).key("", &[""]),
        (_, Some(dfid)) => work.space(tenant.as_deref()).key("", &[dfid, ""]),
    };
    let (rows, next) = work.scan(Table::Journal, &prefix, work.cursor)?;
    Ok(Page { items: rows.iter().map(|row| row.value.clone()).collect(), next })
}
