//! `dimgate report`

use std::path::PathBuf;

use anyhow::Result;
use dimgate::protocol::{Export, Select};

use super::Exit;
use crate::output::{Output, counted, say};
use crate::report::{self, Written};
use crate::store::StoreOption;

#[derive(clap::Args)]
pub(crate) struct Report {
    /// The run to report; by default the latest, or the real flows if there was none
    #[arg(long, value_name = "ID", conflicts_with_all = ["production", "tenant", "dfid"])]
    simulation_id: Option<String>,
    /// Report the real flows, and no run
    #[arg(long)]
    production: bool,
    /// Only this tenant's real flows
    #[arg(long)]
    tenant: Option<String>,
    /// Only this real flow
    #[arg(long)]
    dfid: Option<String>,
    /// The file to write; by default one under results/
    #[arg(long, value_name = "FILE")]
    output_path: Option<PathBuf>,
    #[command(flatten)]
    store: StoreOption,
}

impl Report {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let Self { simulation_id, production, tenant, dfid, output_path, store } = self;
        let production = (production || tenant.is_some() || dfid.is_some()).then_some(Export { tenant, dfid });
        let (reader, verifier) = (store.existing()?.open()?, store.existing()?.open()?);
        let written = report::write(&reader, &verifier, Select { simulation_id, production }, output_path)?;
        let Written { path, flows, decisions, faults, .. } = &written;
        out.either(&written, |out| {
            let chains = if *faults == 0 { "every chain verifies".into() } else { counted(*faults, "FAULT") };
            say!(out, "{} in {}; {chains}", counted(*decisions, "decision"), counted(*flows, "flow"))?;
            say!(out, "[REPORT] {}", path.display())
        })?;
        Ok(Exit::of_check(*faults == 0))
    }
}
