//! Fills in `default`s, so that rules see the values that the tool will act on.

use bumpalo::Bump;

use super::{Check, Id, Schema};
use crate::bounds::{self, Budget};
use crate::value::{Map, Value};

/// Subschemas that can apply to one value through references and combinations.
const APPLICABLE: usize = 256;

impl<'a> Schema<'a> {
    /// Drops the subschema's default if it does not fit there, and says whether it did.
    pub(super) fn drop_unfit_default(&mut self, id: Id, budget: &mut Budget) -> bool {
        let default = self.nodes.get(id).and_then(|node| node.default);
        let unfit = default.is_some_and(|default| !self.admits_at(id, &default, budget) && !budget.is_spent());
        if let Some(node) = self.nodes.get_mut(id).filter(|_| unfit) {
            node.default = None;
        }
        unfit
    }

    /// Gives a subschema without a default the first among its references and choices.
    pub(super) fn inherit_defaults(&mut self) {
        self.has_defaults = self.nodes.iter().any(|node| node.default.is_some());
        if !self.has_defaults {
            return;
        }
        let mut seen_from = vec![Id::MAX; self.nodes.len()];
        // From the end, because subschemas mostly refer to later ones, whose search is then done.
        for start in (0..self.nodes.len()).rev() {
            let (mut waiting, mut default) = (vec![start], None);
            while let (None, Some(id)) = (default, waiting.pop()) {
                let is_new = seen_from.get_mut(id).is_some_and(|from| std::mem::replace(from, start) != start);
                let Some(node) = self.nodes.get(id).filter(|_| is_new) else { continue };
                default = node.default;
                for check in node.checks.iter().rev().filter(|_| id <= start) {
                    match check {
                        Check::Also(id) => waiting.push(*id),
                        Check::AnyOf(choices) | Check::OneOf(choices) => waiting.extend(choices.iter().rev()),
                        _ => {}
                    }
                }
            }
            self.nodes.get_mut(start).into_iter().for_each(|node| node.default = default);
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
                    Check::DependentSchema(key, id) => value.get(key).map(|_| *id),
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
            let default = property.schema.and_then(|id| self.schema.nodes.get(id)?.default);
            if let (None, Some(default)) = (value.get(property.name), default) {
                changes.push((property.name, default));
            }
        }
        for (key, member) in value.as_map()?.iter().chain(changes.clone()) {
            let mut ids = Vec::new();
            for object in objects.clone().filter(|_| matches!(member, Value::Map(_) | Value::List(_))) {
                let before = ids.len();
                ids.extend(object.property(key).and_then(|found| found.schema));
                for (pattern, id) in &object.patterns {
                    ids.extend(pattern.is_match(key, self.budget).ok()?.then_some(*id));
                }
                ids.extend(object.additional.filter(|_| ids.len() == before));
            }
            changes.extend(self.fill(ids, member, depth + 1).map(|member| (key, member)));
        }
        (!changes.is_empty()).then_some(Value::Map(Map::merged(self.arena, value.as_map()?.iter().chain(changes))))
    }
}
