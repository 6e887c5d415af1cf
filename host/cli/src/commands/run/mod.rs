//! `dimgate run`

mod story;

use std::path::{PathBuf, absolute};

use anyhow::{Result, bail, ensure};
use clap::builder::FalseyValueParser;
use dimgate::protocol::{Settings, TraceStep};
use dimgate::store::DEFAULT_LOCATION;
use dimgate::{Code, Verdict};
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::Exit;
use crate::output::{Output, note};
use crate::policy_file::PolicyFile;
use crate::store::{self, StoreOption};
use crate::trial::Trial;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    file: PolicyFile,
    /// Let a mock agent stand in for the model
    #[arg(long, env = "USE_MOCK_LLM", value_parser = FalseyValueParser::new())]
    mock: bool,
    /// Run these scenarios in place of the policy's own
    #[arg(long, value_name = "FILE")]
    scenarios: Option<PathBuf>,
    #[command(flatten)]
    store: StoreOption,
    /// Show what each layer and rule read
    #[arg(long)]
    explain: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    simulation_id: &'a str,
    scenarios: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    expected: Verdict,
    verdict: Verdict,
    code: Code,
    reason: &'a str,
    tool: &'a str,
    args: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<&'a [TraceStep]>,
}

impl Run {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let policy = self.file.load()?;
        let (settings, scenarios) = (&policy.info().settings, self.file.scenarios(&policy, self.scenarios.as_deref())?);
        ensure!(
            !scenarios.is_empty(),
            "{} has no scenarios; write some under `scenarios`, or name a file of them with --scenarios",
            self.scenarios.as_ref().unwrap_or(&self.file.path).display()
        );
        if let Some(scenario) = scenarios.iter().find(|scenario| scenario.task.is_some())
            && !(self.mock || settings.mock)
        {
            bail!("scenario `{}` needs a model, and this command calls none; pass --mock", scenario.label);
        }
        let gate = store::open_or_create(&self.location(settings)?)?.policy(&policy).open()?;
        let simulation_id = settings.run_id.clone().unwrap_or_else(|| Uuid::now_v7().to_string());
        let trials = Trial::run_all(&gate, &simulation_id, scenarios)?;
        if out.wants_json {
            self.print_json(out, &simulation_id, &trials)?;
        } else {
            story::tell(out, &simulation_id, &trials, self.explain)?;
        }
        Ok(Exit::of_check(trials.iter().all(|trial| trial.outcome.passed)))
    }

    fn location(&self, settings: &Settings) -> Result<String> {
        Ok(match (&self.store.location, &settings.store) {
            (Some(named), _) => named.clone(),
            (None, Some(db_path)) => absolute(self.file.beside(db_path))?.to_string_lossy().into(),
            (None, None) => DEFAULT_LOCATION.into(),
        })
    }

    /// The JSON has no place for a replay or for a step that went wrong, so standard error tells of those.
    fn print_json(&self, out: &mut Output, simulation_id: &str, trials: &[Trial]) -> Result<()> {
        story::replay_notice(simulation_id, trials).iter().for_each(|notice| note(format_args!("dimgate: {notice}")));
        let mut scenarios = Vec::new();
        for trial in trials {
            let label = &trial.scenario.label;
            trial.surprise().iter().for_each(|why| note(format_args!("dimgate: scenario `{label}`: {why}")));
            scenarios.extend(trial.last_call().map(|call| Row {
                label,
                expected: trial.scenario.expected,
                verdict: call.decision.verdict,
                code: call.decision.code,
                reason: &call.decision.reason,
                tool: &call.tool,
                args: &call.args,
                trace: call.decision.trace.as_deref().filter(|_| self.explain),
            }));
        }
        Ok(out.json(&Report { simulation_id, scenarios })?)
    }
}
