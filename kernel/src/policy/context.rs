//! Reads the Context Store.

use crate::expr::{Collection, Source, Variable, is_name};
use crate::value::document::{Focus, Node};
use crate::value::text::Quoted;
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
    root.get("context_store").filter(|_| root.map().len() == 1).unwrap_or(root)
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
pub(super) fn collections<'a>(fixed: Map<'a>, live: &[&'a str], stored: &[&'a str]) -> Vec<Collection<'a>> {
    let fixed = fixed.iter().map(|(name, records)| (name, Source::Fixed(records)));
    let fetched =
        stored.iter().map(|name| (*name, Source::Stored)).chain(live.iter().map(|name| (*name, Source::Live)));
    let mut by_name = std::collections::BTreeMap::new();
    by_name.extend(fixed.chain(fetched));
    by_name.into_iter().map(|(name, source)| Collection { name, source }).collect()
}
