//! `dimgate audit`

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use dimgate::Gate;
use dimgate::protocol::{Export, Millis, Redecision, Replayed, Verified};

use super::Exit;
use crate::output::{Output, counted, note, say};
use crate::policy_file::PolicyFile;
use crate::time;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Find entries that were edited, removed or reordered
    Verify {
        /// A digest from `audit seal`; all that it covered must still be there
        #[arg(long, value_name = "DIGEST")]
        seal: Option<String>,
    },
    /// Verify, then print a digest to keep outside the store
    Seal,
    /// Print the journal as JSON Lines
    Export {
        /// Only this tenant's entries
        #[arg(long)]
        tenant: Option<String>,
        /// Only this flow's; a tenant's flow also needs --tenant
        #[arg(long)]
        dfid: Option<String>,
    },
    /// Decide the journal again, from the facts and the time that it recorded
    Replay {
        /// Use this policy in place of each entry's own
        #[arg(long, value_name = "FILE")]
        policy: Option<PathBuf>,
        /// More collections for that policy's Context Store
        #[arg(long, value_name = "FILE", requires = "policy")]
        context: Option<PathBuf>,
    },
    /// Erase old arguments, results and facts for good
    #[group(id = "cutoff", required = true, multiple = false)]
    Prune {
        /// Of what is older than this time, such as 2027-01-02T10:00:00Z
        #[arg(long, value_name = "TIME", value_parser = time::parse)]
        before: Option<Millis>,
        /// Of what is older than this, such as 90d or 12h
        #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
        older_than: Option<Millis>,
    },
}

impl Action {
    pub(super) fn execute(self, gate: &Gate, out: &mut Output) -> Result<Exit> {
        match self {
            Self::Verify { seal } => verdict(out, &gate.verify(seal.as_deref())?),
            Self::Seal => seal(gate, out),
            Self::Export { tenant, dfid } => {
                gate.export(Export { tenant, dfid }).try_for_each(|entry| anyhow::Ok(out.verbatim(&entry?)?))?;
                Ok(Exit::Good)
            }
            Self::Replay { policy, context } => {
                let policy = policy.map(|path| PolicyFile { path, context }.load()).transpose()?;
                let replayed = gate.replay(policy.as_ref())?;
                out.either(&replayed, |out| describe_replay(out, &replayed))?;
                Ok(Exit::of_check(replayed.changed.is_empty() && replayed.not_replayable.is_empty()))
            }
            Self::Prune { before, older_than } => {
                // With neither, which clap refuses, nothing would be old enough.
                let before = before.or(older_than.map(|age| gate.now().saturating_sub(age))).unwrap_or(0);
                let pruned = gate.prune(before)?;
                let (entries, records) = (counted(pruned.entries, "entry"), counted(pruned.records, "record"));
                out.either(&pruned, |out| say!(out, "pruned {entries} and {records} before {}", time::format(before)))?;
                Ok(Exit::Good)
            }
        }
    }
}

fn verdict(out: &mut Output, verified: &Verified) -> Result<Exit> {
    let Verified { flows, entries, pruned, fault_count, faults } = verified;
    out.either(verified, |out| {
        faults.iter().try_for_each(|(entry, fault)| say!(out, "FAULT  {entry}: {fault}"))?;
        let finding = match *fault_count {
            0 => "the journal is whole".into(),
            count if count > faults.len() => format!("{count} faults, of which {} are shown", faults.len()),
            count => counted(count, "fault"),
        };
        say!(out, "{finding}: {} in {}, {pruned} pruned", counted(*entries, "entry"), counted(*flows, "flow"))
    })?;
    Ok(Exit::of_check(*fault_count == 0))
}

fn seal(gate: &Gate, out: &mut Output) -> Result<Exit> {
    let sealed = match gate.seal() {
        Ok(sealed) => sealed,
        Err(error) => {
            let verified = Some(gate.verify(None)?).filter(|verified| verified.fault_count > 0).ok_or(error)?;
            note("dimgate: the journal has faults, so it was not sealed");
            return verdict(out, &verified);
        }
    };
    note(format_args!("dimgate: sealed {}; keep the digest outside the store", counted(sealed.flows, "flow")));
    out.either(&sealed, |out| out.line(&sealed.digest))?;
    Ok(Exit::Good)
}

fn describe_replay(out: &mut Output, Replayed { agreed, changed, not_replayable }: &Replayed) -> io::Result<()> {
    for (heading, redecisions) in [("CHANGED", changed), ("NOT REPLAYABLE", not_replayable)] {
        for Redecision { entry, tool, was, now, reason } in redecisions {
            let tool = tool.as_ref().map(|tool| format!(" {tool}")).unwrap_or_default();
            let change = was.zip(*now).map(|(was, now)| format!(" {was} -> {now}")).unwrap_or_default();
            say!(out, "{heading}  {entry}{tool}{change}: {reason}")?;
        }
    }
    say!(out, "{agreed} agreed, {} changed, {} not replayable", changed.len(), not_replayable.len())
}
