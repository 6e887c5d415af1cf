//! Finds tests that come out the same for every call. Under `reject_if` they would let everything pass.

use super::{Agent, Stated, Tool};
use crate::bounds::Budget;
use crate::expr::{Kinds, Operand, Origin, Part, Relation, Test, Variable};
use crate::value::document::{Document, Focus, Mistake};
use crate::value::text::{Brief, Plain, Quoted, suggest};
use crate::value::{Map, Value};

/// What an operand can be. No kinds at all means that nothing is known.
struct Known<'a> {
    kinds: Kinds,
    values: Vec<Value<'a>>,
    basis: Basis,
}

#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// Only the kinds are known.
    Kind,
    Literal,
    /// A schema lists the values.
    Enum,
    /// Contracts or facts. Their values may change under a rule that stays right, and their types hardly will.
    Data,
}

/// `budget` bounds the walks over facts and contracts for the whole policy. Once it is spent, nothing is claimed of them.
pub(super) fn check<'a>(
    document: &Document<'a>,
    tool: &Tool<'a>,
    agents: &[Agent<'a>],
    fixed: Map<'a>,
    budget: &mut Budget,
) {
    for Stated { test, source, place } in tool.tests.iter().take_while(|_| !document.is_full()) {
        let [left, right] = &test.operands;
        let mut known = |operand, items| known(operand, items, tool, agents, fixed, budget);
        let right = match (test.relation, known(right, test.relation == Relation::Membership)) {
            (Relation::Role, whole) if whole.kinds.overlaps(Kinds::CONTAINER) => known(right, true),
            (_, right) => right,
        };
        if let Some((why, help)) = fault(test, &known(left, false), &right) {
            let message = format!("{} {why}", Quoted(test.text));
            document.note(Mistake { place: *place, focus: Focus::Inside(source, test.at), message, help });
        }
    }
}

fn fault(test: &Test, left: &Known, right: &Known) -> Option<(String, Option<String>)> {
    let is_user = |operand: &Operand| matches!(operand, Operand::Read(read) if read.origin == Origin::Variable(Variable::User) && read.path.is_empty());
    let [first, second] = &test.operands;
    let compares_user = (is_user(first) && right.kinds != Kinds::CONTAINER)
        || (is_user(second) && test.relation == Relation::Equality && left.kinds != Kinds::CONTAINER);
    if compares_user && !matches!(test.relation, Relation::Truth | Relation::Fit) {
        return Some(("compares `user`, which is a map".into(), Some("write `user.id`, or `has(user.id)`".into())));
    }
    if test.relation == Relation::Order
        && matches!(first, Operand::Computed(Kinds::BOOLEAN))
        && right.kinds != Kinds::BOOLEAN
    {
        return Some(("compares the result of a test".into(), Some("write `a < b && b < c`".into())));
    }
    // A needless test for null is a common precaution.
    if [left, right].iter().any(|side| matches!(side.kinds, Kinds::NONE | Kinds::NULL)) {
        return None;
    }
    if !left.kinds.overlaps(right.kinds) {
        let (first, second) = (left.kinds.described(), right.kinds.described());
        return Some(match test.relation {
            Relation::Truth => ("is never true or false".into(), Some("compare it with something".into())),
            Relation::Sum => {
                (format!("adds {first} and {second}"), Some("convert one with `string` or `double`".into()))
            }
            Relation::Fit => (format!("is {first}, where {second} is needed"), None),
            _ => (
                format!("compares {first} with {second}"),
                Some("give both one type: mind the quotes, and that `yes` and `no` are text".into()),
            ),
        });
    }
    let (listed, other) = if left.basis == Basis::Enum { (left, right) } else { (right, left) };
    if listed.basis != Basis::Enum
        || !matches!(test.relation, Relation::Equality | Relation::Membership | Relation::Role)
    {
        return None;
    }
    let mut budget = Budget::default();
    if other.values.iter().any(|value| value.is_among(&listed.values, &mut budget).unwrap_or(true)) {
        return None;
    }
    let names = listed.values.iter().filter_map(|value| value.as_str());
    let is_miscased =
        |value: &&Value| value.as_str().is_some_and(|text| names.clone().any(|name| name.eq_ignore_ascii_case(text)));
    let stray = if other.basis == Basis::Data { other.values.iter().find(is_miscased) } else { other.values.first() }?;
    let why =
        format!("is the same for every call: the schema allows only {}", Brief(Plain(Value::List(&listed.values))));
    Some((why, stray.as_str().and_then(|text| suggest(text, names))))
}

/// What `operand` can be, or else its `items`.
fn known<'a>(
    operand: &Operand<'a>,
    items: bool,
    tool: &Tool<'a>,
    agents: &[Agent<'a>],
    fixed: Map<'a>,
    budget: &mut Budget,
) -> Known<'a> {
    let of_kind =
        |kinds| Known { kinds: if items { Kinds::NONE } else { kinds }, values: Vec::new(), basis: Basis::Kind };
    let (mut values, path, basis) = match operand {
        Operand::Computed(kinds) => return of_kind(*kinds),
        Operand::Literal(value) => (vec![*value], [].as_slice(), Basis::Literal),
        Operand::Read(read) => match (read.origin, &tool.schema) {
            (Origin::Variable(Variable::Args), Some(schema)) => {
                let (kinds, values) =
                    schema.possible(&[&read.path, [Part::Each].get(..items.into()).unwrap_or_default()].concat());
                let basis = if values.is_some() { Basis::Enum } else { Basis::Kind };
                return Known { kinds, values: values.unwrap_or_default(), basis };
            }
            (Origin::Variable(Variable::Contract), _) if !budget.is_spent() => {
                (agents.iter().map(|agent| agent.contract).collect(), &*read.path, Basis::Data)
            }
            (Origin::Fixed(name), _) if !budget.is_spent() => {
                (fixed.get(name).into_iter().collect(), &*read.path, Basis::Data)
            }
            (Origin::Variable(variable), _) if read.path.is_empty() => {
                return of_kind(match variable {
                    Variable::Agent | Variable::Tenant => Kinds::STRING,
                    Variable::Now => Kinds::TIME,
                    _ => Kinds::CONTAINER,
                });
            }
            _ => return of_kind(Kinds::NONE),
        },
    };
    for part in path {
        values = inside(&values, *part, budget);
    }
    if items {
        // `in` asks a map for its keys, which numbers can spell too.
        values = if values.iter().all(|value| value.as_list().is_some()) {
            inside(&values, Part::Each, budget)
        } else {
            Vec::new()
        };
    }
    let kinds = Kinds::of_all(&values);
    // A null among facts holds the place of some other type.
    let is_open = basis == Basis::Data && kinds.overlaps(Kinds::NULL);
    Known { kinds: if is_open { Kinds::NONE } else { kinds }, values, basis }
}

pub(super) fn inside<'a>(values: &[Value<'a>], part: Part, budget: &mut Budget) -> Vec<Value<'a>> {
    let mut found = Vec::new();
    for value in values {
        match (part, value) {
            (Part::Field(name, _), _) => found.extend(value.get(name)),
            (Part::Each, Value::List(items)) => found.extend_from_slice(items),
            // An index gives a map's members, and a macro its keys, for which the empty text stands.
            (Part::Each, Value::Map(map)) if map.len() > 0 => {
                found.extend(map.in_any_order().iter().map(|entry| entry.1));
                found.push(Value::String(""));
            }
            _ => {}
        }
    }
    _ = budget.spend(4 * found.len());
    found
}
