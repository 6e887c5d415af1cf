//! The policy that serves each tenant, compiled for the stateless check.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use dimgate::protocol::{Registered, ShowPolicy};
use dimgate::{Decision, Error, Gate, Policy};

use super::lock;

/// Each one holds instances of the kernel.
const MOST_COMPILED: usize = 128;

pub(super) struct Policies {
    /// It decides for all tenants, whatever the registry has.
    file: Option<Policy>,
    /// The digest that each tenant had last. Only an operator, with a key, can add a tenant.
    digests: Mutex<HashMap<String, String>>,
    /// By digest, the last used first.
    compiled: Mutex<VecDeque<(String, Policy)>>,
}

impl Policies {
    pub(super) fn new(file: Option<Policy>) -> Self {
        Self { file, digests: Mutex::default(), compiled: Mutex::default() }
    }

    /// The policy as the store has it now, and the decision on each of the agent's calls if it is suspended.
    pub(super) fn current(&self, gate: &Gate, tenant: &str, agent: &str) -> Result<(Policy, Option<Decision>), Error> {
        let last = lock(&self.digests).get(tenant).cloned();
        let held = self.file.clone().or_else(|| self.find(last.as_ref()?));
        let known = last.filter(|_| held.is_some());
        let Registered { digest, source, suspended, .. } =
            gate.registered_policy(ShowPolicy { tenant: Some(tenant.into()), known, agent: Some(agent.into()) })?;
        let policy = match (held, source) {
            (Some(held), None) => return Ok((held, suspended)),
            (_, source) => match self.file.clone().or_else(|| self.find(&digest)) {
                Some(policy) => policy,
                None => self.compile(&digest, &source.unwrap_or_default())?,
            },
        };
        lock(&self.digests).insert(tenant.into(), digest);
        Ok((policy, suspended))
    }

    fn find(&self, digest: &str) -> Option<Policy> {
        let mut compiled = lock(&self.compiled);
        let position = compiled.iter().position(|(own, _)| own == digest)?;
        let found = compiled.remove(position)?;
        compiled.push_front(found.clone());
        Some(found.1)
    }

    fn compile(&self, digest: &str, source: &str) -> Result<Policy, Error> {
        let policy = Policy::parse(source)?;
        let mut compiled = lock(&self.compiled);
        compiled.retain(|(own, _)| own != digest);
        compiled.push_front((digest.into(), policy.clone()));
        compiled.truncate(MOST_COMPILED);
        Ok(policy)
    }
}
