//! Live facts: records that the application looks up for each decision.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::protocol::{Caller, FACT_TIMEOUT, Fetched};

/// Why a lookup failed. The call is rejected, and the text is journalled.
pub type FactError = Box<dyn std::error::Error + Send + Sync>;

/// One record that a decision needs.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// The record's key. It usually comes from the model's arguments.
    pub key: String,
    /// The flow's tenant.
    pub tenant: Option<String>,
    /// The flow's user.
    pub user: Option<Value>,
}

pub(crate) type Source = Arc<dyn Fn(&Lookup) -> Result<Option<Value>, FactError> + Send + Sync>;

pub(crate) struct LiveFacts {
    pub(crate) sources: HashMap<String, Source>,
    pub(crate) timeout: Duration,
}

impl Default for LiveFacts {
    fn default() -> Self {
        Self { sources: HashMap::new(), timeout: Duration::from_millis(FACT_TIMEOUT) }
    }
}

impl LiveFacts {
    /// Each lookup has a thread, since a blocking call can be given up on in no other way.
    pub(crate) fn fetch(&self, wanted: Vec<(String, String)>, caller: Option<&Caller>) -> Vec<Fetched> {
        let deadline = Instant::now() + self.timeout;
        let tenant = caller.and_then(|caller| caller.tenant.clone());
        let user = caller.and_then(|caller| serde_json::from_str(caller.user.as_ref()?).ok());
        let start = |(collection, key): (String, String)| {
            let (sender, receiver) = mpsc::channel();
            let (source, lookup) = (
                self.sources.get(&collection).cloned(),
                Lookup { key: key.clone(), tenant: tenant.clone(), user: user.clone() },
            );
            let look_up = move || {
                source
                    .map_or_else(|| Err("the gate has no source for this collection".into()), |source| source(&lookup))
            };
            // A thread that cannot start drops its sender, as one that panics does.
            _ = std::thread::Builder::new().spawn(move || sender.send(look_up()));
            (collection, key, receiver)
        };
        let started: Vec<_> = wanted.into_iter().map(start).collect();
        let finish = |(collection, key, receiver): (_, _, mpsc::Receiver<Result<Option<Value>, FactError>>)| {
            let found =
                receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).unwrap_or_else(|error| {
                    match error {
                        mpsc::RecvTimeoutError::Timeout => {
                            Err(format!("no answer within {} ms", self.timeout.as_millis()).into())
                        }
                        mpsc::RecvTimeoutError::Disconnected => Err("the lookup panicked".into()),
                    }
                });
            let error = found.as_ref().err().map(ToString::to_string);
            Fetched { collection, key, value: found.ok().flatten().map(|value| value.to_string()), error }
        };
        started.into_iter().map(finish).collect()
    }
}
