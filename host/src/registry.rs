//! The policies that the store keeps.

use crate::protocol::{PushPolicy, Pushed, Registered, ShowPolicy};
use crate::{Error, Gate};

impl Gate {
    /// Makes a policy the registry's, unless it is wider than the one that serves and that is not allowed.
    pub fn push_policy(&self, push: PushPolicy) -> Result<Pushed, Error> {
        self.driver.ask(push)
    }

    /// The policy that serves a tenant.
    pub fn registered_policy(&self, show: ShowPolicy) -> Result<Registered, Error> {
        self.driver.ask(show)
    }
}
