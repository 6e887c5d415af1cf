//! Checks a value against a schema, and says what is wrong only when asked.

use std::collections::HashSet;
use std::fmt::{self, Display};

use super::{Bound, Check, Id, Object, Schema, Subschema, Types};
use crate::bounds::{self, Budget};
use crate::value::document::Step;
use crate::value::text::{Brief, Listed, Plain, Quoted};
use crate::value::{Entry, Map, Value, decimal, json, same};

/// References can lead round in a circle without ever reaching a smaller value.
const DEPTH: usize = 8 * bounds::NESTING;

/// The first thing that is wrong. It never quotes the value, which may be a secret.
#[derive(Debug, Default)]
pub(crate) struct Violation<'a> {
    /// From the value outward.
    path: Vec<Step<'a>>,
    complaint: String,
}

impl Display for Violation<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("args")?;
        self.path.iter().rev().try_for_each(|step| match step {
            Step::Key(key) => write!(out, ".{}", Brief(key)),
            Step::Item(index) => write!(out, "[{index}]"),
        })?;
        write!(out, " {}", self.complaint)
    }
}

impl<'a> Schema<'a> {
    /// False, too, when the budget runs out.
    #[inline(never)]
    pub(crate) fn admits(&self, value: &Value<'a>, budget: &mut Budget) -> bool {
        Validator { nodes: &self.nodes, budget, depth: 0, ordered: false, violation: None }.node(0, value).is_some()
            && !budget.is_spent()
    }

    pub(super) fn admits_at(&self, id: Id, value: &Value<'a>, budget: &mut Budget) -> bool {
        Validator { nodes: &self.nodes, budget, depth: 0, ordered: true, violation: None }.passes(id, value)
            == Some(true)
    }

    pub(crate) fn violation(&self, value: Value<'a>) -> Violation<'a> {
        let mut violation = Violation::default();
        let budget = &mut Budget::default();
        Validator { nodes: &self.nodes, budget, depth: 0, ordered: true, violation: Some(&mut violation) }
            .nested(0, &value);
        violation
    }
}

/// `None` is a failure.
type Checked = Option<()>;

struct Validator<'v, 'a> {
    nodes: &'v [Subschema<'a>],
    budget: &'v mut Budget,
    depth: usize,
    /// Set where it matters which failure comes first: for a complaint, and in a subschema that is only
    /// tried, whose cost counts toward the verdict. Neither may depend on the host's order of keys.
    ordered: bool,
    violation: Option<&'v mut Violation<'a>>,
}

impl<'v, 'a> Validator<'v, 'a> {
    #[inline(always)]
    fn require(&mut self, holds: bool, complaint: impl FnOnce() -> String) -> Checked {
        if holds { Some(()) } else { self.fail(complaint) }
    }

    #[cold]
    #[inline(never)]
    fn fail(&mut self, complaint: impl FnOnce() -> String) -> Checked {
        **self.violation.as_mut()? = Violation { path: Vec::new(), complaint: complaint() };
        None
    }

    #[cold]
    fn failed_at(&mut self, step: Step<'a>) -> Checked {
        self.violation.as_mut()?.path.push(step);
        None
    }

    #[inline(always)]
    fn member(&mut self, id: Id, step: Step<'a>, value: &Value<'a>) -> Checked {
        self.node(id, value).or_else(|| self.failed_at(step))
    }

    #[inline(always)]
    fn node(&mut self, id: Id, value: &Value<'a>) -> Checked {
        let node = self.nodes.get(id)?;
        let wrong_type = move || wrong_type(node.types);
        match *value {
            Value::String(text) => {
                self.require(node.types.has(Types::STRING), wrong_type)?;
                // A character takes one to four bytes, so the length in bytes usually settles it.
                if text.len() > node.max_length || text.len() / 4 < node.min_length {
                    self.length(node, text)?;
                }
            }
            Value::Number(number) => {
                let fits =
                    node.types.has(Types::NUMBER) || (node.types.has(Types::INTEGER) && number.trunc() == number);
                self.require(fits, wrong_type)?;
                self.require(number >= node.minimum.edge, move || beyond(node.minimum, "at least", "above"))?;
                self.require(number <= node.maximum.edge, move || beyond(node.maximum, "at most", "below"))?;
            }
            Value::Map(ref map) => {
                self.require(node.types.has(Types::OBJECT), wrong_type)?;
                match &node.object {
                    Some(object) if self.ordered => self.object_in_order(object, map)?,
                    Some(object) => self.object(object, map, map.in_any_order())?,
                    None => {}
                }
            }
            Value::List(_) => self.require(node.types.has(Types::ARRAY), wrong_type)?,
            Value::Bool(_) => self.require(node.types.has(Types::BOOLEAN), wrong_type)?,
            _ => self.require(node.types.has(Types::NULL), wrong_type)?,
        }
        if node.checks.is_empty() { Some(()) } else { self.checks(&node.checks, value) }
    }

    fn length(&mut self, node: &Subschema, text: &str) -> Checked {
        self.budget.scan(text.len()).ok()?;
        self.count(text.chars().count(), node.min_length, node.max_length, "characters")
    }

    fn count(&mut self, count: usize, min: usize, max: usize, what: &str) -> Checked {
        self.require(count >= min, || format!("must have at least {min} {what}"))?;
        self.require(count <= max, || format!("must have at most {max} {what}"))
    }

    #[inline(never)]
    fn object(&mut self, object: &Object<'a>, map: &Map<'a>, entries: &[Entry<'a>]) -> Checked {
        self.budget.spend(map.len()).ok()?;
        let mut required: usize = 0;
        for (key, value) in entries {
            let property = match object.properties.as_slice() {
                mut few if few.len() <= 16 => loop {
                    match few {
                        [other, later @ ..] if !same(other.name, key) => few = later,
                        _ => break few.first(),
                    }
                },
                _ => object.property(key),
            };
            required = required.wrapping_add(usize::from(property.is_some_and(|property| property.required)));
            let declared = property.and_then(|property| property.schema);
            let matched = !object.patterns.is_empty() && self.patterns(object, key, value)?;
            if let Some(id) = declared.or(object.additional.filter(|_| !matched)) {
                self.member(id, Step::Key(key), value)?;
            }
        }
        if required < object.required {
            let missing =
                object.properties.iter().find(|property| property.required && map.get(property.name).is_none())?;
            return self.missing(missing.name);
        }
        Some(())
    }

    /// Scalars and required keys come before containers, so that a union's tag rules out a form before
    /// anything recurses into it.
    #[inline(never)]
    fn object_in_order(&mut self, object: &Object<'a>, map: &Map<'a>) -> Checked {
        let is_container = |(_, value): &Entry| matches!(value, Value::Map(_) | Value::List(_));
        let (sorted, mut entries) = (map.iter(), Vec::with_capacity(map.len()));
        entries.extend(sorted.clone().filter(|entry| !is_container(entry)));
        if object.properties.iter().all(|property| !property.required || map.find(property.name).is_some()) {
            entries.extend(sorted.filter(is_container));
        }
        self.object(object, map, &entries)
    }

    fn missing(&mut self, key: &'a str) -> Checked {
        self.fail(|| "is required".into()).or_else(|| self.failed_at(Step::Key(key)))
    }

    /// Whether any pattern covers the key.
    #[inline(never)]
    fn patterns(&mut self, object: &Object, key: &'a str, value: &Value<'a>) -> Option<bool> {
        let mut matched = false;
        for (pattern, id) in &object.patterns {
            if pattern.is_match(key, self.budget).ok()? {
                matched = true;
                self.nested(*id, value).or_else(|| self.failed_at(Step::Key(key)))?;
            }
        }
        Some(matched)
    }

    #[inline(never)]
    fn nested(&mut self, id: Id, value: &Value<'a>) -> Checked {
        self.budget.spend(if self.depth < DEPTH { 1 } else { usize::MAX }).ok()?;
        self.depth += 1;
        let checked = self.node(id, value);
        self.depth -= 1;
        checked
    }

    /// Tries a subschema without complaining. Running out of steps is no answer, lest `not` invert it.
    fn passes(&mut self, id: Id, value: &Value<'a>) -> Option<bool> {
        let (violation, ordered) = (self.violation.take(), std::mem::replace(&mut self.ordered, true));
        let passed = self.nested(id, value).is_some();
        (self.violation, self.ordered) = (violation, ordered);
        (!self.budget.is_spent()).then_some(passed)
    }

    #[inline(never)]
    fn checks(&mut self, checks: &[Check<'a>], value: &Value<'a>) -> Checked {
        checks.iter().try_for_each(|check| self.check(check, value))
    }

    fn check(&mut self, check: &Check<'a>, value: &Value<'a>) -> Checked {
        match (check, *value) {
            (Check::OneOfValues(values), _) => {
                let listed = value.is_among(values, self.budget).ok()?;
                self.require(listed, || format!("must be one of {}", Listed(Plain(Value::List(values)))))
            }
            (Check::MultipleOf(step), Value::Number(number)) => self.require(is_multiple(number, *step), || {
                format!("must be a multiple of {}", Plain(Value::Number(*step)))
            }),
            (Check::Pattern(pattern), Value::String(text)) => {
                let matches = pattern.is_match(text, self.budget).ok()?;
                self.require(matches, || format!("must match {}", Quoted(pattern.source())))
            }
            (Check::Format(format), Value::String(text)) => {
                self.budget.spend(text.len() / 4).ok()?;
                self.require((format.admits)(text), || format!("must be a valid {}{}", format.name, format.hint))
            }
            (Check::Content(id), Value::String(text)) => {
                self.budget.spend(text.len()).ok()?;
                let arena = bumpalo::Bump::new();
                let mut inner = Validator {
                    nodes: self.nodes,
                    budget: self.budget,
                    depth: self.depth,
                    ordered: true,
                    violation: None,
                };
                let fits = json::data(&arena, text).map_or(Some(false), |content| inner.passes(*id, &content))?;
                self.require(fits, || "must hold JSON that fits its `contentSchema`".into())
            }
            (Check::Items { prefix, rest }, Value::List(items)) => {
                let schemas = prefix.iter().chain(rest.iter().cycle());
                (items.iter().zip(schemas).enumerate()).try_for_each(|(index, (item, id))| {
                    self.nested(*id, item).or_else(|| self.failed_at(Step::Item(index)))
                })
            }
            (Check::ItemCount(min, max), Value::List(items)) => self.count(items.len(), *min, *max, "items"),
            (Check::UniqueItems, Value::List(items)) => {
                let mut seen = HashSet::new();
                items.iter().map(|item| json::write(*item)).try_for_each(|text| {
                    self.budget.spend(4 + text.len() / 4).ok()?;
                    self.require(seen.insert(text), || "must not hold an item twice".into())
                })
            }
            (Check::Contains { schema, min, max }, Value::List(items)) => {
                let matching =
                    items.iter().map(|item| self.passes(*schema, item).map(usize::from)).sum::<Option<_>>()?;
                self.count(matching, *min, *max, "items of the required kind")
            }
            (Check::MemberCount(min, max), Value::Map(map)) => self.count(map.len(), *min, *max, "members"),
            (Check::PropertyNames(id), Value::Map(map)) => map.keys().try_for_each(|key| {
                let allowed = self.passes(*id, &Value::String(key))?;
                self.require(allowed, || format!("must not have the key {}", Quoted(key)))
            }),
            (Check::DependentKeys(key, others), Value::Map(map)) if map.get(key).is_some() => {
                others.iter().find(|other| map.get(other).is_none()).map_or(Some(()), |other| self.missing(other))
            }
            (Check::DependentSchema(key, id), Value::Map(map)) if map.get(key).is_some() => self.nested(*id, value),
            (Check::Also(id), _) => self.nested(*id, value),
            (Check::AnyOf(choices), _) => self.choose(choices, 1, value),
            (Check::OneOf(choices), _) => self.choose(choices, 2, value),
            (Check::Not(id), _) => {
                self.passes(*id, value).and_then(|passes| self.require(!passes, || "is not allowed".into()))
            }
            (Check::If { condition, then, otherwise }, _) => {
                let branch = if self.passes(*condition, value)? { then } else { otherwise };
                branch.map_or(Some(()), |id| self.nested(id, value))
            }
            _ => Some(()),
        }
    }

    /// Exactly one choice must pass among those tried, and the trying ends when `enough` have.
    fn choose(&mut self, choices: &[Id], enough: usize, value: &Value<'a>) -> Checked {
        let mut passed = 0;
        for id in choices {
            if passed < enough {
                passed += usize::from(self.passes(*id, value)?);
            }
        }
        // An optional value is "this or null", and the complaint about "this" is the useful one.
        let mut substantial =
            choices.iter().filter(|id| self.nodes.get(**id).is_some_and(|node| node.types != Types::NULL));
        match (passed, substantial.next(), substantial.next()) {
            (1, ..) => Some(()),
            (0, Some(only), None) if self.violation.is_some() => self.nested(*only, value).and(None),
            (0, ..) => self.fail(|| "matches none of its allowed forms".into()),
            _ => self.fail(|| "matches more than one of its allowed forms".into()),
        }
    }
}

fn wrong_type(types: Types) -> String {
    let named = Types::NAMED
        .into_iter()
        .filter(|(_, one)| types.has(*one) && !(*one == Types::INTEGER && types.has(Types::NUMBER)));
    let names: Vec<_> = named.map(|(name, _)| name).collect();
    if names.is_empty() { "is not allowed".into() } else { format!("must be of type {}", names.join(" or ")) }
}

fn beyond(bound: Bound, inclusive: &str, exclusive: &str) -> String {
    format!(
        "must be {} {}",
        if bound.edge == bound.limit { inclusive } else { exclusive },
        Plain(Value::Number(bound.limit))
    )
}

/// In decimal, so that 19.99 is a multiple of 0.01.
fn is_multiple(number: f64, step: f64) -> bool {
    let remainder = decimal(number).zip(decimal(step)).and_then(|(number, step)| number.checked_rem(step));
    remainder.map_or(number % step == 0.0, |remainder| remainder.is_zero())
}
