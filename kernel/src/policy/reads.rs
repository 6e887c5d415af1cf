//! Holds what rules read against what there is to read, and works out what history to keep.

use std::collections::{BTreeMap, HashMap, HashSet};

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use super::{Agent, Reading, Tool};
use crate::bounds;
use crate::expr::{Origin, Part, Variable};
use crate::schema::Schema;
use crate::value::document::{Document, Focus, Mistake};
use crate::value::text::{Quoted, suggest};
use crate::value::{Map, Value};

impl<'a> Reading<'a> {
    pub(super) fn mistake(&self, at: usize, message: String, help: Option<String>) -> Mistake<'a> {
        Mistake { place: self.place, focus: Focus::Inside(self.source, at), message, help }
    }

    fn lacking(&self, tool: &str, schema: &Schema<'a>, path: &[Part<'a>]) -> Option<Mistake<'a>> {
        let lacking = schema.lacking(path)?;
        let message = format!("the arguments of {} have no {}", Quoted(tool), Quoted(lacking.name));
        Some(self.mistake(lacking.at, message, suggest(lacking.name, lacking.known)))
    }
}

/// What reads an argument that `schema` lacks: the rules of `tool`, and the `allowed_environments` of `agent`.
pub(crate) fn lacking_arguments<'a>(tool: &Tool<'a>, schema: &Schema<'a>, agent: Option<&Agent>) -> Vec<Mistake<'a>> {
    let of_args = tool.reads.iter().filter(|reading| reading.read.origin == Origin::Variable(Variable::Args));
    let of_resource =
        agent.filter(|agent| agent.environments.is_some()).zip(tool.resource.as_ref()).and_then(|(agent, resource)| {
            schema.lacking(&[Part::Field(resource.argument, 0)])?;
            let (agent, name, argument) = (Quoted(agent.id), Quoted(tool.name), Quoted(resource.argument));
            let message = format!("{agent} has `allowed_environments`, but {name} has no argument {argument}");
            let help = Some("name the argument with `resource:` under the tool, or say `resource: none`".into());
            Some(Mistake { place: tool.place, focus: Focus::Key, message, help })
        });
    of_args
        .filter_map(|reading| reading.lacking(tool.name, schema, &reading.read.path))
        .take(bounds::PROBLEMS + 1)
        .chain(of_resource)
        .collect()
}

impl<'a> Tool<'a> {
    /// The arguments whose text cannot change a decision, and how long each may be. Even as JSON escapes
    /// they are together too short to bring a small request to the limit on size.
    pub(crate) fn unread_arguments(&self) -> Vec<(&'a str, usize)> {
        let mut read = HashSet::new();
        read.extend(self.resource.as_ref().map(|resource| resource.argument));
        for Reading { read: own, .. } in
            self.reads.iter().filter(|own| own.read.origin == Origin::Variable(Variable::Args))
        {
            match own.first_field() {
                Some(field) => _ = read.insert(field),
                None if own.whole || !own.path.is_empty() => return Vec::new(),
                None => {}
            }
        }
        let unread: Vec<_> =
            self.schema.iter().flat_map(Schema::free_texts).filter(|(name, _)| !read.contains(name)).collect();
        unread.iter().map(|&(name, longest)| (name, longest.min(bounds::PROPOSAL_BYTES / 7 / unread.len()))).collect()
    }
}

/// Notes every read that cannot succeed, and gives each tool the projection of its history.
pub(super) fn check<'a>(document: &Document<'a>, agents: &[Agent<'a>], tools: &mut [Tool<'a>]) {
    let contract_keys: HashSet<_> =
        agents.iter().filter_map(|agent| agent.contract.as_map()).flat_map(Map::keys).collect();
    let by_name: HashMap<_, _> = tools.iter().map(|tool| (tool.name, tool)).collect();
    let mut history = HashMap::<_, Projection>::new();
    for tool in tools.iter().take_while(|_| !document.is_full()) {
        let bounded = agents.iter().find(|agent| agent.environments.is_some() && agent.may_propose(tool));
        tool.schema
            .iter()
            .flat_map(|schema| lacking_arguments(tool, schema, bounded))
            .for_each(|mistake| document.note(mistake));
        for reading in tool.reads.iter().take_while(|_| !document.is_full()) {
            let mistake = match (reading.read.origin, reading.read.path.as_slice()) {
                (Origin::Variable(Variable::Contract), [Part::Field(key, at), ..]) if !contract_keys.contains(key) => {
                    let help = suggest(key, contract_keys.iter().copied());
                    Some(reading.mistake(*at, format!("no contract has the value {}", Quoted(key)), help))
                }
                (Origin::Calls(name), path) => {
                    history.entry(name).or_default().add(path, reading.read.whole);
                    check_history(reading, name, &by_name)
                }
                _ => None,
            };
            mistake.into_iter().for_each(|mistake| document.note(mistake));
        }
    }
    for tool in tools {
        tool.history = history.remove(tool.name).and_then(|calls| calls.of_items());
    }
}

fn check_history<'a>(reading: &Reading<'a>, name: &str, tools: &HashMap<&'a str, &Tool<'a>>) -> Option<Mistake<'a>> {
    let Some(tool) = tools.get(name) else {
        return Some(reading.mistake(
            reading.read.at + 1,
            format!("unknown tool {}", Quoted(name)),
            suggest(name, tools.keys().copied()),
        ));
    };
    match reading.read.path.as_slice() {
        [_, Part::Field("args", _), Part::Field(field, at), ..] if tool.secret.contains(field) => {
            Some(reading.mistake(*at, "a secret argument is not kept".into(), None))
        }
        [_, Part::Field("args", _), path @ ..] => reading.lacking(name, tool.schema.as_ref()?, path),
        [_, Part::Field(field, at), ..] if *field != "result" => Some(reading.mistake(
            *at,
            format!("a past call has no {}", Quoted(field)),
            suggest(field, ["args", "result"]),
        )),
        _ => None,
    }
}

/// The parts of a value that rules read. Nothing else of a past call is kept for them.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Projection {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    whole: bool,
    /// Whether its size or its keys are read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    outline: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    fields: BTreeMap<String, Projection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    each: Option<Box<Projection>>,
}

impl Projection {
    const WHOLE: Self = Self { whole: true, outline: false, fields: BTreeMap::new(), each: None };

    fn add(&mut self, path: &[Part], whole: bool) {
        match path.split_first() {
            None => (self.whole, self.outline) = (self.whole || whole, self.outline || !whole),
            Some((Part::Field(name, _), rest)) => self.fields.entry((*name).into()).or_default().add(rest, whole),
            Some((Part::Each, rest)) => self.each.get_or_insert_default().add(rest, whole),
        }
    }

    fn of_items(self) -> Option<Self> {
        if self.whole { Some(Self::WHOLE) } else { self.each.map(|each| *each) }
    }

    /// Whether what this keeps is enough for the reads of `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let covers = |own: Option<&Self>, other| own.is_some_and(|own| own.covers(other));
        self.whole
            || (!other.whole
                && (self.outline || !other.outline)
                && other.fields.iter().all(|(name, other)| covers(self.fields.get(name), other))
                && other.each.iter().all(|other| covers(self.each.as_deref(), other)))
    }

    pub(crate) fn apply<'a>(&self, arena: &'a Bump, value: Value<'a>) -> Value<'a> {
        project(arena, &[self], value)
    }
}

/// Several projections bear on a member that is read both by name and as one of many.
fn project<'a>(arena: &'a Bump, projections: &[&Projection], value: Value<'a>) -> Value<'a> {
    let inner = |key: Option<&str>| -> Vec<&Projection> {
        let named = projections.iter().filter_map(|projection| projection.fields.get(key?));
        named.chain(projections.iter().filter_map(|projection| projection.each.as_deref())).collect()
    };
    let outline = projections.iter().any(|projection| projection.outline);
    match value {
        _ if projections.iter().any(|projection| projection.whole) => value,
        Value::List(items) if !projections.is_empty() => {
            let each = inner(None);
            Value::List(arena.alloc_slice_fill_iter(items.iter().map(|item| project(arena, &each, *item))))
        }
        Value::Map(map) if !projections.is_empty() => {
            let members = map.iter().map(|(key, member)| (key, inner(Some(key)), member));
            let kept = members.filter(|(_, inner, _)| outline || !inner.is_empty());
            Value::Map(Map::merged(arena, kept.map(|(key, inner, member)| (key, project(arena, &inner, member)))))
        }
        _ if outline => value,
        _ => Value::Null,
    }
}
