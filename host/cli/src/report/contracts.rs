//! The missions and contracts of the policies that the entries name.

use anyhow::Result;
use dimgate::Gate;
use maud::{Markup, html};
use serde_json::Value;

use super::tally::POLICIES;
use super::text::Text;

/// Of more agents than this, the contracts are folded away.
const OPEN_AGENTS: usize = 4;

pub(super) fn render(gate: &Gate, digests: &[String]) -> Result<Markup> {
    Ok(html! {
        @if !digests.is_empty() { h2 { "Mission and contract" } }
        @for digest in digests.iter().take(POLICIES) {
            section.panel.policy {
                @match gate.terms(digest)? {
                    Some(terms) => { (policy(&serde_json::from_str(&terms)?, digests.len() == 1)) }
                    None => { p.fault { "This policy is missing from the store, or damaged." } }
                }
                p.note { small { "Policy " (Text(digest)) } }
            }
        }
        @if digests.len() > POLICIES { p.note { "Only the first " (POLICIES) " policies are shown." } }
    })
}

fn policy(terms: &Value, is_alone: bool) -> Markup {
    let listed = terms.get("agents").and_then(Value::as_array).into_iter().flatten();
    let agents: Vec<_> = terms.get("agent").into_iter().chain(listed).collect();
    html! {
        @for agent in &agents {
            @let contract = agent.get("contract");
            details open[is_alone && agents.len() <= OPEN_AGENTS] {
                summary { b { (Text(agent.get("agent_id").map(words).unwrap_or_default())) } }
                @if let Some(mission) = agent.get("mission").or(contract.and_then(|contract| contract.get("mission"))) {
                    blockquote { (Text(words(mission))) }
                }
                dl {
                    @for (name, value) in contract.and_then(Value::as_object).into_iter().flatten() {
                        @if name != "mission" { dt { (Text(name)) } dd { (Text(words(value))) } }
                    }
                }
            }
        }
        @for (title, name) in [("Tools and their rules", "tools"), ("Limits", "limits")] {
            @if let Some(part) = terms.get(name) {
                details { summary { (title) } div.raw { (Text(format!("{part:#}"))) } }
            }
        }
    }
}

fn words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_string) => {
            items.iter().map(words).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}
