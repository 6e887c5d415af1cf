//! Who may call what, and the values of contracts.

use super::bounds::Bounded;
use super::{Diff, Pair, narrower_if};
use crate::expr::{Origin, Variable};
use crate::policy::{Agent, Policy, Tool};
use crate::protocol::Direction::{Narrower, Neutral, Wider};
use crate::value::Value;

/// The roles for which an agent may call a tool. `None` is any caller.
type Grant<'p, 'a> = Option<&'p [&'a str]>;

/// `None` if the agent may not call it at all.
fn grant<'p, 'a>(policy: &'p Policy<'a>, agent: &str, tool: &str) -> Option<Grant<'p, 'a>> {
    let (agent, tool) = policy.agent(agent).zip(policy.tool(tool))?;
    agent.may_propose(tool).then(|| agent.roles_for(tool))
}

fn in_words(grant: Option<Grant>) -> String {
    match grant {
        None => "not granted".into(),
        Some(None) => "any caller".into(),
        Some(Some([])) => "nobody".into(),
        Some(Some(roles)) => format!("[{}]", roles.join(", ")),
    }
}

/// Whether every caller that `one` admits is admitted by `other`.
fn is_within(one: Option<Grant>, other: Option<Grant>) -> bool {
    match (one, other) {
        (None | Some(Some([])), _) | (_, Some(None)) => true,
        (Some(Some(one)), Some(Some(other))) => one.iter().all(|role| other.contains(role)),
        _ => false,
    }
}

impl<'a> Diff<'_, 'a> {
    pub(super) fn contracts(&mut self) {
        let (old, new) = (self.old, self.new);
        for agent in old.agents.iter().filter(|agent| new.agent(agent.id).is_none()) {
            self.note(Narrower, &["agents", agent.id], "removed".into());
        }
        for agent in &new.agents {
            let was = old.agent(agent.id);
            let withdrawn = was
                .into_iter()
                .flat_map(|was| old.tools_of(was))
                .filter(|tool| grant(new, agent.id, tool.name).is_none());
            for tool in new.tools_of(agent).chain(withdrawn) {
                let (before, after) = (grant(old, agent.id, tool.name), grant(new, agent.id, tool.name));
                let direction = match (is_within(after, before), is_within(before, after)) {
                    (true, true) if before.is_some() == after.is_some() => continue,
                    (true, true) => Neutral,
                    (proved, _) => narrower_if(proved),
                };
                self.note(
                    direction,
                    &["agents", agent.id, "tools", tool.name],
                    format!("{} becomes {}", in_words(before), in_words(after)),
                );
            }
            was.into_iter().for_each(|was| self.contract(was, agent));
        }
    }

    fn contract(&mut self, was: &Agent<'a>, now: &Agent<'a>) {
        if was.mission != now.mission {
            self.note(Neutral, &["agents", now.id, "mission"], "changed".into());
        }
        for (key, pair) in Pair(was.contract, now.contract).changes() {
            let tools = || self.old.tools_of(was).chain([&self.old.model]).filter(|tool| reads(tool, key).count() > 0);
            let is_read_safely = tools().all(|tool| is_tightened(tool, key, pair));
            let direction = match key {
                _ if !is_read_safely => Wider,
                // These show as grants.
                "mission" | "role" | "allowed_policy_types" | "tool_roles" => continue,
                "allowed_environments" => narrower_if(pair.is_added() || pair.shrinks()),
                "min_confidence" => narrower_if(now.min_confidence >= was.min_confidence),
                "max_rejected_turns" => {
                    narrower_if(now.max_rejected_turns.wrapping_sub(1) <= was.max_rejected_turns.wrapping_sub(1))
                }
                "version" => narrower_if(pair.is_added()),
                _ if tools().next().is_none() => Neutral,
                _ => Narrower,
            };
            self.note_change(direction, &["agents", now.id, "contract", key], pair);
        }
    }
}

/// The text of each expression that may read the contract's `key`, once for each time that it does.
fn reads<'t>(tool: &'t Tool, key: &'t str) -> impl Iterator<Item = &'t str> {
    let deciding = tool
        .reads
        .iter()
        .filter(|reading| reading.decides() && reading.read.origin == Origin::Variable(Variable::Contract));
    deciding
        .filter(move |reading| reading.read.first_field().is_none_or(|field| field == key))
        .map(|reading| reading.source)
}

/// Whether the tool reads the value only as a bound that this change tightens.
fn is_tightened(tool: &Tool, key: &str, change: Pair) -> bool {
    let is_it = |bound: &str| bound.trim().strip_prefix("contract.") == Some(key);
    let rules =
        tool.rules.iter().filter_map(Bounded::of).filter(|rule| is_it(rule.bound) && rule.is_tightened_by(change));
    let limits = tool
        .limits
        .iter()
        .filter(|limit| is_it(limit.max.source) && matches!(change.1, Value::Number(_)) && change.shrinks());
    rules.count() + limits.count() == reads(tool, key).count()
}
