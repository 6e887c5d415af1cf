//! A seal fixes where every chain stands. Whoever can write the store can rewrite a chain and its head
//! together; a digest that is kept elsewhere shows that.
//!
//! The heads are stored in pages, each under its digest and naming the page before it.

use serde::{Deserialize, Serialize};

use super::verify;
use crate::digest;
use crate::protocol::{FailureCode, Page, Row, Sealed, Table, Verify};
use crate::records::journal::{Chain, HEADS, Head, Header, Kind, OPERATOR_FLOW, entry_key};
use crate::records::{Space, Work, Worked, decode, encode, escape, failed};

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

/// A seal over a damaged journal would vouch for the damage, so it is verified first.
pub(crate) fn seal(work: &Work) -> Worked<Page<Sealed>> {
    let (after, so_far): (Option<String>, Option<Sealed>) = work.resume()?;
    if let Some(so_far) = so_far {
        return seal_page(work, after, so_far);
    }
    let Page { items, next } = verify(&Work { cursor: after.as_deref(), ..*work }, &Verify::default())?;
    match items.first().map(|verified| verified.faults.first()) {
        None => Ok(Page::unfinished(&(next, None::<Sealed>))),
        Some(None) => Ok(Page::unfinished(&(next, Some(Sealed::default())))),
        Some(Some((key, what))) => failed(
            FailureCode::StoreUnavailable,
            format!("the journal is not sealed, since it has a fault at `{key}`: {what}"),
        ),
    }
}

fn seal_page(work: &Work, after: Option<String>, Sealed { digest, flows }: Sealed) -> Worked<Page<Sealed>> {
    let (rows, next) = heads(work, "", after.as_deref())?;
    let page = SealPage { before: after.map(|_| digest), tips: rows.iter().map(tip).collect::<Worked<_>>()? };
    let sealed = Sealed { digest: digest::of_text(&encode(&page)), flows: flows + rows.len() };
    work.records.put(&page_key(&sealed.digest), &page);
    if next.is_some() {
        return Ok(Page::unfinished(&(next, Some(sealed))));
    }
    Chain::open(work, &Space::of_store(), OPERATOR_FLOW)?
        .append(Header { kind: Kind::Seal, ..Header::default() }, &sealed);
    Ok(Page::last(sealed))
}
