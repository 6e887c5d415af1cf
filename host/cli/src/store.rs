//! Opens the store that the command line names.

use std::path::{Path, absolute};

use anyhow::{Result, anyhow, bail, ensure};
use dimgate::protocol::sql::POSTGRES_SIGNS;
use dimgate::store::{self, DEFAULT_LOCATION};
use dimgate::{Gate, GateBuilder};
use uuid::Uuid;

use crate::output::note;

pub(crate) const MEMORY: &str = "memory";

#[derive(clap::Args)]
pub(crate) struct StoreOption {
    /// A SQLite file, a postgres:// URL or `memory`
    #[arg(long = "store", value_name = "STORE", env = "DIMGATE_STORE", hide_env_values = true)]
    #[arg(global = true, display_order = 99)]
    pub(crate) location: Option<String>,
}

impl StoreOption {
    /// For operators. A mistyped path or URL must not become a new store, in which all would look well.
    pub(crate) fn existing(&self) -> Result<GateBuilder> {
        let location = self.location.as_deref().unwrap_or(DEFAULT_LOCATION);
        match Kind::of(location)? {
            Kind::Memory => bail!("a store in memory is always empty; name a file or a URL with --store"),
            Kind::File(path) => ensure!(
                path.metadata().is_ok_and(|file| file.len() > 0),
                "there is no store at {}; name one with --store",
                absolute(path)?.display()
            ),
            Kind::Url => {}
        }
        Ok(Gate::builder().boxed_store(store::open_existing(location).map_err(with_advice)?))
    }
}

enum Kind<'a> {
    Memory,
    Url,
    File(&'a Path),
}

impl<'a> Kind<'a> {
    fn of(location: &'a str) -> Result<Self> {
        match location {
            "" => bail!("--store or DIMGATE_STORE is set to nothing"),
            MEMORY | ":memory:" => Ok(Self::Memory),
            _ if location.contains("://") || POSTGRES_SIGNS.iter().any(|sign| location.contains(sign)) => Ok(Self::Url),
            _ => Ok(Self::File(Path::new(location))),
        }
    }
}

fn with_advice(error: dimgate::Error) -> anyhow::Error {
    anyhow!("{error}; name another with --store")
}

/// A lost file means fresh budgets, so a new one is announced.
pub(crate) fn open_or_create(location: &str) -> Result<GateBuilder> {
    let kind = Kind::of(location)?;
    let is_new = matches!(kind, Kind::File(path) if !path.exists());
    let store = store::open(location).map_err(with_advice)?;
    if is_new {
        note(format_args!("dimgate: created the store {}", absolute(location)?.display()));
    }
    let builder = Gate::builder().boxed_store(store);
    // Nothing in memory outlives this process, so its key for secrets need not either.
    Ok(if let Kind::Memory = kind { builder.secret_key(&Uuid::new_v4().to_string()) } else { builder })
}
