//! `dimgate diff`

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use dimgate::protocol::{Difference, Direction};
use serde_json::json;

use super::Exit;
use crate::output::{Output, counted, name_of, say};
use crate::policy_file::PolicyFile;

#[derive(clap::Args)]
pub(crate) struct Diff {
    /// The policy as it is
    old: PathBuf,
    /// The policy as it would be
    new: PathBuf,
    /// More collections for the Context Store of both
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
}

impl Diff {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let load = |path| PolicyFile { path, context: self.context.clone() }.load();
        let changes = load(self.old)?.diff(&load(self.new)?)?;
        let widens = wider(&changes) > 0;
        out.either(&json!({ "widens": widens, "changes": changes }), |out| describe(out, &changes))?;
        Ok(Exit::of_check(!widens))
    }
}

fn wider(changes: &[Difference]) -> usize {
    changes.iter().filter(|change| change.direction == Direction::Wider).count()
}

pub(super) fn describe(out: &mut Output, changes: &[Difference]) -> io::Result<()> {
    for Difference { direction, path, message } in changes {
        say!(out, "{:9}{path}: {message}", name_of(direction))?;
    }
    say!(out, "{}, {} wider", counted(changes.len(), "change"), wider(changes))
}
