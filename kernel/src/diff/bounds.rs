//! The rules whose strictness can be told: one path, compared with one bound.

use std::collections::HashMap;

use super::Pair;
use crate::policy::{Rule, RuleKind};
use crate::value::{Value, time};

/// A rule such as `args.amount <= 500` or `args.to in contract.payees`.
pub(super) struct Bounded<'a> {
    /// The path and the operator.
    pub(super) test: (&'a str, &'a str),
    pub(super) bound: &'a str,
    /// Whether a smaller number or a shorter list lets less through.
    less_is_stricter: bool,
}

impl<'a> Bounded<'a> {
    pub(super) fn of(rule: &Rule<'a>) -> Option<Self> {
        let source = rule.formula.source;
        let (operator, (path, bound)) = ["<=", ">=", "<", ">", " in "]
            .into_iter()
            .find_map(|operator| Some((operator, source.split_once(operator)?)))?;
        let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
        let (path, bound) = (path.trim(), bound.trim());
        let must_hold = matches!(rule.kind, RuleKind::Require | RuleKind::UnattendedIf);
        (is_plain(path) && is_plain(bound) && !path.starts_with("contract")).then_some(Self {
            test: (path, operator),
            bound,
            less_is_stricter: must_hold != operator.starts_with('>'),
        })
    }

    /// Whether this change of its bound lets less through.
    pub(super) fn is_tightened_by(&self, change: Pair) -> bool {
        if self.less_is_stricter { change.shrinks() } else { change.grows() }
    }
}

/// Rules by what they test. Only rules on one subject can imply one another.
pub(super) struct BySubject<'r>(HashMap<&'r str, Vec<&'r Rule<'r>>>);

impl<'r> BySubject<'r> {
    pub(super) fn of(rules: &'r [Rule<'r>]) -> Self {
        let mut groups = HashMap::<_, Vec<_>>::new();
        rules.iter().for_each(|rule| groups.entry(subject(rule)).or_default().push(rule));
        Self(groups)
    }

    pub(super) fn like(&self, rule: &Rule<'r>) -> impl Iterator<Item = &'r Rule<'r>> {
        self.0.get(subject(rule)).into_iter().flatten().copied()
    }
}

fn subject<'a>(rule: &Rule<'a>) -> &'a str {
    match rule.kind {
        RuleKind::UnattendedIf => "",
        _ => Bounded::of(rule).map_or(rule.formula.source.trim(), |bounded| bounded.test.0),
    }
}

/// Whether `new` stops all that `old` stops.
pub(super) fn implies(new: &Rule, old: &Rule) -> bool {
    let number =
        |bound: &str| bound.parse().ok().filter(|number: &f64| number.is_finite()).map_or(Value::Null, Value::Number);
    let is_tighter = |(old, new): (Bounded, Bounded)| {
        old.test == new.test && old.is_tightened_by(Pair(number(old.bound), number(new.bound)))
    };
    let is_never = new.kind == RuleKind::UnattendedIf && new.formula.source == "false";
    new.kind == old.kind
        && (is_never || is_same(new, old) || Bounded::of(old).zip(Bounded::of(new)).is_some_and(is_tighter))
}

pub(super) fn is_same(one: &Rule, other: &Rule) -> bool {
    one.kind == other.kind && one.formula.source.trim() == other.formula.source.trim()
}

pub(super) fn durations(Pair(old, new): Pair) -> Pair {
    let nanos = |text: Value| {
        text.as_str().and_then(time::parse_duration).map_or(Value::Null, |nanos| Value::Number(nanos as f64))
    };
    Pair(nanos(old), nanos(new))
}
