//! Finds what is no mistake, and is probably not meant.

use std::collections::HashSet;

use super::{Agent, Limit, Policy, Reading, Tool};
use crate::bounds::{self, Budget};
use crate::expr::{Origin, Part, Variable};
use crate::value::Value;
use crate::value::document::{Focus, Mistake};
use crate::value::text::{Quoted, suggest};

pub(crate) fn notices<'a>(policy: &Policy<'a>) -> Vec<Mistake<'a>> {
    let (mut found, mut budget) = (Vec::<Mistake>::new(), Budget::default());
    let (open, closed): (Vec<_>, Vec<_>) =
        policy.tools.iter().partition(|tool| policy.agents.iter().any(|agent| agent.may_call(tool)));
    for tool in &closed {
        let help = match policy.agents.iter().find(|agent| agent.may_propose(tool)) {
            Some(_) => "its list of roles is empty",
            None => "list it under `allowed_policy_types` of an EXECUTOR, or give it `roles`",
        };
        let message = format!("nobody can call {}", Quoted(tool.name));
        found.push(Mistake { place: tool.place, focus: Focus::Key, message, help: Some(help.into()) });
    }
    let (mut seen, mut pairs) = (HashSet::new(), Budget::default());
    for (tools, is_open) in [(&open, true), (&closed, false)] {
        let limits = tools.iter().flat_map(|tool| tool.limits.iter().map(move |limit| (tool, limit)));
        for (tool, limit) in limits.filter(|(_, limit)| seen.insert(limit.name)) {
            let why = if is_open { outdone(limit, tool, &mut pairs) } else { Some("nobody can call its tools".into()) };
            found.extend(why.map(|why| Mistake {
                place: limit.place,
                focus: Focus::Value,
                message: format!("the limit {} cannot apply: {why}", Quoted(limit.name)),
                help: None,
            }));
        }
    }
    for reading in open.iter().flat_map(|tool| &tool.reads) {
        if found.len() <= bounds::PROBLEMS && !budget.is_spent() {
            found.extend(missing_field(policy, reading, &mut budget).filter(|new| !found.contains(new)));
        }
    }
    found
}

impl Agent<'_> {
    fn may_call(&self, tool: &Tool) -> bool {
        self.may_propose(tool) && self.roles_for(tool).is_none_or(|roles| !roles.is_empty())
    }
}

/// Names another limit of the tool that always refuses first.
fn outdone(limit: &Limit, tool: &Tool, budget: &mut Budget) -> Option<String> {
    budget.spend(tool.limits.len()).ok()?;
    let max = |limit: &Limit| limit.max.expr.constant()?.as_number();
    let own = max(limit)?;
    let stricter =
        tool.limits.iter().find(|other| other.measure == limit.measure && max(other).is_some_and(|max| max < own))?;
    Some(format!("{} counts the same, and allows less", Quoted(stricter.name)))
}

/// A field that a rule reads and that no fixed record or contract has. Facts can gain it, so it is no mistake.
fn missing_field<'a>(policy: &Policy<'a>, reading: &Reading<'a>, budget: &mut Budget) -> Option<Mistake<'a>> {
    let (holder, mut values): (_, Vec<Value>) = match reading.read.origin {
        Origin::Fixed(name) => (name, policy.document.get("context_store")?.get(name).into_iter().collect()),
        Origin::Variable(Variable::Contract) => {
            ("contract", policy.agents.iter().map(|agent| agent.contract).collect())
        }
        _ => return None,
    };
    for part in &reading.read.path {
        let inner = super::comparisons::inside(&values, *part, budget);
        if let (Part::Field(name, at), true, Some(map)) =
            (*part, inner.is_empty(), values.iter().find_map(|value| value.as_map()))
        {
            let message = format!("nothing in {} has {}", Quoted(holder), Quoted(name));
            return Some(reading.mistake(at, message, suggest(name, map.keys())));
        }
        values = inner;
    }
    None
}
