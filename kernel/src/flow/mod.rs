//! Decisions that remember: at most once, limits, approvals and history.
//!
//! `submit` gathers what the store says of a call, `verdict` decides from that evidence alone, and
//! `submit` then writes what follows. The evidence is journalled, so replay runs the same `verdict`.

pub(crate) mod agents;
pub(crate) mod allowance;
pub(crate) mod approvals;
mod breaker;
pub(crate) mod call;
pub(crate) mod evidence;
pub(crate) mod facts;
pub(crate) mod history;
pub(crate) mod letters;
mod limits;
pub(crate) mod marks;
pub(crate) mod memory;
mod refused;
mod secrets;
pub(crate) mod settle;
mod sources;
mod standing;
mod subject;
pub(crate) mod submit;
pub(crate) mod turns;
pub(crate) mod undo;
pub(crate) mod verdict;
mod witness;

pub(crate) use secrets::Secrets;
pub(crate) use witness::Witness;

use crate::bounds;
use crate::protocol::{FailureCode, FlowRef};
use crate::records::journal::{Chain, HEADS, Head};
use crate::records::{Space, Work, Worked, failed};
use crate::value::text::Quoted;

/// Ids are journalled whole, so they are bounded.
pub(crate) fn check_id(what: &str, id: &str) -> Worked<()> {
    match id.len() {
        1..=bounds::NAME_BYTES => Ok(()),
        _ => failed(FailureCode::BadRequest, format!("the {what} must have from 1 to {} bytes", bounds::NAME_BYTES)),
    }
}

fn open<'c>(work: &'c Work<'c>, space: &'c Space, dfid: &'c str) -> Worked<Chain<'c>> {
    check_id("dfid", dfid)?;
    space.tenant.iter().try_for_each(|tenant| check_id("tenant", tenant))?;
    Chain::open(work, space, dfid)
}

/// Opens a flow's chain, and ties a new flow to the ancestor whose limits it shares.
pub(crate) fn enter<'c>(work: &'c Work<'c>, space: &'c Space, flow: &'c FlowRef) -> Worked<Chain<'c>> {
    let mut chain = open(work, space, &flow.dfid)?;
    if let Some(eldest) = flow.ancestors.iter().flatten().next() {
        check_id("parent", eldest)?;
        let root = work
            .records
            .get::<Head>(&space.key(HEADS, &[eldest]))?
            .and_then(|head| head.root)
            .unwrap_or_else(|| eldest.clone());
        // A parent that was named before its own first call may since have named a parent of its own.
        if chain.head.seq > 0 && chain.root() != root && chain.root() != eldest {
            return failed(
                FailureCode::BadRequest,
                format!("the flow {} has begun under another parent", Quoted(&flow.dfid)),
            );
        }
        chain.head.root = Some(root);
    }
    Ok(chain)
}

impl Chain<'_> {
    pub(crate) fn root(&self) -> &str {
        self.head.root.as_deref().unwrap_or(self.dfid)
    }
}
