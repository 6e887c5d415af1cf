//! `dimgate check`

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use anyhow::Result;
use dimgate::Verdict;
use dimgate::protocol::{Problem, Reviewed, RuleInfo};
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
    unexercised: Vec<Unexercised>,
    notices: Vec<Problem>,
}

/// A rule or a limit that the scenarios did not make both pass and fail.
#[derive(Serialize)]
struct Unexercised {
    #[serde(flatten)]
    rule: RuleInfo,
    #[serde(flatten)]
    seen: Seen,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Seen {
    passed: bool,
    failed: bool,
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
        let Reviewed { rules, notices } = policy.review()?;
        let gate = store::open_or_create(store::MEMORY)?.policy(&policy).open()?;
        let trials =
            scenarios.into_iter().map(|scenario| Trial::run(&gate, "check", scenario)).collect::<Result<Vec<_>>>()?;

        let failed = |trial: &Trial| Some(Failed { why: trial.surprise()?, label: trial.scenario.label.clone() });
        Ok(Findings {
            ok: trials.iter().all(|trial| trial.outcome.passed),
            digest: policy.info().digest.clone(),
            agents: policy.info().agents.len(),
            tools: policy.info().tools.len(),
            scenarios: trials.len(),
            failed: trials.iter().filter_map(failed).collect(),
            unexercised: unexercised(rules, &trials),
            notices,
        })
    }

    fn describe(&self, out: &mut Output, findings: &Findings) -> io::Result<()> {
        let (file, Findings { digest, agents, tools, scenarios, failed, unexercised, notices, .. }) =
            (self.file.path.display(), findings);
        say!(out, "{file}: no mistakes; {}, {}", counted(*agents, "agent"), counted(*tools, "tool"))?;
        say!(out, "digest {digest}")?;
        match scenarios {
            0 => out.line("notice: there are no scenarios")?,
            _ => say!(out, "{} of {} as expected", scenarios - failed.len(), counted(*scenarios, "scenario"))?,
        }
        failed.iter().try_for_each(|Failed { label, why }| say!(out, "  FAILED  {label}: {why}"))?;
        let place = |line: &Option<usize>| format!("{file}{}", line.map(|line| format!(":{line}")).unwrap_or_default());
        for Problem { message, help, line, .. } in notices {
            let help = help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
            say!(out, "{}: notice: {message}{help}", place(line))?;
        }
        unexercised.iter().try_for_each(|Unexercised { rule: RuleInfo { path, check, line }, seen }| {
            let check = check.split_whitespace().collect::<Vec<_>>().join(" ");
            let lack = match seen {
                Seen { passed: true, .. } => format!("is stopped by `{check}`"),
                Seen { failed: true, .. } => format!("gets past `{check}`"),
                _ => format!("exercises `{check}`"),
            };
            say!(out, "{}: notice: no scenario {lack} ({path})", place(line))
        })
    }
}

fn unexercised(rules: Vec<RuleInfo>, trials: &[Trial]) -> Vec<Unexercised> {
    let calls = trials.iter().flat_map(|trial| &trial.outcome.calls);
    let decisions = calls.flat_map(|call| call.asked.iter().chain([&call.decision]));
    let mut outcomes = HashMap::<_, Seen>::new();
    for step in decisions.flat_map(|decision| decision.trace.iter().flatten()) {
        let seen = outcomes.entry(step.path.as_deref()).or_default();
        *(if step.outcome == Verdict::Accept { &mut seen.passed } else { &mut seen.failed }) = true;
    }
    let judged = |rule: RuleInfo| Unexercised {
        seen: outcomes.get(&Some(rule.path.as_str())).copied().unwrap_or_default(),
        rule,
    };
    let mut lacking: Vec<_> =
        rules.into_iter().map(judged).filter(|own| !(own.seen.passed && own.seen.failed)).collect();
    lacking.sort_by_key(|own| own.rule.line);
    lacking
}
