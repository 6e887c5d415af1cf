//! Reads where a tool's arguments must come from.

use super::tools::Surroundings;
use super::{Sourced, Voucher};
use crate::expr::{Origin, Part, Use, Variable};
use crate::schema::Schema;
use crate::value::Value;
use crate::value::document::{Focus, Node};
use crate::value::text::{Plain, Quoted, suggest};

/// Names what a field of a tool's result vouches for. A new expression vouches for none of the old one's values.
pub(crate) fn field_name(tool: &str, field: &str, expression: &str) -> String {
    crate::digest::short(&[tool, field, expression])
}

/// Each argument under `sources`, with the node that names it.
pub(super) fn read<'d, 'a>(sources: Node<'d, 'a>, around: &Surroundings<'_, 'a>) -> Vec<(Sourced<'a>, Node<'d, 'a>)> {
    let sourced = |(argument, node): (&'a str, Node<'d, 'a>)| {
        let links = node.value.as_map().and_then(|_| node.with_keys(&["links"]).need("links"));
        let list = links.or(Some(node).filter(|_| node.value.as_map().is_none()))?;
        let vouchers = list.items().filter_map(|item| voucher(item, around)).collect();
        Some((Sourced { argument, links: links.is_some(), vouchers, stated: list.value, place: node.place }, node))
    };
    sources.members().filter_map(sourced).collect()
}

/// Only a schema shows where a dotted name passes through a list, so without one its first part must do.
pub(super) fn as_read<'a>(argument: &'a str, schema: Option<&Schema<'a>>) -> Use<'a> {
    let names = argument.split('.').take(if schema.is_some() { usize::MAX } else { 1 });
    names.fold(Use::of(Origin::Variable(Variable::Args), 0), |holder, name| {
        let direct = holder.clone().then(Part::Field(name, 0));
        match schema.and_then(|schema| schema.lacking(&direct.path)) {
            Some(lacking) if lacking.known.is_empty() && !holder.path.is_empty() => {
                holder.then(Part::Each).then(Part::Field(name, 0))
            }
            _ => direct,
        }
    })
}

fn voucher<'a>(item: Node<'_, 'a>, around: &Surroundings<'_, 'a>) -> Option<Voucher<'a>> {
    let name = item.text()?;
    let collection = around.collections.iter().find(|collection| collection.name == name);
    let (tool, field) = name.rsplit_once('.').unwrap_or_default();
    let fields =
        around.tools.get(tool).and_then(|tool| tool.get("vouches")).and_then(Value::as_map).unwrap_or_default();
    let help = match (collection, fields.get(field)) {
        _ if name == "input" => return Some(Voucher::Input),
        (Some(collection), _) => return Some(Voucher::Collection(collection)),
        (_, Some(expression)) => return Some(Voucher::Field(field_name(tool, field, &Plain(expression).to_string()))),
        _ if around.tool_names.contains(&tool) => {
            suggest(field, fields.keys()).or(Some(format!("add `vouches` to `{tool}`")))
        }
        _ => suggest(name, around.collections.iter().map(|collection| collection.name).chain(["input"])),
    };
    item.fail_at(Focus::Value, format!("unknown source {}", Quoted(name)), help)
}
