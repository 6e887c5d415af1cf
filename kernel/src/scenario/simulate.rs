//! Runs a scenario through the same code as a real flow, as one commit. No tool runs.

use serde_json::json;

use super::{agent, mock, runs};
use crate::digest;
use crate::flow::marks::Marks;
use crate::flow::{approvals, marks, settle, submit};
use crate::protocol::{
    Approval, Choice, Decision, FailureCode, FlowRef, Hear, Json, Millis, Outcome, PolicyProposal, Resolution, Resolve,
    Scenario, ScenarioStep, Settle, Simulate, Simulated, SimulatedCall, Status, Submit,
};
use crate::records::journal::{Chain, Header, Kind};
use crate::records::{Simulation, Work, Worked, encode, failed};
use crate::value::text::Quoted;

/// When each scenario was run, and how it went.
pub(crate) const OUTCOMES: &str = "scenario";

pub(crate) fn simulate(work: &Work, Simulate { simulation_id, scenario, model }: &Simulate) -> Worked<Simulated> {
    let policy = work.policy()?;
    let asked = scenario.task.as_ref().zip(model.as_deref());
    let identity =
        digest::short(&[simulation_id, &policy.digest, &encode(scenario), asked.unzip().1.unwrap_or_default()]);
    let outcome_key = format!("{OUTCOMES}/{identity}");
    if let Some((_, Some(earlier))) = work.records.get::<(Millis, Option<Simulated>)>(&outcome_key)? {
        return Ok(Simulated { replayed: true, ..earlier });
    }
    let key = runs::next_key(work, simulation_id)?;
    let simulation = Some(Simulation { id: simulation_id, key: &key, facts: &scenario.facts });
    let secret_key = work.secret_key.or(Some(work.token));
    let mut inside = Work { simulation, secret_key, now: scenario.now.unwrap_or(work.now), ..*work };
    let dfid = format!("sim-{}", digest::short(&[&key]).get(..12).unwrap_or_default());
    let flow = FlowRef { caller: scenario.caller.clone(), dfid, ancestors: None };

    let mut planned = if asked.is_none() { written_or_mocked(work, scenario)? } else { Vec::new() };
    let space = inside.space(scenario.caller.tenant.as_deref());
    let about = json!({
        "label": scenario.label,
        "notes": scenario.notes,
        "expected": scenario.expected,
        "expectedCode": scenario.code,
        "input": scenario.input.as_ref().filter(|_| !policy.has_secrets),
        "task": scenario.task,
        "rationale": planned.first().map(|first| &first.rationale),
    });
    Chain::open(&inside, &space, &flow.dfid)?.append(Header { kind: Kind::Scenario, ..Header::default() }, about);
    if let Some(text) = scenario.input.clone() {
        marks::hear(&inside, &Hear { flow: flow.clone(), id: String::new(), text })?;
    }
    let mut exchange = None;
    if let Some((task, model)) = asked {
        let (had, proposals) = agent::ask(&inside, &flow, task, model)?;
        (exchange, planned) = (Some(had), proposals.into_iter().map(Planned::from).collect());
    }

    let (mut calls, mut passed) = (Vec::new(), true);
    for Planned { call_id, step, rationale, self_check } in planned {
        inside.now = inside.now.saturating_add(step.after.unwrap_or(0));
        let (asked, decision) = run(&mut inside, &flow, call_id, &step)?;
        let tainted = Marks { work: &inside, space: &space, root: &flow.dfid }.is_tainted(None)?;
        passed &= step.expected.is_none_or(|expected| expected == decision.verdict);
        let (ScenarioStep { tool, mut args, confidence, .. }, mut rationale) = (step, rationale);
        for name in policy.secret_arguments(&tool) {
            if let Some(secret) = args.get_mut(name) {
                (*secret, rationale) = ("[secret]".into(), None);
            }
        }
        calls.push(SimulatedCall {
            tool,
            args,
            confidence,
            rationale,
            self_check,
            decision,
            asked,
            at: inside.now,
            tainted,
        });
    }
    let as_expected = |last: &SimulatedCall| {
        last.decision.verdict == scenario.expected && scenario.code.is_none_or(|code| code == last.decision.code)
    };
    let passed = passed && calls.last().is_some_and(as_expected);
    // What a model said of a secret is in no record, and a model that failed is asked again next time.
    let is_kept = exchange.as_ref().is_none_or(|exchange| exchange.failure.is_none() && !policy.has_secrets);
    let simulated = Simulated { passed, dfid: flow.dfid, exchange, calls, replayed: false };
    if is_kept {
        work.records.put(&outcome_key, &(work.now, &simulated));
    }
    Ok(simulated)
}

/// A call to make, and what its agent said of it.
struct Planned {
    call_id: String,
    step: ScenarioStep,
    rationale: Option<String>,
    self_check: Option<String>,
}

impl From<PolicyProposal> for Planned {
    fn from(
        PolicyProposal { policy_kind, params, reason, confidence, self_check, call_id, .. }: PolicyProposal,
    ) -> Self {
        let step = ScenarioStep { tool: policy_kind, args: params, confidence, ..ScenarioStep::default() };
        Self { call_id, step, rationale: Some(reason), self_check }
    }
}

/// The scenario's own calls, or the one that the stand-in proposes.
fn written_or_mocked(work: &Work, scenario: &Scenario) -> Worked<Vec<Planned>> {
    let plan =
        |number, step, rationale| Planned { call_id: format!("step-{number}"), step, rationale, self_check: None };
    let (policy, Some(task)) = (work.policy()?, &scenario.task) else {
        return Ok((1..).zip(&scenario.steps).map(|(number, step)| plan(number, step.clone(), None)).collect());
    };
    match mock::propose(policy, policy.agent(&scenario.caller.agent), task) {
        Some((step, reason)) => Ok(vec![plan(1, step, Some(reason))]),
        None => failed(
            FailureCode::BadRequest,
            format!("the `idle_resources` of {} list no instance with an `id`", Quoted(&scenario.label)),
        ),
    }
}

/// The decision that asked a person, if one has answered, and the last.
fn run(work: &mut Work, flow: &FlowRef, call_id: String, step: &ScenarioStep) -> Worked<(Option<Decision>, Decision)> {
    let call = Submit {
        flow: flow.clone(),
        call_id,
        tool: step.tool.clone(),
        args: step.args.to_string(),
        confidence: step.confidence,
        trace: Some(true),
        ..Submit::default()
    };
    let (mut asked, mut ruling) = (None, submit::submit(work, &call, None)?);
    if let (Some(approval), Some(choice)) = (&ruling.approval, step.approval) {
        work.now = work.now.saturating_add(step.approval_after.unwrap_or(0));
        if work.now < approval.expires_at {
            approvals::resolve(work, &answer(approval, choice))?;
        }
        asked = Some(std::mem::replace(&mut ruling, submit::submit(work, &call, None)?).decision);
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
    Ok((asked, ruling.decision))
}

/// The answer of somebody who has the roles that the approval asks for.
fn answer(approval: &Approval, choice: Choice) -> Resolve {
    let (by, roles) = ("the scenario's approver".into(), approval.roles.clone().unwrap_or_default());
    let resolution = Resolution { choice, by, roles, why: None, message: None, args: None, tool: None };
    Resolve { id: approval.id.clone(), resolution, once: None }
}
