//! `dimgate check`

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use anyhow::Result;
use dimgate::protocol::RuleInfo;
use serde::Serialize;

use super::Exit;
use crate::mistakes::Mistakes;
use crate::output::{Output, counted, say};
use crate::policy_file::PolicyFile;
use crate::store;
use crate::trial::Trial;

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    file: PolicyFile,
    /// Run these scenarios in place of the policy's own
    #[arg(long, value_name = "FILE")]
    scenarios: Option<PathBuf>,
}

#[derive(Serialize)]
struct Findings {
    ok: bool,
    digest: String,
    agents: usize,
    tools: usize,
    scenarios: usize,
    failed: Vec<Failed>,
    unexercised: Vec<RuleInfo>,
}

#[derive(Serialize)]
struct Failed {
    label: String,
    why: String,
}

impl Check {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let findings = self.examine();
        if let Some(mistakes) = findings.as_ref().err().and_then(|error| error.downcast_ref::<Mistakes>()) {
            out.either(&mistakes.to_json(), |_| Ok(()))?;
        }
        let findings = findings?;
        out.either(&findings, |out| self.describe(out, &findings))?;
        Ok(Exit::of_check(findings.ok))
    }

    fn examine(&self) -> Result<Findings> {
        let policy = self.file.load()?;
        let scenarios = self.file.scenarios(&policy, self.scenarios.as_deref())?;
        // Listed before the gate takes the policy's instance, or the policy would be compiled again.
        let mut unexercised = policy.rules()?;
        let gate = store::open_or_create(store::MEMORY)?.policy(&policy).open()?;
        let trials =
            scenarios.into_iter().map(|scenario| Trial::run(&gate, "check", scenario)).collect::<Result<Vec<_>>>()?;

        let calls = trials.iter().flat_map(|trial| &trial.outcome.calls);
        let reached: HashSet<_> =
            calls.flat_map(|call| call.decision.trace.iter().flatten()).filter_map(|step| step.path.as_ref()).collect();
        unexercised.retain(|rule| !reached.contains(&rule.path));
        let failed = |trial: &Trial| Some(Failed { why: trial.surprise()?, label: trial.scenario.label.clone() });
        Ok(Findings {
            ok: trials.iter().all(|trial| trial.outcome.passed),
            digest: policy.info().digest.clone(),
            agents: policy.info().agents.len(),
            tools: policy.info().tools.len(),
            scenarios: trials.len(),
            failed: trials.iter().filter_map(failed).collect(),
            unexercised,
        })
    }

    fn describe(&self, out: &mut Output, findings: &Findings) -> io::Result<()> {
        let (file, Findings { digest, agents, tools, scenarios, failed, unexercised, .. }) =
            (self.file.path.display(), findings);
        say!(out, "{file}: no mistakes; {}, {}", counted(*agents, "agent"), counted(*tools, "tool"))?;
        say!(out, "digest {digest}")?;
        match scenarios {
            0 => out.line("notice: there are no scenarios")?,
            _ => say!(out, "{} of {} as expected", scenarios - failed.len(), counted(*scenarios, "scenario"))?,
        }
        failed.iter().try_for_each(|Failed { label, why }| say!(out, "  FAILED  {label}: {why}"))?;
        unexercised.iter().try_for_each(|RuleInfo { path, check, line }| {
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            let check = check.split_whitespace().collect::<Vec<_>>().join(" ");
            say!(out, "{file}{line}: notice: no scenario exercises `{check}` ({path})")
        })
    }
}
