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
use crate::records::journal::Entry;
use crate::records::{Work, Worked, encode};

/// The prefix of the store's own chain, which has the prunes. It sorts after all others.
const OF_STORE: &str = "~";

/// A part of the journal that has lost payloads is followed by the store's own chain, which accounts for that.
pub(crate) fn export(work: &Work, filter: &Export) -> Worked<Page<String>> {
    let (after, mut has_erased): (Option<String>, bool) = work.resume()?;
    let is_in_store = after.as_ref().is_some_and(|key| key.starts_with(OF_STORE));
    let part = select::narrowed(work, filter).filter(|_| !is_in_store);
    let (rows, next) = work.scan(Table::Journal, part.as_deref().unwrap_or_default(), after.as_deref())?;
    has_erased |= part.is_some() && rows.iter().any(|row| Entry::is_erased(&row.value));
    let next = next.or_else(|| (has_erased && part.is_some()).then(|| OF_STORE.into()));
    let items = rows.iter().map(|row| row.value.clone()).collect();
    Ok(Page { items, next: next.map(|next| encode(&(Some(next), has_erased))) })
}
