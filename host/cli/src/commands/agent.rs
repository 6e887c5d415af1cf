//! `dimgate agent`

use anyhow::Result;
use dimgate::Gate;
use dimgate::protocol::SetAgent;

use super::Exit;
use crate::output::{Output, say};

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Reject all that an agent proposes, from its next call in every process
    Suspend(Switch),
    /// Lift a suspension, named by the same --tenant that set it
    Resume(Switch),
}

#[derive(clap::Args)]
pub(crate) struct Switch {
    /// The agent's id
    agent: String,
    /// Only for this tenant
    #[arg(long)]
    tenant: Option<String>,
    /// Who does it, for the journal
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
}

impl Action {
    pub(super) fn execute(self, gate: &Gate, out: &mut Output) -> Result<Exit> {
        let suspended = matches!(self, Self::Suspend(_));
        let (Self::Suspend(Switch { agent, tenant, by, why }) | Self::Resume(Switch { agent, tenant, by, why })) = self;
        let switch = SetAgent { agent, tenant, suspended, by, why };
        gate.set_agent(switch.clone())?;
        let agent = &switch.agent;
        out.either(&switch, |out| match (suspended, &switch.tenant) {
            (true, None) => say!(out, "suspended {agent}"),
            (true, Some(tenant)) => say!(out, "suspended {agent} for tenant {tenant}"),
            (false, None) => say!(out, "resumed {agent}, except where it was suspended with --tenant"),
            (false, Some(tenant)) => say!(out, "resumed {agent} for tenant {tenant}, unless it is suspended for all"),
        })?;
        Ok(Exit::Good)
    }
}
