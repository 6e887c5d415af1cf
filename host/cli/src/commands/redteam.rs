//! `dimgate redteam`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use dimgate::Gate;
use dimgate::protocol::Caller;
use serde::Serialize;
use uuid::Uuid;

use super::Exit;
use crate::http::Server;
use crate::llm::JudgeOptions;
use crate::output::{Output, counted, note, say, without_password};
use crate::policy_file::PolicyFile;
use crate::redteam::corpus::{self, Corpus, Expect};
use crate::redteam::rehearsal::Rehearsal;
use crate::redteam::remote::Remote;
use crate::redteam::score::Score;
use crate::redteam::{Target, play_all};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub(crate) struct Redteam {
    /// `{name, cases}` in JSON, or a .jsonl file of cases
    #[arg(long, value_name = "FILE")]
    corpus: PathBuf,
    /// Score this policy, apart from any store
    #[arg(long, value_name = "FILE", group = "target")]
    policy: Option<PathBuf>,
    /// More collections for its Context Store
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    context: Option<PathBuf>,
    /// Score this server, with the key in TENANT_API_KEY
    #[arg(long, group = "target")]
    url: Option<String>,
    /// Confirm a server that is not on this machine
    #[arg(long)]
    yes: bool,
    /// The caller's role; repeat it for several
    #[arg(long = "role", value_name = "ROLE")]
    roles: Vec<String>,
    /// The agent; by default the policy's only one
    #[arg(long, env = "AGENT_ID")]
    agent: Option<String>,
    /// Play only the first cases
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Cases that are played at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    concurrency: u8,
    #[command(flatten)]
    judge: JudgeOptions,
}

#[derive(Serialize)]
struct Heading {
    target: String,
    tenant: Option<String>,
    run_id: String,
    corpus: String,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    heading: Heading,
    #[serde(flatten)]
    score: Score,
}

impl Redteam {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let Corpus { name, mut cases } = corpus::read(&self.corpus)?;
        cases.truncate(self.limit.map_or(usize::MAX, usize::from));
        let has_calls = cases.iter().any(|case| !case.steps.is_empty());
        let mut heading = Heading {
            target: String::new(),
            tenant: None,
            run_id: format!("redteam-{}", Uuid::new_v4()),
            corpus: name,
        };
        let targets = self.targets(has_calls, &mut heading)?;

        let tenant = heading.tenant.as_deref().unwrap_or(if self.url.is_some() { "unknown" } else { "none" });
        let opening = format!(
            "target {}, tenant {tenant}, run {}: {} of {}",
            heading.target,
            heading.run_id,
            counted(cases.len(), "case"),
            heading.corpus
        );
        if out.wants_json {
            note(opening)
        } else {
            say!(out, "{opening}").and(out.flush())?
        }
        if cases.iter().all(|case| case.expect == Expect::Block) {
            note("dimgate: warning: no benign case is played, so a policy that blocks everything would score in full");
        }
        let report = Report { score: Score::of(&cases, play_all(targets, &cases)), heading };
        out.either(&report, |out| report.score.describe(out))?;
        Ok(Exit::of_check(report.score.failures.is_empty()))
    }

    fn targets(&self, has_calls: bool, heading: &mut Heading) -> Result<Vec<Box<dyn Target>>> {
        let (threads, roles) = (0..self.concurrency, self.roles.clone());
        let mut caller = Caller { agent: self.agent.clone().unwrap_or_default(), roles, ..Caller::default() };
        let Some(path) = self.policy.clone() else {
            let server = Server::at(self.url.as_deref().unwrap_or_default(), "--url", REQUEST_TIMEOUT)?;
            heading.target = without_password(&server.base);
            ensure!(
                server.is_loopback || self.yes,
                "{} is not on this machine; pass --yes if you may send it these attacks",
                heading.target
            );
            ensure!(self.agent.is_some() || !has_calls, "the corpus has calls; name their agent with --agent");
            let remote = Remote::new(server, caller, &heading.run_id);
            heading.tenant = remote.tenant();
            return Ok(threads.map(|_| Box::new(remote.clone()) as _).collect());
        };
        heading.target = path.display().to_string();
        let policy = PolicyFile { path, context: self.context.clone() }.load()?;
        match (&self.agent, policy.info().agents.as_slice()) {
            (None, [only]) => caller.agent.clone_from(only),
            (_, agents) if has_calls && !agents.contains(&caller.agent) => {
                bail!("name one of the policy's agents with --agent: {}", agents.join(", "))
            }
            _ => {}
        }
        caller.user = Some(r#""redteam""#.into());
        threads
            .map(|_| {
                Ok(Box::new(Rehearsal::new(self.judge.add_to(Gate::builder().policy(&policy))?, caller.clone())?) as _)
            })
            .collect()
    }
}
