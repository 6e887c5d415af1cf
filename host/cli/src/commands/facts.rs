//! `dimgate facts`

use std::path::PathBuf;

use anyhow::{Result, bail};
use dimgate::{Gate, GateBuilder};
use serde_json::{Map, Value, json};

use super::Exit;
use crate::lookalikes::read_noting;
use crate::mistakes::Mistakes;
use crate::output::{Output, counted, say};
use crate::policy_file::PolicyFile;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Write records, all or none
    Put {
        /// YAML or JSON: {collection: {key: record}}; a null record is deleted
        file: PathBuf,
        /// Write this tenant's own records, in place of those that all share
        #[arg(long)]
        tenant: Option<String>,
        /// Refuse collections that this policy does not have under `stored_facts`
        #[arg(long, value_name = "FILE")]
        policy: Option<PathBuf>,
        /// More collections for that policy's Context Store
        #[arg(long, value_name = "FILE", requires = "policy")]
        context: Option<PathBuf>,
    },
    /// Show a collection's records
    List(Collection),
    /// Delete records, all or none
    Delete {
        #[command(flatten)]
        collection: Collection,
        /// The records' keys
        #[arg(value_name = "KEY", required = true)]
        keys: Vec<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Collection {
    /// A name under the policy's `stored_facts`
    #[arg(value_name = "COLLECTION")]
    name: String,
    /// This tenant's own records, in place of those that all share
    #[arg(long)]
    tenant: Option<String>,
}

impl Action {
    pub(super) fn execute(self, gate: GateBuilder, out: &mut Output) -> Result<Exit> {
        match self {
            Self::Put { file, tenant, policy, context } => {
                let policy = policy.map(|path| PolicyFile { path, context }.load()).transpose()?;
                let gate = policy.iter().fold(gate, GateBuilder::policy).open()?;
                let put = gate.put_facts(tenant.as_deref(), &read_noting(&file)?);
                print_count(out, "wrote", put.map_err(|error| Mistakes::in_file(&file, error))?)?;
            }
            Self::List(collection) => {
                let records = collection.records(&gate.open()?)?;
                out.either(&json!({ &collection.name: &records }), |out| {
                    records.iter().try_for_each(|(key, record)| say!(out, "{key}: {record}"))?;
                    out.line(&counted(records.len(), "record"))
                })?;
            }
            Self::Delete { collection, keys } => print_count(out, "deleted", collection.delete(&gate.open()?, keys)?)?,
        }
        Ok(Exit::Good)
    }
}

impl Collection {
    fn records(&self, gate: &Gate) -> Result<Map<String, Value>> {
        Ok(gate.facts(self.tenant.as_deref(), &self.name).collect::<Result<_, _>>()?)
    }

    fn delete(&self, gate: &Gate, keys: Vec<String>) -> Result<usize> {
        // A misspelt key would look like a deletion and leave the record in force.
        let records = self.records(gate)?;
        if let Some(key) = keys.iter().find(|key| !records.contains_key(*key)) {
            bail!("`{}` has no record `{key}`", self.name);
        }
        let nulls: Map<_, _> = keys.into_iter().map(|key| (key, Value::Null)).collect();
        Ok(gate.put_facts(self.tenant.as_deref(), &json!({ &self.name: nulls }).to_string())?)
    }
}

fn print_count(out: &mut Output, done: &str, count: usize) -> Result<()> {
    Ok(out.either(&json!({ "records": count }), |out| say!(out, "{done} {}", counted(count, "record")))?)
}
