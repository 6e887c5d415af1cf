//! Reads agents and their contracts.

use std::collections::HashSet;

use super::{Agent, Effect, Purpose, Tool};
use crate::expr::{Origin, Variable};
use crate::value::Value;
use crate::value::document::{Focus, Node};
use crate::value::text::{Quoted, closest, suggest};

/// Any other key of a contract is a value for rules.
pub(crate) const CONTRACT_KEYS: [&str; 8] = [
    "role",
    "mission",
    "version",
    "allowed_policy_types",
    "tool_roles",
    "allowed_environments",
    "min_confidence",
    "max_rejected_turns",
];

/// Each agent under `agent` and `agents`, with its contract.
pub(super) fn read<'d, 'a>(root: Node<'d, 'a>) -> Vec<(Agent<'a>, Node<'d, 'a>)> {
    let nodes: Vec<_> =
        root.get("agent").into_iter().chain(root.get("agents").into_iter().flat_map(Node::items)).collect();
    if root.get("agent").or(root.get("agents")).or(root.get("screens")).is_none() {
        root.fail::<()>("the policy has no agent", "add `agents:` with an `agent_id` and a `contract`");
    }
    let mut ids = HashSet::new();
    let read = |node: Node<'d, 'a>| {
        let node = node.with_keys(&["agent_id", "name", "description", "mission", "contract"]);
        _ = ["name", "description"].map(|key| node.get(key).map(Node::text));
        let id_node = node.need("agent_id")?;
        let id = id_node.text()?;
        if !ids.insert(id) {
            return id_node.fail(format!("two agents have the id {}", Quoted(id)), "merge them, or rename one");
        }
        let contract = node.get("contract").unwrap_or(Node { value: Value::Null, ..node });
        let missions = [node, contract].map(|holder| holder.get("mission").filter(|m| m.text().is_some()));
        if let [Some(_), Some(inner)] = missions {
            inner.complain(Focus::Key, "the agent has two missions", "keep one".to_owned());
        }
        let mission = missions.into_iter().flatten().next().and_then(Node::text);
        Some((Agent { stated: node.value, mission, ..agent(id, contract) }, contract))
    };
    nodes.into_iter().filter_map(read).collect()
}

fn agent<'a>(id: &'a str, contract: Node<'_, 'a>) -> Agent<'a> {
    contract.data();
    let role = contract.get("role").and_then(|node| match node.text()? {
        role if role != "EXECUTOR" && closest(role, ["EXECUTOR"]).is_some() => {
            node.fail(format!("the role {} may only read", Quoted(role)), "did you mean `EXECUTOR`?")
        }
        role => Some(role),
    });
    let version = contract.get("version").and_then(|node| {
        node.value
            .as_str()
            .and_then(|text| text.parse().ok())
            .or_else(|| node.expected("a version such as `1.2.0`", ""))
    });
    let min_confidence = contract.get("min_confidence").and_then(|node| {
        node.value.as_number().filter(|n| (0.0..=1.0).contains(n)).or_else(|| node.expected("a number from 0 to 1", ""))
    });
    Agent {
        id,
        stated: Value::Null,
        mission: None,
        contract: Value::Map(contract.map()),
        reading_role: role.filter(|role| *role != "EXECUTOR"),
        actions: contract.get("allowed_policy_types").map(Node::texts),
        granted: Vec::new(),
        tool_roles: Vec::new(),
        environments: contract.get("allowed_environments").map(|node| {
            node.texts();
            node.value.as_list().unwrap_or_default()
        }),
        version,
        min_confidence,
        max_rejected_turns: contract.get("max_rejected_turns").and_then(Node::count).unwrap_or(3),
    }
}

/// Each of the contract's list and the tool's roles that is declared must pass, and one must be declared.
pub(super) fn grant<'a>(agent: &mut Agent<'a>, contract: Node<'_, 'a>, tools: &[Tool<'a>], tool_names: &[&str]) {
    for (name, roles) in contract.get("tool_roles").into_iter().flat_map(Node::members) {
        match tool_names.binary_search(&name) {
            Ok(position) => agent.tool_roles.push((position, roles.texts())),
            Err(_) => {
                let help = suggest(name, tool_names.iter().copied());
                roles.complain(Focus::Key, format!("unknown key {}", Quoted(name)), help);
            }
        }
    }
    let positions: Vec<_> = match &agent.actions {
        Some(listed) => listed.iter().filter_map(|name| tool_names.binary_search(name).ok()).collect(),
        None => tools.iter().filter(|tool| agent.roles_for(tool).is_some()).map(|tool| tool.position).collect(),
    };
    // Every agent may call its model, which comes after the tools.
    agent.granted = (0..=tools.len()).map(|position| position == tools.len()).collect();
    for position in positions {
        if let Some((granted, tool)) = agent.granted.get_mut(position).zip(tools.get(position)) {
            *granted = agent.reading_role.is_none() || tool.effect == Effect::Read;
        }
    }
}

/// A contract value that no rule reads looks like a control without being one.
pub(super) fn check_values(agent: &Agent, contract: Node, tools: &[Tool]) {
    let keys = contract.value.as_map().unwrap_or_default().keys().filter(|key| !CONTRACT_KEYS.contains(key));
    let mut unread: HashSet<_> = keys.clone().collect();
    let of_contract = |reading: &&super::Reading| reading.read.origin == Origin::Variable(Variable::Contract);
    let mentions = tools.iter().flat_map(|tool| &tool.reads).filter(of_contract);
    let mentioned = mentions.filter_map(|reading| reading.read.first_field());
    let reads = tools.iter().filter(|tool| agent.may_propose(tool)).flat_map(|tool| &tool.reads).filter(of_contract);
    let reads = reads.filter(|reading| reading.purpose == Purpose::Decision).map(|reading| &reading.read);
    for read in reads {
        match read.first_field() {
            _ if unread.is_empty() => return,
            Some(field) => _ = unread.remove(field),
            None if read.whole || !read.path.is_empty() => return,
            None => {}
        }
    }
    for (key, member) in keys.filter(|key| unread.contains(key)).filter_map(|key| Some((key, contract.get(key)?))) {
        let help = match closest(key, mentioned.clone().chain(CONTRACT_KEYS)) {
            Some(meant) if meant == key => {
                "a reason, feedback, an unused `let` or a tool that this agent cannot call does not count".into()
            }
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("read `contract.{key}` in a rule, or remove it"),
        };
        member.complain(Focus::Key, format!("no rule reads the contract value {}", Quoted(key)), help);
    }
}

/// `resource` only says what `allowed_environments` applies to. `node` is the tool's.
pub(super) fn check_resource(agents: &[Agent], tool: &Tool, node: Node) {
    let Some(resource) = node.get("resource").filter(|_| tool.resource.is_some()) else { return };
    let mut callers = agents.iter().filter(|agent| agent.may_propose(tool)).peekable();
    if callers.peek().is_some() && callers.all(|agent| agent.environments.is_none()) {
        let help = "no agent that may call the tool has `allowed_environments`; to require a record, use `let`";
        resource.complain(Focus::Key, "`resource` does nothing here", help.to_owned());
    }
}
