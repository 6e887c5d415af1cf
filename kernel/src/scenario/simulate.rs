//! Runs a scenario through the same code as a real flow, as one commit. No tool runs.

use serde_json::json;

use super::mock;
use crate::digest;
use crate::flow::{approvals, settle, submit};
use crate::protocol::{
    Approval, Choice, FailureCode, FlowRef, Json, Millis, Outcome, Resolution, Resolve, Ruling, Scenario, ScenarioStep,
    Settle, Simulate, Simulated, SimulatedCall, Status, Submit,
};
use crate::records::journal::{Chain, Header, Kind};
use crate::records::{Simulation, Work, Worked, encode, failed};
use crate::value::text::Quoted;

/// When each scenario was run, and how it went.
pub(crate) const OUTCOMES: &str = "scenario";

pub(crate) fn simulate(work: &Work, Simulate { simulation_id, scenario }: &Simulate) -> Worked<Simulated> {
    let policy = work.policy()?;
    let identity = digest::short(&[simulation_id, &policy.digest, &encode(scenario)]);
    let outcome_key = format!("{OUTCOMES}/{identity}");
    if let Some((_, Some(earlier))) = work.records.get::<(Millis, Option<Simulated>)>(&outcome_key)? {
        return Ok(Simulated { replayed: true, ..earlier });
    }
    // A scenario whose outcome was pruned starts afresh, so the token is part of its space.
    let key = digest::short(&[&identity, work.token]);
    let simulation = Some(Simulation { id: simulation_id, key: &key, facts: &scenario.facts });
    let secret_key = work.secret_key.or(Some(work.token));
    let mut inside = Work { simulation, secret_key, now: scenario.now.unwrap_or(work.now), ..*work };
    let flow = FlowRef {
        caller: scenario.caller.clone(),
        dfid: format!("sim-{}", key.get(..12).unwrap_or_default()),
        ancestors: None,
    };

    let (steps, rationale) = steps(&inside, scenario)?;
    let space = inside.space(scenario.caller.tenant.as_deref());
    let about = json!({ "label": scenario.label, "notes": scenario.notes, "expected": scenario.expected, "task": scenario.task, "rationale": rationale });
    Chain::open(&inside, &space, &flow.dfid)?.append(Header { kind: Kind::Scenario, ..Header::default() }, about);

    let (mut calls, mut passed) = (Vec::new(), true);
    for (position, step) in steps.iter().enumerate() {
        inside.now = inside.now.saturating_add(step.after.unwrap_or(0));
        let decision = run(&inside, &flow, position, step)?.decision;
        passed &= step.expected.is_none_or(|expected| expected == decision.verdict);
        let mut args = step.args.clone();
        for name in policy.secret_arguments(&step.tool) {
            args.get_mut(name).into_iter().for_each(|secret| *secret = "[secret]".into());
        }
        calls.push(SimulatedCall { tool: step.tool.clone(), args, rationale: rationale.clone(), decision });
    }
    let as_expected = |last: &SimulatedCall| {
        last.decision.verdict == scenario.expected && scenario.code.is_none_or(|code| code == last.decision.code)
    };
    let simulated =
        Simulated { passed: passed && calls.last().is_some_and(as_expected), dfid: flow.dfid, calls, replayed: false };
    work.records.put(&outcome_key, &(work.now, &simulated));
    Ok(simulated)
}

/// The scenario's own calls, or the one that the stand-in proposes, with its reason.
fn steps(work: &Work, scenario: &Scenario) -> Worked<(Vec<ScenarioStep>, Option<String>)> {
    let (policy, Some(task)) = (work.policy()?, &scenario.task) else { return Ok((scenario.steps.clone(), None)) };
    match mock::propose(policy, policy.agent(&scenario.caller.agent), task) {
        Some((step, reason)) => Ok((vec![step], Some(reason))),
        None => failed(
            FailureCode::BadRequest,
            format!("the `idle_resources` of {} list no instance with an `id`", Quoted(&scenario.label)),
        ),
    }
}

fn run(work: &Work, flow: &FlowRef, position: usize, step: &ScenarioStep) -> Worked<Ruling> {
    let call = Submit {
        flow: flow.clone(),
        call_id: format!("step-{}", position + 1),
        tool: step.tool.clone(),
        args: step.args.to_string(),
        confidence: step.confidence,
        trace: Some(true),
        ..Submit::default()
    };
    let mut ruling = submit::submit(work, &call, None)?;
    if let (Some(approval), Some(choice)) = (&ruling.approval, step.approval) {
        approvals::resolve(work, &answer(approval, choice))?;
        ruling = submit::submit(work, &call, None)?;
    }
    if ruling.intent.is_some() {
        let outcome = Outcome {
            result: Some(&step.result).filter(|result| !result.is_null()).map(Json::to_string),
            ..Outcome::new(Status::Succeeded)
        };
        settle::settle(
            work,
            &Settle { flow: call.flow, call_id: call.call_id, attempt: None, outcome, args: Some(call.args) },
        )?;
    }
    Ok(ruling)
}

/// The answer of somebody who has the roles that the approval asks for.
fn answer(approval: &Approval, choice: Choice) -> Resolve {
    let (by, roles) = ("the scenario's approver".into(), approval.roles.clone().unwrap_or_default());
    let resolution = Resolution { choice, by, roles, why: None, message: None, args: None, tool: None };
    Resolve { id: approval.id.clone(), resolution, once: None }
}
