//! `dimgate-recipe FOLDER…` builds the module into folders, for the npm package and the packaged crate.

#[path = "../../recipe.rs"]
mod recipe;

use std::env;
use std::path::Path;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let (workspace, program) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), env::current_exe()?);
    let target_dir = program.ancestors().nth(2).context("this is not run from a target folder")?;
    env::args_os().skip(1).try_for_each(|out| recipe::build(&workspace, target_dir, out.as_ref()))
}
