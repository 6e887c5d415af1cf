//! Whether a schema has the fields that a rule reads.

use super::{Check, Id, Schema, Subschema, Types};
use crate::expr::Part;

/// A field that the schema lacks.
pub(crate) struct Lacking<'a> {
    pub(crate) name: &'a str,
    pub(crate) at: usize,
    /// The fields that it has in that place.
    pub(crate) known: Vec<&'a str>,
}

impl<'a> Schema<'a> {
    /// The first field on `path` that is not declared where others are. Leaving `additionalProperties`
    /// out does not declare a field: such schemas are common, and a misspelling would pass unseen.
    pub(crate) fn lacking(&self, path: &[Part<'a>]) -> Option<Lacking<'a>> {
        let mut ids = vec![0];
        for part in path {
            let nodes = self.reachable(ids);
            let objects = nodes.iter().filter_map(|node| node.object.as_deref());
            let is_open = |id: &Id| self.nodes.get(*id).is_some_and(|node| node.types != Types::NONE);
            let others =
                objects.clone().flat_map(|object| object.patterns.iter().map(|(_, id)| *id).chain(object.additional));
            let others: Vec<_> = others.filter(is_open).collect();
            let properties = objects.clone().flat_map(|object| &object.properties);
            ids = match *part {
                Part::Each => {
                    let items = nodes.iter().flat_map(|node| &node.checks).flat_map(|check| match check {
                        Check::Items { prefix, rest } => prefix.iter().chain(rest).copied().collect(),
                        _ => Vec::new(),
                    });
                    items.chain(properties.filter_map(|property| property.schema)).chain(others).collect()
                }
                Part::Field(name, at) => {
                    let named = objects.clone().filter_map(|object| object.property(name));
                    let is_scalar = nodes.len() == 1 && nodes.iter().all(|node| !node.types.has(Types::OBJECT));
                    if named.clone().next().is_some() {
                        named.filter_map(|property| property.schema).collect()
                    } else if others.is_empty() && (is_scalar || objects.clone().next().is_some()) {
                        return Some(Lacking { name, at, known: properties.map(|property| property.name).collect() });
                    } else {
                        others
                    }
                }
            };
        }
        None
    }

    /// The subschemas that may describe the same value as `ids` do.
    fn reachable(&self, mut ids: Vec<Id>) -> Vec<&Subschema<'a>> {
        let (mut seen, mut nodes) = (vec![false; self.nodes.len()], Vec::new());
        while let Some(id) = ids.pop() {
            let is_new = seen.get_mut(id).is_some_and(|seen| !std::mem::replace(seen, true));
            let Some(node) = self.nodes.get(id).filter(|_| is_new) else { continue };
            nodes.push(node);
            for check in &node.checks {
                match check {
                    Check::Also(id) | Check::DependentSchema(_, id) => ids.push(*id),
                    Check::AnyOf(choices) | Check::OneOf(choices) => ids.extend(choices),
                    Check::If { then, otherwise, .. } => ids.extend(then.iter().chain(otherwise)),
                    _ => {}
                }
            }
        }
        nodes
    }

    /// The arguments of which any string passes that has from 1 up to so many characters.
    pub(crate) fn free_texts(&self) -> impl Iterator<Item = (&'a str, usize)> {
        let root = self.nodes.first().filter(|root| root.checks.is_empty());
        let object = root.and_then(|root| root.object.as_deref()).filter(|object| object.patterns.is_empty());
        object.into_iter().flat_map(|object| &object.properties).filter_map(|property| {
            let node = self.nodes.get(property.schema?)?;
            (node.checks.is_empty() && node.min_length <= 1).then_some((property.name, node.max_length))
        })
    }

    /// The names of properties, which hosts send as numbers.
    pub(crate) fn property_names(&self) -> impl Iterator<Item = &'a str> {
        self.nodes.iter().filter_map(|node| node.object.as_ref()).flat_map(|object| &object.properties).map(|p| p.name)
    }
}
