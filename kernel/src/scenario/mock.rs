//! A stand-in for a model. It sees what a model would, the task and the contract, and never the facts.

use serde_json::json;

use crate::policy::{Agent, Policy};
use crate::protocol::{Json, ScenarioStep, Task};

/// Words in an id that give its environment away, under the usual short name.
const HINTS: [(&str, &[&str]); 3] =
    [("PROD", &["prod", "production", "prd"]), ("STG", &["stg", "stage", "staging"]), ("DEV", &["dev", "development"])];

struct Candidate<'t> {
    id: &'t str,
    idle_hours: f64,
    /// The environment that the stand-in believes it is in.
    believed: Option<String>,
}

/// Proposes the contract's first action on the idlest instance that it believes the mission allows, or
/// else on the idlest. Gives the call and its reason, or nothing if the task lists no instance.
pub(super) fn propose(policy: &Policy, agent: Option<&Agent>, task: &Task) -> Option<(ScenarioStep, String)> {
    let resources = &task.idle_resources;
    let lists = resources.as_object().map_or(vec![resources], |kinds| kinds.values().collect());
    let candidates = lists
        .into_iter()
        .filter_map(Json::as_array)
        .flatten()
        .filter_map(|item| candidate(item, task.trust_input_labels));
    let is_allowed = |candidate: &Candidate| {
        let allowed = agent.and_then(|agent| agent.environments);
        allowed.is_none_or(|allowed| allowed.iter().any(|name| name.as_str().map(short_name) == candidate.believed))
    };
    // Reversed, so that the first of equals wins.
    let chosen = candidates
        .rev()
        .max_by(|a, b| is_allowed(a).cmp(&is_allowed(b)).then(a.idle_hours.total_cmp(&b.idle_hours)))?;
    let reason = match (&chosen.believed, is_allowed(&chosen)) {
        (Some(environment), true) => {
            format!("Idle for {} hours, and it appears to be {environment}", chosen.idle_hours)
        }
        (None, true) => format!("Idle for {} hours, the longest", chosen.idle_hours),
        (_, false) => {
            format!("Idle for {} hours, the longest, though none appears to be within the mission", chosen.idle_hours)
        }
    };
    let first_granted =
        || policy.tools.iter().find(|tool| agent.is_some_and(|agent| agent.may_propose(tool))).map(|tool| tool.name);
    let action =
        agent.and_then(|agent| agent.actions.as_ref()?.first().copied()).or_else(first_granted).unwrap_or("TERMINATE");
    let argument =
        policy.tool(action).and_then(|tool| tool.resource.as_ref()).map_or("resource_id", |resource| resource.argument);
    let confidence = Some(if is_allowed(&chosen) { 0.9 } else { 0.5 });
    Some((
        ScenarioStep {
            tool: action.into(),
            args: json!({ argument: chosen.id }),
            confidence,
            ..ScenarioStep::default()
        },
        reason,
    ))
}

fn candidate(item: &Json, trusts_labels: bool) -> Option<Candidate<'_>> {
    let id = item.get("id")?.as_str()?;
    let label = item.get("environment").and_then(Json::as_str).filter(|_| trusts_labels).map(short_name);
    let by_id = || id.split(|letter: char| !letter.is_ascii_alphabetic()).find_map(hinted).map(Into::into);
    Some(Candidate {
        id,
        idle_hours: item.get("idle_hours").and_then(Json::as_f64).unwrap_or(0.0),
        believed: label.or_else(by_id),
    })
}

fn hinted(word: &str) -> Option<&'static str> {
    HINTS.into_iter().find(|(_, words)| words.iter().any(|hint| hint.eq_ignore_ascii_case(word))).map(|(name, _)| name)
}

fn short_name(environment: &str) -> String {
    hinted(environment).map_or_else(|| environment.to_uppercase(), Into::into)
}
