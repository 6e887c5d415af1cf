//! A seal fixes where every chain stands. Whoever can write the store can rewrite a chain and its head
//! together; a digest that is kept elsewhere shows that.
//!
//! The heads are stored in pages, each under its digest and naming the page before it.

use serde::{Deserialize, Serialize};

use crate::digest;
use crate::protocol::{Page, Row, Sealed, Table};
use crate::records::journal::{Chain, HEADS, Head, Header, Kind, OPERATOR_FLOW, entry_key};
use crate::records::{Space, Work, Worked, decode, encode, escape};

/// The key and the hash of a chain's last entry.
pub(super) type Tip = (String, String);

#[derive(Deserialize, Serialize)]
pub(super) struct SealPage {
    pub(super) before: Option<String>,
    pub(super) tips: Vec<Tip>,
}

pub(super) fn page_key(digest: &str) -> String {
    format!("seal/{}", escape(digest))
}

/// One page of the heads of the chains under `prefix`, and the key that the next comes after.
pub(super) fn heads<'w>(work: &Work<'w>, prefix: &str, after: Option<&str>) -> Worked<(&'w [Row], Option<String>)> {
    work.scan(Table::Records, &format!("{HEADS}/{prefix}"), after)
}

pub(super) fn tip(head: &Row) -> Worked<Tip> {
    decode::<Head>(&head.key, &head.value).map(|Head { seq, hash, .. }| (entry_key(&head.key, seq), hash))
}

pub(crate) fn seal(work: &Work) -> Worked<Page<Sealed>> {
    let (after, Sealed { digest, flows }): (Option<String>, Sealed) = work.resume()?;
    let (rows, next) = heads(work, "", after.as_deref())?;
    let page = SealPage { before: after.map(|_| digest), tips: rows.iter().map(tip).collect::<Worked<_>>()? };
    let sealed = Sealed { digest: digest::of_text(&encode(&page)), flows: flows + rows.len() };
    work.records.put(&page_key(&sealed.digest), &page);
    if next.is_some() {
        return Ok(Page::unfinished(&(next, sealed)));
    }
    Chain::open(work, &Space::of_store(), OPERATOR_FLOW)?
        .append(Header { kind: Kind::Seal, ..Header::default() }, &sealed);
    Ok(Page::last(sealed))
}
