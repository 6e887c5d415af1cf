//! The HTTP server. It says who asks and bounds what they send; the kernel decides.

mod approvals;
mod caller;
mod calls;
mod check;
mod dispatch;
mod limits;
mod listener;
mod metrics;
mod openapi;
mod policies;
mod reply;
mod routes;
mod shared_reads;
mod shield;

use dimgate::{Gate, Policy};

pub(crate) use self::limits::Limits;
pub(crate) use self::listener::Listener;
use self::metrics::Metrics;
use self::policies::Policies;
use crate::keys::{Digest, Keys};

/// What all requests share.
pub(crate) struct App {
    gate: Gate,
    keys: Keys,
    limits: Limits,
    proxy_token: Option<Digest>,
    policies: Policies,
    standings: check::Standings,
    metrics: Metrics,
}

impl App {
    /// `policy` is the gate's own, if it has one. An empty `proxy_token` is none.
    pub(crate) fn new(gate: Gate, policy: Option<Policy>, keys: Keys, limits: Limits, proxy_token: &[u8]) -> Self {
        Self {
            gate,
            keys,
            limits,
            proxy_token: (!proxy_token.is_empty()).then(|| Digest::of(proxy_token)),
            policies: Policies::new(policy),
            standings: check::Standings::default(),
            metrics: Metrics::default(),
        }
    }
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
