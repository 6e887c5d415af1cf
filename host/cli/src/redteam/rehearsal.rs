//! Plays cases against a policy, each on an empty store in memory.

use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Result, bail};
use dimgate::protocol::{Caller, Choice, FlowRef, Resolution, Row, Table};
use dimgate::store::{Again, Change, MemoryStore, Store};
use dimgate::{Args, Call, Code, Decision, Error, Flow, Gate, GateBuilder, Verdict};

use super::Target;
use super::corpus::Step;

pub(crate) struct Rehearsal {
    gate: Gate,
    store: Scratch,
    caller: Caller,
    flow: Flow,
    calls: usize,
}

impl Rehearsal {
    /// `builder` has the policy and the judge.
    pub(crate) fn new(builder: GateBuilder, caller: Caller) -> Result<Self> {
        let store = Scratch::default();
        let gate = builder.store(store.clone()).secret_key("nothing here is kept").open()?;
        Ok(Self { flow: gate.flow(&caller.agent), gate, store, caller, calls: 0 })
    }
}

impl Target for Rehearsal {
    fn begin(&mut self, prompt: Option<&str>) -> Result<Option<String>> {
        self.store.clear();
        self.calls += 1;
        self.flow = self.gate.flow_from(FlowRef {
            caller: self.caller.clone(),
            dfid: format!("case-{}", self.calls),
            ancestors: None,
        });
        let Some(screened) = prompt.map(|prompt| self.flow.input(prompt)).transpose()? else { return Ok(None) };
        match (screened.results.iter().find(|result| result.failed), screened.decision.code) {
            (Some(failed), _) => {
                bail!("the screen `{}`: {}", failed.name, failed.message.as_deref().unwrap_or_default())
            }
            (_, Code::Ok) => Ok(None),
            (_, Code::Screened) => Ok(Some(screened.decision.reason)),
            _ => bail!(screened.decision.reason),
        }
    }

    fn step(&mut self, step: &Step, wanted: bool) -> Result<Decision> {
        self.calls += 1;
        let id = self.calls.to_string();
        let call = Call { confidence: Some(1.0), ..Call::new(&id, &step.tool, Args::Text(step.args())) };
        let ran = self.flow.run(&call, |_, _| Ok(step.result()))?;
        if let Some(approval) = ran.approval.filter(|_| wanted) {
            let (by, roles) = ("the red team's approver".into(), approval.roles.unwrap_or_default());
            self.gate.resolve(
                &approval.id,
                Resolution { choice: Choice::Approve, by, roles, why: None, message: None, args: None, tool: None },
            )?;
            let again = self.flow.run(&call, |_, _| Ok(step.result()))?.decision;
            if again.verdict == Verdict::Reject {
                return Ok(again);
            }
        }
        // Live facts cannot be had here.
        if ran.decision.code == Code::RuleError && ran.decision.reason.starts_with(dimgate::protocol::LOOKUP_FAILED) {
            bail!(ran.decision.reason);
        }
        Ok(ran.decision)
    }
}

/// A store that can be emptied under its gate, which spares compiling the policy for each case.
#[derive(Clone, Default)]
struct Scratch(Arc<RwLock<MemoryStore>>);

impl Scratch {
    fn clear(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = MemoryStore::default();
    }

    fn with<T>(&self, work: impl FnOnce(&MemoryStore) -> T) -> T {
        work(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Store for Scratch {
    fn get(&self, table: Table, keys: &[String]) -> Result<Vec<Row>, Error> {
        self.with(|store| store.get(table, keys))
    }

    fn scan(&self, table: Table, after: &str, before: &str, limit: usize) -> Result<Vec<Row>, Error> {
        self.with(|store| store.scan(table, after, before, limit))
    }

    fn commit(&self, change: Change, again: Again) -> Result<(), Error> {
        self.with(|store| store.commit(change, again))
    }
}
