//! `dimgate run`

mod demo;
mod story;

use std::ffi::OsStr;
use std::path::{PathBuf, absolute};

use anyhow::{Result, ensure};
use clap::builder::FalseyValueParser;
use dimgate::protocol::{MarkRun, Mode, Select, Settings, TraceStep};
use dimgate::store::DEFAULT_LOCATION;
use dimgate::{Code, GateBuilder, Model, Verdict};
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Exit;
use crate::llm::Ollama;
use crate::output::{Output, note, say};
use crate::policy_file::PolicyFile;
use crate::report;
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
    tool: Option<&'a str>,
    args: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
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
        let needs_model = scenarios.iter().any(|scenario| scenario.task.is_some()) && !(self.mock || settings.mock);
        let model = needs_model.then(|| Ollama::new(settings)).transpose()?;
        let about = json!({ "file": self.file.path.file_name().map(OsStr::to_string_lossy), "model": model.as_ref().map(Model::name) });
        let builder = store::open_or_create(&self.location(settings)?)?.policy(&policy);
        let gate = model.into_iter().fold(builder, GateBuilder::model).open()?;
        let simulation_id = settings.run_id.clone().unwrap_or_else(|| Uuid::now_v7().to_string());

        gate.mark_run(MarkRun { simulation_id: simulation_id.clone(), ended: false, about })?;
        let (mut trials, count) = (Vec::new(), scenarios.len());
        for (scenario, number) in scenarios.into_iter().zip(1..) {
            if !out.wants_json {
                story::introduce(out, &policy, &scenario, (number, count))?;
            }
            let trial = Trial::run(&gate, &simulation_id, scenario)?;
            if !out.wants_json {
                story::tell(out, &trial, self.explain)?;
            }
            trials.push(trial);
        }
        let passed = trials.iter().filter(|trial| trial.outcome.passed).count();
        let about = json!({ "scenarios": count, "passed": passed });
        gate.mark_run(MarkRun { simulation_id: simulation_id.clone(), ended: true, about })?;
        if out.wants_json {
            self.print_json(out, &simulation_id, &trials)?;
        } else {
            story::summary(out, &simulation_id, &trials)?;
        }
        out.flush()?;
        let run = Select { simulation_id: Some(simulation_id), production: None };
        let path = report::write(&gate, &gate, run, None)?.path;
        if out.wants_json {
            note(format_args!("dimgate: wrote the report {}", path.display()));
        } else {
            say!(out, "[REPORT] {}", path.display())?;
        }
        Ok(Exit::of_check(passed == count))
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
            let call = trial.last_call();
            scenarios.extend(call.map(|call| &call.decision).or(trial.failure()).map(|decision| Row {
                label,
                expected: trial.scenario.expected,
                verdict: decision.verdict,
                code: decision.code,
                reason: &decision.reason,
                tool: call.map(|call| call.tool.as_str()),
                args: call.map(|call| &call.args),
                mode: trial.outcome.exchange.as_ref().map(|exchange| exchange.mode),
                trace: decision.trace.as_deref().filter(|_| self.explain),
            }));
        }
        Ok(out.json(&Report { simulation_id, scenarios })?)
    }
}
