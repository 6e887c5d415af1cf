//! `dimgate dead-letters`

use std::io;

use anyhow::Result;
use dimgate::Gate;
use dimgate::protocol::{DeadLetter, Finding, SettleLetter};

use super::Exit;
use crate::output::{Output, counted, name_of, say};
use crate::time;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Show the dead letters, oldest first
    List {
        /// Only this tenant's
        #[arg(long)]
        tenant: Option<String>,
    },
    /// Say what became of a call
    Settle {
        #[command(flatten)]
        letter: Letter,
        /// What you found
        #[arg(long = "as", value_name = "OUTCOME")]
        found: Found,
        /// With `succeeded`: what repeats of the call get
        #[arg(long, value_name = "JSON")]
        result: Option<String>,
    },
    /// Let a call run again under its old idempotency key, when the application next sends it
    Retry(Letter),
}

#[derive(clap::Args)]
pub(crate) struct Letter {
    /// The dead letter's id
    id: String,
    /// Who has looked into it
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Found {
    /// It did its work
    Succeeded,
    /// It failed, and stays failed
    Failed,
    /// Nothing happened; it may run again, and its budget is given back
    #[value(alias = "notRun")]
    NotRun,
}

impl Action {
    pub(super) fn execute(self, gate: &Gate, out: &mut Output) -> Result<Exit> {
        match self {
            Self::List { tenant } => {
                let letters = gate.dead_letters(tenant.as_deref())?;
                out.either(&letters, |out| {
                    letters.iter().try_for_each(|letter| describe(out, letter))?;
                    out.line(&counted(letters.len(), "dead letter"))
                })?;
            }
            Self::Settle { letter, found, result } => letter.settle(gate, out, found.into(), result)?,
            Self::Retry(letter) => letter.settle(gate, out, Finding::Retry, None)?,
        }
        Ok(Exit::Good)
    }
}

impl Letter {
    fn settle(self, gate: &Gate, out: &mut Output, finding: Finding, result: Option<String>) -> Result<()> {
        let Self { id, by, why } = self;
        let letter = gate.settle_letter(SettleLetter { id, finding, result, by, why })?;
        let next = match finding {
            Finding::Succeeded => "succeeded, and will not run again",
            Finding::Failed => "failed, and will not run again",
            Finding::NotRun | Finding::Retry => "may run when the application sends it again",
        };
        Ok(out.either(&letter, |out| say!(out, "settled {}: the call to {} {next}", letter.id, letter.tool))?)
    }
}

impl From<Found> for Finding {
    fn from(found: Found) -> Self {
        match found {
            Found::Succeeded => Self::Succeeded,
            Found::Failed => Self::Failed,
            Found::NotRun => Self::NotRun,
        }
    }
}

fn describe(out: &mut Output, letter: &DeadLetter) -> io::Result<()> {
    let DeadLetter { id, flow, call_id, tool, args, idempotency_key, status, error, since, .. } = letter;
    out.line(id)?;
    out.fields([
        ("call", Some(&format!("{tool} {args}"))),
        ("status", Some(&name_of(status))),
        ("retry", letter.may_retry.then(|| "allowed, and not yet sent".into()).as_ref()),
        ("error", error.as_ref()),
        ("agent", Some(&flow.caller.agent)),
        ("tenant", flow.caller.tenant.as_ref()),
        ("flow", Some(&flow.dfid)),
        ("call id", Some(call_id)),
        ("key", Some(idempotency_key)),
        ("since", Some(&time::format(*since))),
    ])?;
    out.line("")
}
