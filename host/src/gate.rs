//! A policy with a store behind it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::driver::{Clock, Driver, Turns};
use crate::facts::{FactError, LiveFacts, Lookup};
use crate::protocol::{
    Caller, FailureCode, FlowRef, MarkRun, Millis, Open, Scenario, Settle, Settled, Shield, Simulate, Simulated,
};
use crate::store::{self, Store};
use crate::{Error, Flow, Model, Policy};

/// Decides calls against a policy and a store, and journals each. Threads can share a gate or its clones;
/// their commits are then grouped.
///
/// ```
/// use dimgate::{Call, Code, Gate, Policy, store::MemoryStore};
/// use serde_json::json;
///
/// let policy = Policy::parse(
///     "
/// agent: { agent_id: payer, contract: { allowed_policy_types: [pay] } }
/// live_facts: [payees]
/// tools:
///   pay: { rules: [{ require: 'payees[args.to].verified' }] }
/// limits:
///   - { name: daily, sum: args.amount, max: 100, window: 24h }
/// ",
/// )?;
/// let gate = Gate::builder()
///     .policy(&policy)
///     .store(MemoryStore::default())
///     .facts("payees", |lookup| Ok((lookup.key == "ann").then(|| json!({ "verified": true }))))
///     .open()?;
/// let (flow, args) = (gate.flow("payer"), json!({ "to": "ann", "amount": 60 }));
/// let pay = |id| flow.run(&Call::new(id, "pay", &args), |_, _| Ok(json!("paid")));
/// assert_eq!(pay("first")?.decision.code, Code::Ok);
/// assert_eq!(pay("second")?.decision.code, Code::LimitExceeded);
/// # Ok::<(), dimgate::Error>(())
/// ```
#[derive(Clone)]
pub struct Gate {
    pub(crate) driver: Arc<Driver>,
}

/// The settings of a [`Gate`].
#[derive(Default)]
#[must_use]
pub struct GateBuilder {
    policy: Option<Policy>,
    store: Option<Box<dyn Store>>,
    facts: LiveFacts,
    model: Option<Box<dyn Model>>,
    clock: Option<Clock>,
    secret_key: Option<String>,
}

impl Gate {
    /// Starts from the defaults.
    pub fn builder() -> GateBuilder {
        GateBuilder::default()
    }

    /// A new flow of an agent. Give it a [`dfid`](Flow::dfid) to go on with an earlier one.
    pub fn flow(&self, agent: &str) -> Flow {
        let caller = Caller { agent: agent.into(), ..Caller::default() };
        self.flow_from(FlowRef { caller, dfid: uuid::Uuid::now_v7().to_string(), ancestors: None })
    }

    /// The flow that a dead letter or another message names.
    pub fn flow_from(&self, reference: FlowRef) -> Flow {
        Flow { gate: self.clone(), reference }
    }

    /// The time by the gate's clock, or else by its store's.
    pub fn now(&self) -> Millis {
        self.driver.now()
    }

    /// Reports an outcome by the call's id, for a caller that does not have the [`Intent`](crate::Intent).
    pub fn settle(&self, report: Settle) -> Result<Settled, Error> {
        self.driver.ask(report)
    }

    /// Answers a request of the Shield protocol with an HTTP status and a body.
    pub fn shield(&self, request: Shield) -> Result<(u16, Value), Error> {
        self.driver.ask(request)
    }

    /// Journals the start or the end of a run of scenarios.
    pub fn mark_run(&self, mark: MarkRun) -> Result<(), Error> {
        self.driver.ask(mark)
    }

    /// Runs a scenario apart from all real flows and budgets. No tool runs. A task is put to the gate's
    /// [model](GateBuilder::model), or else to the mock agent.
    pub fn simulate(&self, simulation_id: &str, scenario: &Scenario) -> Result<Simulated, Error> {
        let model = self.driver.model.as_ref().map(|model| model.name().into());
        self.driver.ask(Simulate { simulation_id: simulation_id.into(), scenario: scenario.clone(), model })
    }
}

impl GateBuilder {
    /// Without a policy, the registry in the store decides.
    pub fn policy(self, policy: &Policy) -> Self {
        Self { policy: Some(policy.clone()), ..self }
    }

    /// By default, SQLite in `.dimgate/journal.db`.
    pub fn store(self, store: impl Store + 'static) -> Self {
        self.boxed_store(Box::new(store))
    }

    /// For a store from [`store::open`].
    pub fn boxed_store(self, store: Box<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Looks up the records of a collection under the policy's `live_facts`, afresh for each decision.
    /// A collection without a source rejects every call that reads it.
    pub fn facts(
        mut self,
        collection: &str,
        source: impl Fn(&Lookup) -> Result<Option<Value>, FactError> + Send + Sync + 'static,
    ) -> Self {
        self.facts.sources.insert(collection.into(), Arc::new(source));
        self
    }

    /// How long a lookup may take before its call is rejected; 5 seconds by default.
    pub fn fact_timeout(mut self, timeout: Duration) -> Self {
        self.facts.timeout = timeout;
        self
    }

    /// The model that judges screens and answers the tasks of scenarios. Without one, such a screen blocks.
    pub fn model(self, model: impl Model + 'static) -> Self {
        Self { model: Some(Box::new(model)), ..self }
    }

    /// Milliseconds since 1970, in place of the store's time.
    pub fn clock(self, clock: impl Fn() -> Millis + Send + Sync + 'static) -> Self {
        self.optional_clock(move || Some(clock()))
    }

    /// Like [`clock`](Self::clock), with the store's time whenever it gives none.
    pub fn optional_clock(self, clock: impl Fn() -> Option<Millis> + Send + Sync + 'static) -> Self {
        Self { clock: Some(Box::new(clock)), ..self }
    }

    /// Keys the digests of secret arguments; all gates on a store need the same. By default it is
    /// `DIMGATE_SECRET_KEY`, or else a file beside a SQLite store.
    pub fn secret_key(self, key: &str) -> Self {
        Self { secret_key: Some(key.into()), ..self }
    }

    /// Opens the store, and keeps the policy in it.
    pub fn open(self) -> Result<Gate, Error> {
        let Self { policy, store, facts, model, clock, secret_key } = self;
        let info = policy.as_ref().map(Policy::info);
        if let Some(name) = facts.sources.keys().find(|name| info.is_some_and(|info| !info.live_facts.contains(name))) {
            return Err(Error::new(FailureCode::BadRequest, format!("the policy has no `{name}` under `live_facts`")));
        }
        let store = store.map_or_else(default_store, Ok)?;
        let secret_key =
            match secret_key.or_else(|| std::env::var("DIMGATE_SECRET_KEY").ok()).filter(|key| !key.is_empty()) {
                None if info.is_some_and(|info| info.has_secrets) => Some(store.secret_key()?.ok_or_else(|| {
                    Error::new(
                        FailureCode::BadRequest,
                        "the policy has secret arguments; set DIMGATE_SECRET_KEY to a long random text",
                    )
                })?),
                // The registry's policy may come to have secrets.
                None if info.is_none() => store.secret_key()?,
                given => given,
            };
        let driver = Driver { store, policy, facts, model, clock, secret_key, turns: Turns::default() };
        if driver.policy.is_some() {
            driver.ask(Open {})?;
        }
        Ok(Gate { driver: Arc::new(driver) })
    }
}

/// A lost file means fresh budgets, so a new one is announced.
fn default_store() -> Result<Box<dyn Store>, Error> {
    let path = std::path::absolute(store::DEFAULT_LOCATION).unwrap_or_default();
    let is_new = !path.exists();
    let store = store::open(store::DEFAULT_LOCATION)?;
    if is_new {
        eprintln!("dimgate: created the store {}", path.display());
    }
    Ok(store)
}
