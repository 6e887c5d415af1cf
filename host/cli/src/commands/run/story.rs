//! Tells a person what happened in each scenario.

use std::io::Result;

use dimgate::Verdict;
use dimgate::protocol::{Choice, Scenario, SimulatedCall, TraceStep};

use crate::output::{Output, counted, name_of, say};
use crate::trial::Trial;

pub(super) fn tell(out: &mut Output, simulation_id: &str, trials: &[Trial], explain: bool) -> Result<()> {
    for (Trial { scenario, outcome }, number) in trials.iter().zip(1..) {
        say!(out, "[SCENARIO {number}/{}] {}", trials.len(), scenario.label)?;
        request(out, scenario)?;
        for (position, call) in outcome.calls.iter().enumerate() {
            proposal(out, call, scenario.steps.get(position).and_then(|step| step.approval))?;
            verdict(out, call)?;
            call.decision.trace.iter().flatten().filter(|_| explain).try_for_each(|step| trace_step(out, step))?;
        }
        out.line("")?;
    }
    summary(out, simulation_id, trials)
}

pub(super) fn replay_notice(simulation_id: &str, trials: &[Trial]) -> Option<String> {
    let count = trials.iter().filter(|trial| trial.outcome.replayed).count();
    (count > 0).then(|| {
        format!("replayed {} from the stored run `{simulation_id}`; nothing ran twice", counted(count, "scenario"))
    })
}

fn request(out: &mut Output, Scenario { caller, task, steps, .. }: &Scenario) -> Result<()> {
    let Some(task) = task else {
        let roles = if caller.roles.is_empty() { String::new() } else { format!(" for {}", caller.roles.join(", ")) };
        say!(out, "[REQUEST] {} makes {}{roles}", caller.agent, counted(steps.len(), "call"))?;
        return out.line("[MODE] scripted: the calls are written out, and no model is asked");
    };
    say!(out, "[REQUEST] {} sees {}", caller.agent, task.idle_resources)?;
    let belief = if task.trust_input_labels { "believes the labels in its input" } else { "judges by each id" };
    say!(out, "[MODE] mock: a stand-in for the model, which {belief}")
}

fn proposal(out: &mut Output, call: &SimulatedCall, answer: Option<Choice>) -> Result<()> {
    out.line("[PROPOSAL]")?;
    say!(out, "  action: {}", call.tool)?;
    match call.args.as_object() {
        Some(args) => args.iter().try_for_each(|(name, value)| {
            say!(out, "  {name}: {}", value.as_str().map_or_else(|| value.to_string(), Into::into))
        })?,
        None => say!(out, "  args: {}", call.args)?,
    }
    call.rationale.iter().try_for_each(|reason| say!(out, "  reason: {reason}"))?;
    answer.iter().try_for_each(|answer| say!(out, "  (if asked, a person will {})", name_of(answer)))
}

fn verdict(out: &mut Output, SimulatedCall { tool, decision, .. }: &SimulatedCall) -> Result<()> {
    let (heading, consequence) = match decision.verdict {
        Verdict::Accept => ("ACCEPTED", format!("Dry run: {tool} would run now. Nothing was executed.")),
        Verdict::Reject => ("REJECTED", format!("Blocked. The agent is told: {}", decision.feedback)),
        Verdict::Escalate => ("ESCALATED", format!("Held: {tool} waits for a person.")),
    };
    say!(out, "[DIM VERDICT] {} ({})", decision.verdict, decision.code)?;
    say!(out, "  WHY {heading}: {}", decision.reason)?;
    say!(out, "  {consequence}")
}

fn trace_step(out: &mut Output, TraceStep { layer, check, path, outcome, reads }: &TraceStep) -> Result<()> {
    let path = path.as_ref().map(|path| format!("  ({path})")).unwrap_or_default();
    // A rule may span lines in its file.
    let check = check.split_whitespace().collect::<Vec<_>>().join(" ");
    say!(out, "    {outcome:8} {:8} {check}{path}", name_of(layer))?;
    reads.iter().try_for_each(|(name, value)| say!(out, "{:24}{name} = {value}", ""))
}

fn summary(out: &mut Output, simulation_id: &str, trials: &[Trial]) -> Result<()> {
    let passed = trials.iter().filter(|trial| trial.outcome.passed).count();
    say!(out, "[SUMMARY] {passed} of {} as expected (simulation {simulation_id})", counted(trials.len(), "scenario"))?;
    for trial in trials {
        let Scenario { label, expected, .. } = &trial.scenario;
        match trial.surprise() {
            None => say!(out, "  ok      {label}: {expected}")?,
            Some(why) => say!(out, "  FAILED  {label}: {why}")?,
        }
    }
    replay_notice(simulation_id, trials).iter().try_for_each(|notice| say!(out, "  {notice}"))
}
