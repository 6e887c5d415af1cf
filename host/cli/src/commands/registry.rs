//! `dimgate registry`

use anyhow::Result;
use dimgate::protocol::{PushPolicy, Registered, ShowPolicy};
use dimgate::read_text;
use dimgate::store::DEFAULT_LOCATION;
use serde_json::{Value, json};

use super::{Exit, diff};
use crate::output::{Output, note, say};
use crate::policy_file::PolicyFile;
use crate::store::{self, StoreOption};

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Make a policy the one that gates without their own decide by, from their next call
    Push(Push),
    /// Print the policy that serves
    Show {
        /// The one that serves this tenant
        #[arg(long)]
        tenant: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Push {
    #[command(flatten)]
    file: PolicyFile,
    /// For this tenant alone; by default for every tenant that has no policy of its own
    #[arg(long)]
    tenant: Option<String>,
    /// Push it even if it allows more than the one that serves
    #[arg(long)]
    allow_widening: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Who pushes it, for the journal
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl Action {
    pub(super) fn execute(self, store: &StoreOption, out: &mut Output) -> Result<Exit> {
        match self {
            Self::Push(push) => push.execute(store, out),
            Self::Show { tenant } => {
                show(store.existing()?.open()?.registered_policy(ShowPolicy { tenant, ..ShowPolicy::default() })?, out)
            }
        }
    }
}

impl Push {
    fn execute(self, store: &StoreOption, out: &mut Output) -> Result<Exit> {
        let Self { file, tenant, allow_widening, dry_run, by } = self;
        // Loaded here first, so that a mistake is shown in its line and makes no store.
        file.load()?;
        let (source, context) = (read_text(&file.path)?, file.context.as_deref().map(read_text).transpose()?);
        let location = store.location.as_deref().unwrap_or(DEFAULT_LOCATION);
        let gate = if dry_run { store.existing() } else { store::open_or_create(location) }?.open()?;
        let pushed = gate.push_policy(PushPolicy { tenant, source, context, by, allow_widening, dry_run })?;
        out.either(&pushed, |out| {
            diff::describe(out, &pushed.changes)?;
            match (pushed.refused, pushed.applied) {
                (true, _) => out.line("not pushed: it widens what is allowed; pass --allow-widening if that is meant"),
                (_, false) => out.line("not pushed: this is a dry run"),
                _ => say!(out, "pushed {}", pushed.digest),
            }
        })?;
        Ok(Exit::of_check(!pushed.refused))
    }
}

/// Without `--json`, standard output is a policy file.
fn show(Registered { digest, revision, source, .. }: Registered, out: &mut Output) -> Result<Exit> {
    if revision == 0 {
        note("dimgate: there is no registry, so nothing is permitted; push a policy with `dimgate registry push FILE`");
        return Ok(Exit::CheckFailed);
    }
    let policy: Value = serde_json::from_str(&source.unwrap_or_default())?;
    out.either(&json!({ "digest": digest, "revision": revision, "policy": policy }), |out| {
        note(format_args!("dimgate: revision {revision}, digest {digest}"));
        format!("{policy:#}").lines().try_for_each(|line| out.line(line))
    })?;
    Ok(Exit::Good)
}
