//! `dimgate-recipe FOLDER` builds the module into a folder, for the npm package and the packaged crate.

#[path = "../../recipe.rs"]
mod recipe;

use std::env;
use std::path::Path;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let out = env::args_os().nth(1).context("usage: dimgate-recipe FOLDER")?;
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let program = env::current_exe()?;
    recipe::build(&workspace, program.ancestors().nth(2).context("this is not run from a target folder")?, out.as_ref())
}
