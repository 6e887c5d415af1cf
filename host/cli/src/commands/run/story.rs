//! Tells a person what happened in each scenario.

use std::io::Result;

use dimgate::protocol::{Choice, Exchange, Mode, PROPOSAL_TOOL, Scenario, SimulatedCall, TraceStep};
use dimgate::{Policy, Verdict};

use super::demo;
use crate::output::{Output, counted, name_of, say};
use crate::trial::Trial;

/// What can be said before a model has answered.
pub(super) fn introduce(
    out: &mut Output,
    policy: &Policy,
    scenario: &Scenario,
    (number, count): (usize, usize),
) -> anyhow::Result<()> {
    let Scenario { label, caller, task, steps, .. } = scenario;
    say!(out, "[SCENARIO {number}/{count}] {label}")?;
    if let Some(task) = task {
        if task.show_mission_demo {
            demo::side_by_side(out, &policy.prompt(caller, Mode::Tools, task.trust_input_labels)?)?;
        }
        say!(out, "[REQUEST] {} sees {}", caller.agent, task.idle_resources)?;
    } else {
        let roles = if caller.roles.is_empty() { String::new() } else { format!(" for {}", caller.roles.join(", ")) };
        say!(out, "[REQUEST] {} makes {}{roles}", caller.agent, counted(steps.len(), "call"))?;
    }
    Ok(out.flush()?)
}

pub(super) fn tell(out: &mut Output, trial: &Trial, explain: bool) -> Result<()> {
    let Trial { scenario, outcome } = trial;
    mode(out, trial)?;
    for (position, call) in outcome.calls.iter().enumerate() {
        proposal(out, call, scenario.steps.get(position).and_then(|step| step.approval))?;
        if let Some(asked) = call.asked.as_ref().filter(|_| explain) {
            say!(out, "[ASKED] {}: {}", asked.code, asked.reason)?;
            asked.trace.iter().flatten().try_for_each(|step| trace_step(out, step))?;
        }
        verdict(out, call)?;
        call.decision.trace.iter().flatten().filter(|_| explain).try_for_each(|step| trace_step(out, step))?;
    }
    trial.failure().iter().try_for_each(|failure| say!(out, "[NO PROPOSAL] {}: {}", failure.code, failure.reason))?;
    out.line("")
}

pub(super) fn replay_notice(simulation_id: &str, trials: &[Trial]) -> Option<String> {
    let count = trials.iter().filter(|trial| trial.outcome.replayed).count();
    (count > 0).then(|| {
        format!("replayed {} from the stored run `{simulation_id}`; nothing ran twice", counted(count, "scenario"))
    })
}

fn mode(out: &mut Output, Trial { scenario, outcome }: &Trial) -> Result<()> {
    let Some(task) = &scenario.task else {
        return out.line("[MODE] scripted: the calls are written out, and no model is asked");
    };
    let Some(Exchange { model, mode, explanation, .. }) = &outcome.exchange else {
        let belief = if task.trust_input_labels { "believes the labels in its input" } else { "judges by each id" };
        return say!(out, "[MODE] mock: a stand-in for the model, which {belief}");
    };
    let told = if task.trust_input_labels { ", and is told to believe its input's labels" } else { "" };
    match mode {
        Mode::Tools => say!(out, "[MODE] tools: {model} proposes through {PROPOSAL_TOOL}{told}")?,
        Mode::Text => say!(out, "[MODE] text: {model} has no tools, so it proposes as JSON in its text{told}")?,
    }
    let words: Vec<_> = explanation.split_whitespace().collect();
    if words.is_empty() { Ok(()) } else { say!(out, "[EXPLAIN] {}", words.join(" ")) }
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
    call.self_check.iter().try_for_each(|advice| say!(out, "  self-check: {advice}"))?;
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

fn trace_step(out: &mut Output, TraceStep { layer, check, path, outcome, reads, .. }: &TraceStep) -> Result<()> {
    let path = path.as_ref().map(|path| format!("  ({path})")).unwrap_or_default();
    // A rule may span lines in its file.
    let check = check.split_whitespace().collect::<Vec<_>>().join(" ");
    say!(out, "    {outcome:8} {:8} {check}{path}", name_of(layer))?;
    reads.iter().try_for_each(|(name, value)| say!(out, "{:24}{name} = {value}", ""))
}

pub(super) fn summary(out: &mut Output, simulation_id: &str, trials: &[Trial]) -> Result<()> {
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
