//! Reads the journal back: to show it, check it, decide it again and erase its old payloads.

mod import;
mod inspect;
mod prune;
mod replay;
mod seal;
mod select;
mod verify;

pub(crate) use import::import;
pub(crate) use inspect::{inspect, terms};
pub(crate) use prune::prune;
pub(crate) use replay::replay;
pub(crate) use seal::seal;
pub(crate) use select::select;
pub(crate) use verify::verify;

use crate::protocol::{Export, Page, Table};
use crate::records::{Work, Worked};

pub(crate) fn export(work: &Work, filter: &Export) -> Worked<Page<String>> {
    let prefix = select::narrowed(work, filter).unwrap_or_default();
    let (rows, next) = work.scan(Table::Journal, &prefix, work.cursor)?;
    Ok(Page { items: rows.iter().map(|row| row.value.clone()).collect(), next })
}
