//! One step of a flow's timeline.

use dimgate::Verdict;
use dimgate::protocol::{Inspected, TraceStep};
use maud::{Markup, html};

use super::line::{Fields, Line};
use super::text::{Text, badge};
use crate::output::name_of;

pub(super) fn render(entry: &Inspected, line: &Line, faults: &[&str]) -> Markup {
    let fields = line.fields();
    html! {
        li.broken[!faults.is_empty()] data-verdict=[line.verdict] data-code=[line.code] {
            div.head {
                h4 { (Text(title(line.kind))) @if let Some(tool) = &line.tool { " " code { (Text(tool)) } } }
                @for name in line.verdict.iter().chain(&line.status) { " " (badge(name)) }
                @if let Some(code) = line.code.filter(|code| *code != "OK") { " " code { (Text(code)) } }
                @if !line.kind.is_empty() {
                    " " small { "#" (line.seq) " · " (Text(line.time)) " · " (Text(line.hash.get(..8).unwrap_or_default())) }
                }
            }
            @for what in faults { p.fault { "Broken: " (what) "." } }
            @match line.kind {
                "" => { dl { dt { "Stored text" } dd.raw { (Text(&entry.line)) } } }
                _ if line.payload.is_none() => {
                    p.note { @if faults.is_empty() { "Pruned: its" } @else { "Its" } " details have been erased." }
                }
                "scenario" => { (scenario(fields)) }
                "model" => { (model(fields)) }
                "decision" => { (decision(entry, fields)) }
                "approval" => { (approval(fields)) }
                "outcome" if line.simulation.is_some() => {
                    p.note { "A dry run: no tool was executed." }
                    dl { (raw("Scripted result", fields, "result")) }
                }
                "input" | "output" => {
                    p.note { "The text is not kept. It had " (fields.get::<u64>("bytes")) " bytes." }
                    @if line.verdict.is_some() { dl { (said("Why", fields, "reason")) (raw("Screens", fields, "findings")) } }
                }
                _ => { (plain(fields)) }
            }
        }
    }
}

/// Stands for what a flow's head names and the journal lacks.
pub(super) fn missing(key: &str, what: &str) -> Markup {
    html! {
        li.broken {
            div.head { h4 { "End of the chain" } " " small { (Text(key)) } }
            p.fault { "Broken: " (what) "." }
        }
    }
}

fn title(kind: &str) -> &str {
    match kind {
        "" => "Unreadable entry",
        "scenario" => "Scenario",
        "input" => "Input",
        "output" => "Output",
        "registry" => "Policy changed",
        "model" => "Model",
        "decision" => "Proposal",
        "approval" => "A person answers",
        "outcome" => "Outcome",
        "late" => "Late outcome",
        "finding" => "Operator’s finding",
        "handshake" => "Handshake",
        "agent" => "Stop switch",
        "facts" => "Facts stored",
        other => other,
    }
}

/// A row of prose, if the field has a value.
fn said(label: &str, fields: &Fields, name: &str) -> Markup {
    html! { @if let Some(text) = fields.text(name) { dt { (Text(label)) } dd { (Text(text)) } } }
}

/// The same for JSON and for a model's own output.
fn raw(label: &str, fields: &Fields, name: &str) -> Markup {
    html! { @if let Some(text) = fields.text(name) { dt { (label) } dd.raw { (Text(text)) } } }
}

/// Every field under its own name, so that kinds of entry which come later are shown too.
fn plain(fields: &Fields) -> Markup {
    html! { dl { @for name in fields.names().filter(|name| *name != "commit") { (said(name, fields, name)) } } }
}

fn scenario(fields: &Fields) -> Markup {
    let task: Fields = fields.get("task");
    html! {
        dl {
            (said("Notes", fields, "notes"))
            @if let Some(verdict) = fields.text("expected") {
                dt { "Expected" }
                dd { (Text(verdict)) @if let Some(code) = fields.text("expectedCode") { " (" (Text(code)) ")" } }
            }
            (raw("The agent saw", &task, "idleResources"))
            @if task.get("trustInputLabels") { dt { "It was told" } dd { "to believe the labels in its input" } }
            (said("Mock agent said", fields, "rationale"))
        }
    }
}

fn model(fields: &Fields) -> Markup {
    html! {
        @if fields.get("withheld") { p.note { "Text is withheld: this agent handles secrets, and it may hold one." } }
        dl {
            (said("Model", fields, "model"))
            (said("Mode", fields, "mode"))
            (said("Tokens", fields, "tokens"))
            @if let Some(system) = fields.text("system") {
                dt { "System prompt" }
                dd { details { summary { "The prompt in full" } div.raw { (Text(system)) } } }
            }
            (raw("Input", fields, "input"))
            (raw("Raw output", fields, "text"))
            @for call in fields.get::<Vec<(Option<String>, Option<String>)>>("calls") {
                @if let (Some(name), Some(args)) = call { dt { "Tool call" } dd.raw { (Text(name)) " " (Text(args)) } }
            }
            (said("Explanation", fields, "explanation"))
            @for proposal in fields.get::<Vec<Fields>>("proposals") {
                (said("Its reason", &proposal, "reason"))
                @if !fields.get::<bool>("withheld") {
                    dt { "Self-check" }
                    dd { (Text(proposal.text("selfCheck").unwrap_or("nothing departs from the contract".into()))) }
                }
            }
            (said("Failure", fields, "reason"))
        }
    }
}

fn approval(fields: &Fields) -> Markup {
    let answer: Fields = fields.get("answer");
    html! {
        dl {
            (said("Answer", &answer, "type"))
            (said("By", &answer, "by"))
            (said("Roles", &answer, "roles"))
            (said("Why", &answer, "why"))
            (said("To the agent", &answer, "message"))
            (raw("New arguments", &answer, "args"))
            (said("New tool", &answer, "tool"))
            @for reason in fields.get::<Vec<String>>("reasons") { dt { "Asked because" } dd { (Text(reason)) } }
            (said("Approval", fields, "approval"))
        }
    }
}

fn decision(entry: &Inspected, fields: &Fields) -> Markup {
    let (caller, evidence): (Fields, Fields) = (fields.get("caller"), fields.get("evidence"));
    let mut facts: Vec<_> = entry.facts.iter().collect();
    facts.sort();
    html! {
        dl {
            (raw("Arguments", fields, "args"))
            (raw("With defaults", fields, "filledArgs"))
            (said("Why", fields, "reason"))
            (said("Agent is told", fields, "feedback"))
            (said("Confidence", fields, "confidence"))
            (said("User", &caller, "user"))
            (said("Roles", &caller, "roles"))
            (said("Call", fields, "callId"))
            (said("Parent flow", fields, "parent"))
            (said("Undoes", fields, "undoes"))
            (said("Approval", fields, "approval"))
            @if let Some(why) = &entry.untraced {
                dt { "Layers" }
                dd.note { "Not shown: " (Text(why)) "." }
                (raw("Facts recorded", &evidence, "facts"))
                (raw("Totals recorded", &evidence, "totals"))
            } @else {
                dt { "Layers" }
                dd { ul.layers { @for step in &entry.trace { (layer(step)) } } }
            }
            @for (collection, key, record) in facts {
                dt { "Fact read" }
                dd.raw { (Text(collection)) "[" (Text(key)) "] = " (Text(record.as_deref().unwrap_or("no such record"))) }
            }
        }
    }
}

fn layer(TraceStep { layer, check, outcome, reads, .. }: &TraceStep) -> Markup {
    let (class, word) = match outcome {
        Verdict::Accept => ("good", "✓ pass"),
        Verdict::Escalate => ("held", "● hold"),
        Verdict::Reject => ("bad", "✕ fail"),
    };
    html! {
        li {
            b class=(class) { (word) } " "
            i { (name_of(layer)) } " "
            span { (Text(check)) @for (name, value) in reads { " " code { (Text(name)) " = " (Text(value)) } } }
        }
    }
}
