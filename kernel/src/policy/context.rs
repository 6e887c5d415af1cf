//! Reads the Context Store.

use std::collections::HashMap;

use super::{Agent, Tool};
use crate::expr::{Collection, Origin, Source, Variable, is_name};
use crate::value::document::{Document, Focus, Node};
use crate::value::text::{Quoted, is_within};
use crate::value::{Map, Value};

/// Whether `name` can be a collection or a `let`: rules must be able to spell it, and mean only it.
pub(super) fn check_name(node: Node, focus: Focus<'static>, name: &str) {
    if name == "flow" || Variable::ALL.iter().any(|variable| variable.name() == name) {
        node.complain(
            focus,
            format!("rules already read `{name}` as something else"),
            "choose another name".to_owned(),
        );
    } else if !is_name(name) {
        let help = "use letters, digits and `_`".to_owned();
        node.complain(focus, format!("rules could not spell {}", Quoted(name)), help);
    }
}

/// The collections in a file of facts, which may stand under `context_store`. An empty file is most
/// likely a failed export, and taking it for "no facts" would leave older ones in force.
pub(crate) fn in_file<'d, 'a>(root: Node<'d, 'a>) -> Node<'d, 'a> {
    if let Value::Null = root.value {
        root.fail::<()>("the file holds nothing", "write `{}` if there are no facts");
    }
    let Some(store) = root.get("context_store") else { return root };
    if root.map().len() > 1 {
        let help = "put every collection under it, or none".to_owned();
        store.complain(Focus::Key, "`context_store` stands beside other keys", help);
    }
    store
}

/// The collections of a `context_store`, or of a context given beside the policy.
pub(super) fn fixed<'a>(store: Node<'_, 'a>) -> Map<'a> {
    for (name, collection) in store.members() {
        check_name(collection, Focus::Key, name);
        if let Value::Null = collection.data() {
            collection
                .fail::<()>(format!("{} holds nothing", Quoted(name)), "write `{}` or `[]` for an empty collection");
        }
    }
    store.value.as_map().unwrap_or_default()
}

/// Adds `extra` to `own`. Where both have a collection of records, those of `extra` win key by key.
pub(super) fn merge<'a>(node: Node<'_, 'a>, own: Map<'a>, extra: Map<'a>) -> Map<'a> {
    let arena = node.document.arena;
    let joined = extra.iter().map(|(name, collection)| match (own.get(name), collection) {
        (Some(Value::Map(own)), Value::Map(extra)) => {
            (name, Value::Map(Map::merged(arena, own.iter().chain(extra.iter()))))
        }
        (Some(Value::List(own)), Value::List(extra)) => {
            (name, Value::List(arena.alloc_slice_copy(&[own, extra].concat())))
        }
        (Some(own), _) if own.kind() != collection.kind() => {
            let message = format!("{} is {} here, and {} in the context", Quoted(name), own.kind(), collection.kind());
            let own_node = node.get("context_store").and_then(|store| store.get(name)).unwrap_or(node);
            own_node.complain(
                Focus::Key,
                message,
                "give both the same form, or one would replace the other".to_owned(),
            );
            (name, own)
        }
        _ => (name, collection),
    });
    Map::merged(arena, own.iter().chain(joined))
}

/// The names under `live_facts` or `stored_facts`.
pub(super) fn declared<'a>(list: Option<Node<'_, 'a>>) -> Vec<&'a str> {
    let names = list.into_iter().flat_map(Node::items);
    names.filter_map(|item| item.text().inspect(|name| check_name(item, Focus::Value, name))).collect()
}

/// A fetched collection hides a fixed one of its name, which then only serves scenarios.
pub(super) fn collections<'a>(
    arena: &'a bumpalo::Bump,
    fixed: Map<'a>,
    live: &[&'a str],
    stored: &[&'a str],
) -> Vec<Collection<'a>> {
    let fetched = live.iter().chain(stored).map(|name| (*name, Value::Null));
    let source = |name, records| match (live.contains(&name), stored.contains(&name)) {
        (true, _) => Source::Live,
        (_, true) => Source::Stored,
        _ => Source::Fixed(records),
    };
    Map::merged(arena, fixed.iter().chain(fetched))
        .iter()
        .map(|(name, records)| Collection { name, source: source(name, records) })
        .collect()
}

/// Facts under a misspelt name would leave the collection that rules read without them.
pub(super) fn check_unread<'a>(document: &Document<'a>, all: &[Collection], agents: &[Agent], tools: &[Tool<'a>]) {
    // For each collection, a reading of it. They are sorted by name.
    let mut readings = vec![None; all.len()];
    for reading in tools.iter().flat_map(|tool| &tool.reads) {
        if let Origin::Fixed(name) | Origin::Fetched(name) = reading.read.origin
            && let Some(first) =
                all.binary_search_by_key(&name, |own| own.name).ok().and_then(|at| readings.get_mut(at))
        {
            first.get_or_insert((name, reading));
        }
    }
    let is_searched = |name: &str| {
        let bounded = |tool: &&Tool| agents.iter().any(|agent| agent.environments.is_some() && agent.may_propose(tool));
        let resources = tools.iter().filter(bounded).filter_map(|tool| tool.resource.as_ref());
        resources.flat_map(|resource| resource.collections).any(|collection| collection.name == name)
    };
    // Short names, and numbered ones such as `tier1` and `tier2`, are alike on purpose.
    let digits = |name: &str| &*document.arena.alloc_str(&name.replace(|letter: char| !letter.is_ascii_digit(), ""));
    let mut by_digits = HashMap::<_, Vec<_>>::new();
    readings.iter().flatten().for_each(|read| by_digits.entry(digits(read.0)).or_default().push(read));
    for (&Collection { name, .. }, _) in all.iter().zip(&readings).filter(|(_, reading)| reading.is_none()) {
        let is_slip = |meant: &str| name.len().min(meant.len()) > 3 && is_within(1, name.as_bytes(), meant.as_bytes());
        if let Some((meant, reading)) =
            by_digits.get(digits(name)).into_iter().flatten().find(|(meant, _)| is_slip(meant))
            && !is_searched(name)
        {
            let help = format!("did you mean `{meant}`, which is read here?");
            document.note(reading.mistake(
                reading.read.at,
                format!("nothing reads the collection `{name}`"),
                Some(help),
            ));
        }
    }
}
