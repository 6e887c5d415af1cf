//! From the text of a policy to a [`Policy`] that owns its memory.

use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;

use super::tools::Surroundings;
use super::{Policy, Tool, agents, comparisons, context, limits, reads, screens, tools};
use crate::expr::{Collection, Origin, Source};
use crate::protocol::{Failure, FailureCode, Load, Problem};
use crate::value::document::{Document, Focus, Node, report};
use crate::value::text::{Quoted, closest, is_within};
use crate::value::{Builder, Map, Value, is_special_key, json, yaml};
use crate::{bounds, digest};

const DECIDING_KEYS: [&str; 8] =
    ["agent", "agents", "tools", "limits", "screens", "context_store", "live_facts", "stored_facts"];
/// Read by `scenario`, and left out of the digest.
const OTHER_KEYS: [&str; 5] = ["scenarios", "llm_defaults", "database", "simulation", "$schema"];
/// A call of an agent's model, declared as a tool so that its limits are ordinary ones.
const MODEL: &str = r#"{"resource": "none", "args": {"properties": {"tokens": {}}}}"#;
/// The keys of a check's extras.
const EXTRAS: [&str; 5] = ["role", "user", "tenant", "version", "confidence"];

self_cell::self_cell! {
    pub(crate) struct Compiled {
        owner: Bump,
        #[covariant]
        dependent: Policy,
    }
}

/// Fails with the mistakes in a file, if it has any.
pub(crate) fn problems(code: FailureCode, mut problems: Vec<Problem>) -> Result<(), Failure> {
    let message = match problems.len() {
        0 => return Ok(()),
        1 => "1 mistake".into(),
        count if count > bounds::PROBLEMS => format!("{} mistakes and more", bounds::PROBLEMS),
        count => format!("{count} mistakes"),
    };
    problems.truncate(bounds::PROBLEMS);
    Err(Failure { code, message, problems })
}

impl Compiled {
    /// `also` reads the rest of the file, so that its mistakes are reported with the policy's.
    pub(crate) fn load(load: &Load, also: impl for<'a> FnOnce(&Policy<'a>, Node<'_, 'a>)) -> Result<Self, Failure> {
        Self::try_new(Bump::new(), |arena| {
            let mut builder = Builder::for_policy(arena);
            let extra = match &load.context {
                Some(text) => read(&mut builder, text, FailureCode::InvalidContext, |_, root| {
                    context::fixed(context::in_file(root))
                })?,
                None => Map::default(),
            };
            read(&mut builder, &load.source, FailureCode::InvalidPolicy, |builder, root| {
                let policy = policy(builder, root, extra, &load.live_facts);
                also(&policy, root);
                policy
            })
        })
    }

    #[inline(always)]
    pub(crate) fn policy(&self) -> &Policy<'_> {
        self.borrow_dependent()
    }
}

/// Parses a file and reads it `with` a function, failing with all the mistakes that either finds.
pub(crate) fn read<'a, T>(
    builder: &mut Builder<'a>,
    text: &str,
    code: FailureCode,
    with: impl FnOnce(&mut Builder<'a>, Node<'_, 'a>) -> T,
) -> Result<T, Failure> {
    let (document, mut found) = (Document::new(builder.arena), Vec::new());
    let read = yaml::parse(builder, text, &mut found).map(|value| with(builder, document.root(value)));
    problems(code, report(text, document.into_mistakes(), found))?;
    read.ok_or_else(|| Failure::new(code, "the file cannot be read"))
}

fn policy<'a>(builder: &mut Builder<'a>, root: Node<'_, 'a>, extra: Map<'a>, more_live: &[String]) -> Policy<'a> {
    let arena = builder.arena;
    let root = root.with_keys(&[DECIDING_KEYS.as_slice(), &OTHER_KEYS].concat());
    let fixed = context::merge(root, root.get("context_store").map(context::fixed).unwrap_or_default(), extra);
    more_live.iter().for_each(|name| context::check_name(root, Focus::Key, name));
    let live =
        context::declared(root.get("live_facts")).into_iter().chain(more_live.iter().map(|name| builder.text(name)));
    let live: Vec<_> = Map::merged(arena, live.map(|name| (name, Value::Null))).keys().collect();
    let collections = &*arena.alloc_slice_copy(&context::collections(
        arena,
        fixed,
        &live,
        &context::declared(root.get("stored_facts")),
    ));

    let (mut agents, contracts): (Vec<_>, Vec<_>) = agents::read(root).into_iter().unzip();
    let tool_nodes = tool_nodes(root, &contracts);
    let tool_names: Vec<_> = tool_nodes.keys().copied().collect();
    let limits = limits::read(root.get("limits"), &tool_names);
    let (on_model, on_tools): (Vec<_>, Vec<_>) = limits.iter().partition(|limit| limit.is_on_model());
    let is_keyed = |own: &&Collection| !matches!(own.source, Source::Fixed(value) if value.as_map().is_none());
    let around = Surroundings {
        collections,
        keyed: arena.alloc_slice_copy(&collections.iter().filter(is_keyed).collect::<Vec<_>>()),
        tool_names: &tool_names,
        tools: root.value.get("tools").unwrap_or_default(),
    };
    let mut tools = Vec::with_capacity(tool_names.len() + 1);
    for ((name, node), limits) in tool_nodes.iter().zip(limits::by_tool(&on_tools, tool_names.len())) {
        tools.push(tools::read(builder, &around, &limits, tools.len(), name, *node));
    }

    for (agent, contract) in agents.iter_mut().zip(&contracts) {
        agents::grant(agent, *contract, &tools, &tool_names);
    }

    let model = Node { value: json::parse(builder, MODEL).unwrap_or_default(), ..root };
    tools.push(tools::read(builder, &around, &on_model, tools.len(), "the model", model));
    for (agent, contract) in agents.iter().zip(contracts) {
        agents::check_values(agent, contract, &tools);
    }
    let mut budget = bounds::Budget::default();
    for (tool, node) in tools.iter().zip(tool_nodes.values()) {
        agents::check_resource(&agents, tool, *node);
        comparisons::check(root.document, tool, &agents, fixed, &mut budget);
    }
    context::check_unread(root.document, collections, &agents, &tools);
    reads::check(root.document, &agents, &mut tools);
    let model = tools.pop().unwrap_or_default();

    let live = Value::List(arena.alloc_slice_fill_iter(live.into_iter().map(Value::String)));
    let deciding = root.map().iter().filter(|(key, _)| DECIDING_KEYS.contains(key));
    let document =
        Value::Map(Map::merged(arena, deciding.chain([("context_store", Value::Map(fixed)), ("live_facts", live)])));
    let positions =
        |names: &[&'a str]| Map::merged(arena, names.iter().zip(0..).map(|(name, n)| (*name, Value::Number(n.into()))));
    let agent_ids: Vec<_> = agents.iter().map(|agent| agent.id).collect();
    Policy {
        digest: digest::of_value(document),
        document,
        agent_positions: positions(&agent_ids),
        tool_positions: positions(&tool_names),
        names: [agent_ids, tool_names, common_names(&tools)]
            .concat()
            .into_iter()
            .take_while(|name| !is_special_key(name))
            .collect(),
        has_sources: tools.iter().any(|tool| !tool.sources.is_empty()),
        reads_input: tools.iter().flat_map(|tool| &tool.reads).any(|reading| reading.read.origin == Origin::Input),
        has_secrets: tools.iter().any(|tool| !tool.secret.is_empty()),
        agents,
        tools,
        model,
        screens: screens::read(root.get("screens")),
        collections,
    }
}

/// The declared tools, and those that only a contract names, which are writes without rules.
fn tool_nodes<'d, 'a>(root: Node<'d, 'a>, contracts: &[Node<'d, 'a>]) -> BTreeMap<&'a str, Node<'d, 'a>> {
    // Collecting would add a sort to the module.
    let (mut nodes, mut granted) = (BTreeMap::new(), BTreeMap::new());
    nodes.extend(root.get("tools").into_iter().flat_map(Node::members));
    let lists = contracts
        .iter()
        .filter_map(|contract| contract.get("allowed_policy_types"))
        .filter(|list| list.value.as_list().is_some());
    granted.extend(lists.flat_map(Node::items).filter_map(|item| Some((item.value.as_str()?, item))));
    let ungranted: Vec<_> =
        nodes.keys().filter(|name| !granted.contains_key(*name)).map(|name| (*name, letters(name))).collect();
    for (name, item) in granted {
        nodes.entry(name).or_insert_with(|| {
            // With the misspelling under `tools`, the real tool would run without its rules.
            let own = letters(name);
            let is_slip = |&&(other, theirs): &&(&str, u64)| {
                (own ^ theirs).count_ones() <= 4 && is_within(2, name.as_bytes(), other.as_bytes())
            };
            let candidates = ungranted.iter().take(if root.document.is_full() { 0 } else { usize::MAX });
            if let Some(meant) = closest(name, candidates.filter(is_slip).map(|(other, _)| *other)) {
                let help = format!("did you mean `{meant}`? If not, declare `{name}` under `tools` as well");
                item.complain(Focus::Value, format!("{} is not under `tools`", Quoted(name)), help);
            }
            Node { value: Value::Null, ..item }
        });
    }
    nodes
}

/// The set of a name's letters. A slip changes at most two of them, which rules out most pairs quickly.
fn letters(name: &str) -> u64 {
    name.bytes().fold(0, |set, byte| set | 1 << (byte.to_ascii_uppercase() % 64))
}

fn common_names<'a>(tools: &[Tool<'a>]) -> Vec<&'a str> {
    let mut names = BTreeSet::new();
    names.extend(EXTRAS);
    for tool in tools {
        names.extend(tool.schema.iter().flat_map(|schema| schema.property_names()));
        names.extend(tool.reads.iter().filter_map(|reading| reading.read.first_field()));
        names
            .extend(tool.resource.iter().map(|resource| resource.argument).chain(tool.roles.iter().flatten().copied()));
    }
    names.into_iter().collect()
}

impl Policy<'_> {
    pub(crate) fn live_facts(&self) -> impl Iterator<Item = &str> {
        self.collections
            .iter()
            .filter(|collection| matches!(collection.source, Source::Live))
            .map(|collection| collection.name)
    }
}
