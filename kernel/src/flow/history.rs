//! What `flow.calls(tool)` reads: the calls that succeeded, cut down to what rules read, in pages.

use bumpalo::Bump;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::policy::Projection;
use crate::protocol::Millis;
use crate::records::{Space, Work, Worked};
use crate::value::{Value, json};

pub(crate) const PAGES: &str = "history";
const PAGE_CALLS: usize = 16;

/// One tool's history in one flow.
pub(crate) struct Of<'o> {
    pub(crate) space: &'o Space,
    pub(crate) dfid: &'o str,
    pub(crate) tool: &'o str,
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Page {
    /// What the policies of the time read. A later policy that reads more finds these calls missing.
    projections: Vec<Projection>,
    pub(crate) calls: Vec<Kept>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Kept {
    position: usize,
    projection: usize,
    pub(crate) time: Millis,
    call: Box<RawValue>,
}

impl Of<'_> {
    fn key(&self, position: usize) -> String {
        self.space.key(PAGES, &[self.dfid, self.tool, &(position / PAGE_CALLS).to_string()])
    }
}

/// `kept` is a call with `args` and `result`, cut down by `projection`. It is null if a part that rules
/// read is lost.
pub(crate) fn keep(work: &Work, of: &Of, position: usize, projection: &Projection, kept: Value) -> Worked<()> {
    let key = of.key(position);
    let mut page: Page = work.records.get(&key)?.unwrap_or_default();
    if page.projections.last() != Some(projection) {
        page.projections.push(projection.clone());
    }
    page.calls.push(Kept { position, projection: page.projections.len() - 1, time: work.now, call: json::raw(kept) });
    work.records.put(&key, &page);
    Ok(())
}

/// The calls of the page that holds position `end - 1`, up to that one. A call of which too little was
/// kept is null, so that a rule which reads it fails.
pub(super) fn before<'a>(
    work: &Work,
    arena: &'a Bump,
    of: &Of,
    wanted: Option<&Projection>,
    end: usize,
) -> Worked<&'a [Value<'a>]> {
    let last = end.saturating_sub(1);
    let (start, page) = (last - last % PAGE_CALLS, work.records.get::<Page>(&of.key(last))?.unwrap_or_default());
    let suffices = |kept: &&Kept| {
        page.projections.get(kept.projection).is_some_and(|own| wanted.is_none_or(|wanted| own.covers(wanted)))
    };
    Ok(arena.alloc_slice_fill_iter((start..end).map(|position| {
        let kept = page.calls.iter().find(|kept| kept.position == position).filter(suffices);
        kept.and_then(|kept| json::lenient(arena, kept.call.get()).ok()).unwrap_or_default()
    })))
}
