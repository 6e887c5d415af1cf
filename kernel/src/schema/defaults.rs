//! Fills in `default`s, so that rules see the values that the tool will act on.

use bumpalo::Bump;

use super::{Check, Id, Schema};
use crate::bounds::{self, Budget};
use crate::value::{Map, Value};

/// Subschemas that can apply to one value through references and combinations.
const APPLICABLE: usize = 256;

impl<'a> Schema<'a> {
    /// Tools often say `default: null` of a string, to mean that it may be left out.
    pub(super) fn keep_valid_defaults(&mut self) {
        let mut budget = Budget::default();
        for id in 0..self.nodes.len() {
            let default = self.nodes.get(id).and_then(|node| node.default);
            let default = default.filter(|default| self.admits_at(id, default, &mut budget));
            self.has_defaults |= default.is_some();
            self.nodes.iter_mut().skip(id).take(1).for_each(|node| node.default = default);
        }
    }

    /// `value` with its defaults, or `None` if it lacks none.
    pub(crate) fn with_defaults(&self, arena: &'a Bump, value: &Value<'a>, budget: &mut Budget) -> Option<Value<'a>> {
        if self.has_defaults { Filler { schema: self, arena, budget }.fill(vec![0], *value, 0) } else { None }
    }
}

struct Filler<'f, 'a> {
    schema: &'f Schema<'a>,
    arena: &'a Bump,
    budget: &'f mut Budget,
}

impl<'a> Filler<'_, 'a> {
    /// Adds to `ids` the subschemas that they bring to bear on `value`.
    fn applicable(&mut self, mut ids: Vec<Id>, value: Value<'a>) -> Vec<Id> {
        let mut position = 0;
        while let Some(node) = ids.get(position).and_then(|id| self.schema.nodes.get(*id)) {
            position += 1;
            _ = self.budget.spend(if position < APPLICABLE { 1 } else { usize::MAX });
            for check in &node.checks {
                let mut admits = |id: &Id| self.schema.admits_at(*id, &value, self.budget);
                let more = match check {
                    Check::Also(id) => Some(*id),
                    Check::AnyOf(choices) | Check::OneOf(choices) => choices.iter().copied().find(admits),
                    Check::If { condition, then, otherwise } => *if admits(condition) { then } else { otherwise },
                    _ => None,
                };
                ids.extend(more.filter(|id| !ids.contains(id) && !self.budget.is_spent()));
            }
        }
        ids
    }

    fn fill(&mut self, ids: Vec<Id>, value: Value<'a>, depth: usize) -> Option<Value<'a>> {
        if ids.is_empty() || !matches!(value, Value::Map(_) | Value::List(_)) {
            return None;
        }
        // A default can hold a place for itself, and so grow without end.
        self.budget.spend(if depth < bounds::NESTING { 1 } else { usize::MAX }).ok()?;
        let ids = self.applicable(ids, value);
        let nodes = ids.iter().filter_map(|id| self.schema.nodes.get(*id));
        if let Value::List(items) = value {
            let mut filled: Option<&mut [Value]> = None;
            for (index, item) in items.iter().enumerate() {
                let ids = nodes.clone().flat_map(|node| &node.checks).filter_map(|check| match check {
                    Check::Items { prefix, rest } => prefix.get(index).copied().or(*rest),
                    _ => None,
                });
                if let Some(item) = self.fill(ids.collect(), *item, depth + 1) {
                    *filled.get_or_insert_with(|| self.arena.alloc_slice_copy(items)).get_mut(index)? = item;
                }
            }
            return filled.map(|items| Value::List(items));
        }
        let objects = nodes.filter_map(|node| node.object.as_deref());
        let mut changes = Vec::new();
        for property in objects.clone().flat_map(|object| &object.properties) {
            self.budget.spend(1).ok()?;
            if let (None, Some(default)) = (value.get(property.name), property.schema.and_then(|id| self.default(id))) {
                changes.push((property.name, default));
            }
        }
        for (key, member) in value.as_map()?.iter().chain(changes.clone()) {
            let ids = objects
                .clone()
                .filter_map(|object| object.property(key).and_then(|found| found.schema).or(object.additional));
            changes.extend(self.fill(ids.collect(), member, depth + 1).map(|member| (key, member)));
        }
        (!changes.is_empty()).then_some(Value::Map(Map::merged(self.arena, value.as_map()?.iter().chain(changes))))
    }

    /// A property's own default, or that of the definition which it refers to.
    fn default(&self, id: Id) -> Option<Value<'a>> {
        let node = self.schema.nodes.get(id)?;
        node.default.or_else(|| {
            node.checks
                .iter()
                .find_map(|check| if let Check::Also(id) = check { self.schema.nodes.get(*id)?.default } else { None })
        })
    }
}
