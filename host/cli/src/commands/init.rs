//! `dimgate init`

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dimgate::{Policy, read_text};
use serde_json::json;

use super::Exit;
use crate::output::{Output, note, say};
use crate::starter;

#[derive(clap::Args)]
pub(crate) struct Init {
    /// Where to write the policy
    #[arg(value_name = "FILE", default_value = "dimgate.yaml")]
    path: PathBuf,
    /// A JSON list of tool definitions, as MCP, LangChain, OpenAI or Anthropic give them
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// The agent's id
    #[arg(long, value_name = "ID", default_value = "assistant")]
    agent: String,
}

impl Init {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let Self { path, tools, agent } = self;
        let policy = match &tools {
            Some(file) => {
                let definitions =
                    starter::definitions(&read_text(file)?).with_context(|| file.display().to_string())?;
                starter::from_tools(&agent, definitions)?
            }
            None => starter::example(&agent),
        };
        Policy::parse(&policy).context("no policy can be made of this")?;
        let schema = path.with_file_name(starter::SCHEMA_FILE);
        ensure!(schema != path, "{} is where the schema for editors goes; name another file", path.display());
        create(&path, &policy)?;
        if let Err(error) = fs::write(&schema, starter::SCHEMA) {
            note(format_args!(
                "dimgate: cannot write {}, so editors will not complete keys: {error}",
                schema.display()
            ));
        }
        out.either(&json!({ "policy": path.to_string_lossy(), "schema": schema.to_string_lossy() }), |out| {
            say!(out, "wrote {}, and {} for editors", path.display(), schema.display())?;
            say!(out, "next: edit it, and run `dimgate check {}`", path.display())
        })?;
        Ok(Exit::Good)
    }
}

fn create(path: &Path, text: &str) -> Result<()> {
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already; name another file, or remove it", path.display())
        }
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}
