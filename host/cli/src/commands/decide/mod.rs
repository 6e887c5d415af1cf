//! `dimgate decide`

mod decider;
mod lines;

use std::io;

use anyhow::{Context, Result, bail};
use dimgate::{Code, Decision};
use serde::Serialize;

use self::decider::Decider;
use self::lines::Lines;
use super::Exit;
use crate::calls::Request;
use crate::output::{Output, counted};
use crate::policy_file::PolicyFile;
use crate::store::StoreOption;

/// A cause may quote its line, which may be huge.
const CAUSE_CHARS: usize = 400;

#[derive(clap::Args)]
pub(crate) struct Decide {
    #[command(flatten)]
    file: PolicyFile,
    #[command(flatten)]
    store: StoreOption,
    /// Add a trace of what each layer and rule read
    #[arg(long)]
    explain: bool,
}

/// Why a line could not be put to the kernel.
struct BadLine {
    code: Code,
    cause: String,
}

#[derive(Serialize)]
struct Refusal {
    #[serde(flatten)]
    decision: Decision,
    line: usize,
}

impl Decide {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let decider = Decider::new(self.file.load()?, self.store.location.as_deref(), self.explain)?;
        let (mut lines, mut bad_count, mut first_bad) = (Lines::new(io::stdin().lock()), 0, None);
        while let Some((number, line)) = lines.next().context("cannot read standard input")? {
            let answer = match line {
                Ok("") => None,
                line => Some(line.and_then(|line| decider.answer(&Request::parse(line)?))),
            };
            match answer {
                None => {}
                Some(Ok(answer)) => out.json(&answer)?,
                Some(Err(bad)) => {
                    let refusal = bad.refusal(number);
                    out.json(&refusal)?;
                    first_bad.get_or_insert(refusal.decision.reason);
                    bad_count += 1;
                }
            }
            // The other side may be waiting for this answer, and a claim must never wait in a buffer.
            if decider.has_store() || !lines.has_one_ready() {
                out.flush()?;
            }
        }
        match first_bad {
            None => Ok(Exit::Good),
            Some(first) => bail!("{} of input, first {first}", counted(bad_count, "bad line")),
        }
    }
}

impl BadLine {
    fn invalid(cause: impl Into<String>) -> Self {
        Self { code: Code::InvalidArgs, cause: cause.into() }
    }

    fn refusal(self, line: usize) -> Refusal {
        let reason = format!("line {line}: {:.CAUSE_CHARS$}", self.cause);
        Refusal { decision: Decision::new(self.code, reason, "The call could not be checked.".into()), line }
    }
}
