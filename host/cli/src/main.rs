//! The `dimgate` command.

mod calls;
mod commands;
mod http;
mod keys;
mod llm;
mod lookalikes;
mod mistakes;
mod output;
mod policy_file;
mod redteam;
mod report;
mod serve;
mod starter;
mod store;
mod time;
mod trial;

use std::io::{self, ErrorKind};
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::Parser;

use crate::commands::{Command, Exit};
use crate::mistakes::Mistakes;
use crate::output::{Output, note};

static VERSION: LazyLock<String> =
    LazyLock::new(|| format!("{} (module sha256 {})", env!("CARGO_PKG_VERSION"), dimgate::MODULE_SHA256));

/// The gate between what an LLM agent proposes and what really happens
#[derive(Parser)]
#[command(name = "dimgate", version = VERSION.as_str())]
#[command(after_help = "Exit status: 0 good, 1 a check failed, 2 bad input or usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => execute(cli).unwrap_or_else(|error| report(&error)),
        Err(help) if !help.use_stderr() => help.exit(),
        // A usage error quotes the arguments, and one of them may hold a password.
        Err(usage) => {
            usage.to_string().lines().for_each(note);
            Exit::BadInput
        }
    };
    ExitCode::from(exit as u8)
}

fn execute(Cli { command, json }: Cli) -> anyhow::Result<Exit> {
    let mut out = Output::new(json);
    let exit = command.execute(&mut out);
    out.flush()?;
    exit
}

fn report(error: &anyhow::Error) -> Exit {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return Exit::ClosedPipe;
    }
    error.downcast_ref::<Mistakes>().into_iter().flat_map(Mistakes::lines).for_each(note);
    note(format_args!("dimgate: {error:#}"));
    Exit::BadInput
}
