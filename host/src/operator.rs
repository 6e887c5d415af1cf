//! What people do to a gate: approvals, dead letters, the stop switch, stored facts and the audit trail.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

use crate::protocol::{
    Answer, Approval, Command, DeadLetter, Export, FailureCode, Finding, GetApproval, GetTerms, Inspect, Inspected,
    Intent, ListApprovals, ListDeadLetters, ListFacts, Millis, Page, Prune, Pruned, PutFacts, Replay, Replayed,
    Request, Resolution, Resolve, Seal, Sealed, Select, Selected, SetAgent, SettleLetter, Unload, Verified, Verify,
};
use crate::{Call, Error, Gate, Policy, Ran, ToolError};

impl Gate {
    /// The approvals that wait for an answer, oldest first: one tenant's, or every tenant's.
    pub fn approvals(&self, tenant: Option<&str>) -> Result<Vec<Approval>, Error> {
        let mut approvals =
            self.driver.pages(ListApprovals { tenant: tenant.map(Into::into) }).collect::<Result<Vec<_>, _>>()?;
        approvals.sort_by_key(|approval| approval.created_at);
        Ok(approvals)
    }

    /// One approval, answered or not.
    pub fn approval(&self, id: &str) -> Result<Approval, Error> {
        self.driver.ask(GetApproval { id: id.into() })
    }

    /// Answers an approval. The call runs when it is sent again, if it still passes.
    pub fn resolve(&self, id: &str, resolution: Resolution) -> Result<Approval, Error> {
        self.driver.ask(Resolve { id: id.into(), resolution, once: None })
    }

    /// The writes that failed or whose outcome is unknown, oldest first.
    pub fn dead_letters(&self, tenant: Option<&str>) -> Result<Vec<DeadLetter>, Error> {
        let mut letters =
            self.driver.pages(ListDeadLetters { tenant: tenant.map(Into::into) }).collect::<Result<Vec<_>, _>>()?;
        letters.sort_by_key(|letter| letter.since);
        Ok(letters)
    }

    /// Says what became of a dead letter, and gives the letter as it was.
    pub fn settle_letter(&self, finding: SettleLetter) -> Result<DeadLetter, Error> {
        self.driver.ask(finding)
    }

    /// Sends a dead letter through the gate again, under its old idempotency key.
    pub fn retry_letter(
        &self,
        letter: &DeadLetter,
        by: &str,
        tool: impl FnOnce(Value, &Intent) -> Result<Value, ToolError>,
    ) -> Result<Ran, Error> {
        if !letter.has_whole_args {
            return Err(Error::new(
                FailureCode::BadRequest,
                "the call's arguments are not kept whole; settle it as `retry` and send it again",
            ));
        }
        self.settle_letter(SettleLetter {
            id: letter.id.clone(),
            finding: Finding::Retry,
            result: None,
            by: by.into(),
            why: None,
        })?;
        self.flow_from(letter.flow.clone()).run(&Call::new(&letter.call_id, &letter.tool, &letter.args), tool)
    }

    /// Stops an agent or lets it go on, from its next call in every process.
    pub fn set_agent(&self, switch: SetAgent) -> Result<(), Error> {
        self.driver.ask(switch)
    }

    /// Writes `{collection: {key: record}}`, as YAML or JSON, into the collections under `stored_facts`.
    /// A null record is deleted. Gives the count of records.
    pub fn put_facts(&self, tenant: Option<&str>, facts: &str) -> Result<usize, Error> {
        self.driver.ask(PutFacts { tenant: tenant.map(Into::into), facts: facts.into() })
    }

    /// The stored records of a collection, with their keys.
    pub fn facts(
        &self,
        tenant: Option<&str>,
        collection: &str,
    ) -> impl Iterator<Item = Result<(String, Value), Error>> {
        self.driver.pages(ListFacts { tenant: tenant.map(Into::into), collection: collection.into() })
    }

    /// Journal entries as lines of JSON, flow by flow.
    pub fn export(&self, filter: Export) -> impl Iterator<Item = Result<String, Error>> {
        self.driver.pages(filter)
    }

    /// Checks every chain and, given a seal's digest, that all it covered is still there.
    pub fn verify(&self, seal: Option<&str>) -> Result<Verified, Error> {
        self.conclusion(Verify { seal: seal.map(Into::into), within: None })
    }

    /// Finds a run, or real flows, in the journal.
    pub fn select(&self, select: Select) -> Result<Selected, Error> {
        self.driver.ask(select)
    }

    /// The entries of a part of the journal, each decision with its trace.
    pub fn inspect(&self, part: &Selected) -> impl Iterator<Item = Result<Inspected, Error>> {
        self.driver.pages(Inspect { prefix: part.prefix.clone() })
    }

    /// Checks the chains of a part of the journal, and gives all that it finds, page by page.
    pub fn verify_part(&self, part: &Selected) -> impl Iterator<Item = Result<Verified, Error>> {
        self.driver.pages(Verify { seal: None, within: Some(part.prefix.clone()) })
    }

    /// A stored policy as JSON, without its Context Store.
    pub fn terms(&self, digest: &str) -> Result<Option<String>, Error> {
        self.driver.ask(GetTerms { digest: digest.into() })
    }

    /// Fixes where every chain stands, or fails if one has a fault. Keep the digest outside the store.
    pub fn seal(&self) -> Result<Sealed, Error> {
        self.conclusion(Seal {})
    }

    /// Erases the arguments, results and facts of what is older than `before`.
    pub fn prune(&self, before: Millis) -> Result<Pruned, Error> {
        self.conclusion(Prune { before })
    }

    /// Decides the journal again: each entry under its own policy, or all under `other`.
    pub fn replay(&self, other: Option<&Policy>) -> Result<Replayed, Error> {
        static HANDLES: AtomicU32 = AtomicU32::new(0);
        let handle = 1 + HANDLES.fetch_add(1, Ordering::Relaxed) % 1024;
        other
            .map(|policy| self.driver.with_instance(|instance| instance.setup(policy.load_under(handle))))
            .transpose()?;
        let all = self.driver.pages(Replay { policy: other.map(|_| handle) }).try_fold(
            Replayed::default(),
            |mut all, page| {
                let page = page?;
                all.agreed += page.agreed;
                all.changed.extend(page.changed);
                all.not_replayable.extend(page.not_replayable);
                Ok(all)
            },
        );
        self.driver.with_instance(|instance| instance.setup(Unload { handle })).and(all)
    }

    fn conclusion<T>(&self, request: impl Request<Command, Answer, Answer = Page<T>>) -> Result<T, Error> {
        self.driver
            .pages(request)
            .next()
            .unwrap_or_else(|| Err(Error::new(FailureCode::KernelFault, "the kernel gave no result")))
    }
}
