//! Loads a policy, and what goes with it, from the files that the command line names.

use std::path::{Path, PathBuf};

use anyhow::Result;
use dimgate::protocol::Scenario;
use dimgate::{FailureCode, Policy, PolicyOptions};

use crate::lookalikes::read_noting;
use crate::mistakes::Mistakes;

#[derive(clap::Args)]
pub(crate) struct PolicyFile {
    /// The policy, in YAML or JSON
    #[arg(value_name = "FILE")]
    pub(crate) path: PathBuf,
    /// More collections for the Context Store, in YAML or JSON
    #[arg(long, value_name = "FILE")]
    pub(crate) context: Option<PathBuf>,
}

impl PolicyFile {
    pub(crate) fn load(&self) -> Result<Policy> {
        let context = self.context.as_deref().map(read_noting).transpose()?;
        let options = PolicyOptions { context, ..PolicyOptions::default() };
        Policy::parse_with(&read_noting(&self.path)?, options).map_err(|error| {
            let context = self.context.as_ref().filter(|_| error.code() == FailureCode::InvalidContext);
            Mistakes::in_file(context.unwrap_or(&self.path), error)
        })
    }

    /// Those of the file that is `named`, or else the policy's own, or else those of `scenarios.yaml` beside it.
    pub(crate) fn scenarios(&self, policy: &Policy, named: Option<&Path>) -> Result<Vec<Scenario>> {
        let (own, beside) = (&policy.info().scenarios, self.beside("scenarios.yaml"));
        match named.or((own.is_empty() && beside.exists()).then_some(&beside)) {
            Some(file) => policy.load_scenarios(file).map_err(|error| Mistakes::in_file(file, error)),
            None => Ok(own.clone()),
        }
    }

    pub(crate) fn beside(&self, relative: &str) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(relative)
    }
}
