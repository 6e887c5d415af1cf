//! Policies in the store, by digest, so that their decisions can be made again.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Work, Worked};
use crate::policy::Compiled;
use crate::protocol::{Load, Table};

/// Compiled policies that are kept at a time, and their memory. Those used last stay.
const KEPT_BYTES: usize = 256 << 20;
const KEPT: usize = 256;

/// The policies that a gate has read from its store. `None` is one that is missing or damaged.
#[derive(Default)]
pub(crate) struct StoredPolicies(RefCell<Vec<(String, Option<Rc<Compiled>>)>>);

/// Whether the policy is new to the store. A small record marks it as kept, so that start-up need not
/// read a large one.
pub(crate) fn keep_policy(work: &Work) -> Worked<bool> {
    let is_kept = !work.fetch(Table::Records, vec![mark_key(&work.policy()?.digest)])?.is_empty();
    Ok(!is_kept && keep_made_policy(work)?)
}

/// For a policy that the job makes. It may hold the time, and so differ at each try, so nothing is
/// fetched for it.
pub(crate) fn keep_made_policy(work: &Work) -> Worked<bool> {
    let policy = work.policy()?;
    let mark = mark_key(&policy.digest);
    let is_new = work.records.text(&mark).is_none();
    if is_new {
        work.records.put(&mark, &work.now);
        work.records.put(&source_key(&policy.digest), &policy.document);
    }
    Ok(is_new)
}

fn mark_key(digest: &str) -> String {
    format!("policy/{digest}")
}

fn source_key(digest: &str) -> String {
    format!("source/{}", super::escape(digest))
}

impl Work<'_> {
    /// The stored policy with this digest, unless it is missing or damaged.
    pub(crate) fn stored_policy(&self, digest: &str) -> Option<Rc<Compiled>> {
        let kept = &mut *self.stored_policies.0.borrow_mut();
        if let Some(position) = kept.iter().position(|(kept, _)| kept == digest) {
            kept.get_mut(..=position)?.rotate_right(1);
            return kept.first()?.1.clone();
        }
        let source = self.records.text(&source_key(digest))?.to_string();
        let compiled = Compiled::load(&Load { source, ..Load::default() }, |_, _| ()).ok();
        let policy = compiled.filter(|compiled| compiled.policy().digest == digest).map(Rc::new);
        let mut bytes = 0;
        kept.retain(|(_, policy)| {
            bytes += policy.as_ref().map_or(0, |policy| policy.borrow_owner().allocated_bytes());
            bytes < KEPT_BYTES
        });
        kept.truncate(KEPT - 1);
        kept.insert(0, (digest.into(), policy.clone()));
        policy
    }
}
