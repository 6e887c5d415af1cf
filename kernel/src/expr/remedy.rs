//! Says what an argument would have to be for a test to come out otherwise.
//!
//! It quotes only what the policy spells out in the rule or the contract. Of forbidden values it says that
//! the call has one, and not which others there are.

use super::operators::Comparison;
use super::{Eval, Expr, Op, Root, Variable};
use crate::value::Value;
use crate::value::text::{Listed, Literal};

const ARGS: usize = Variable::Args as usize;
const OTHER: &str = " must have another value";

impl Expr<'_> {
    /// Whether the model may learn its value: it is made of constants, the contract and the arguments.
    pub(crate) fn is_open(&self) -> bool {
        self.0.is_open()
    }
}

impl<'a> Op<'a> {
    fn is_open(&self) -> bool {
        match self {
            Self::Constant(_) => true,
            Self::Path(path) | Self::Field(.., path) => {
                let is_known = |slot| slot == ARGS || slot == Variable::Contract as usize;
                matches!(path.root, Root::Slot(slot) if is_known(slot))
                    && path.steps.iter().all(|step| step.0.is_open())
            }
            Self::Arithmetic(_, operands) => operands.iter().all(Self::is_open),
            Self::Call(_, operands) | Self::List(operands) => operands.iter().all(Self::is_open),
            _ => false,
        }
    }

    /// Its name for the model, if it is an argument or the size of one.
    fn subject(&self) -> Option<String> {
        match self {
            Self::Path(path) | Self::Field(.., path) if matches!(path.root, Root::Slot(ARGS)) && self.is_open() => {
                Some(path.text.into())
            }
            Self::Call(function, operands) if function.name == "size" => {
                Some(["the size of ", &operands.first()?.subject()?].concat())
            }
            _ => None,
        }
    }
}

impl<'a> Eval<'_, 'a> {
    /// For an expression that should have come out as `wanted`, and did not.
    pub(crate) fn remedy(&mut self, expr: &'a Expr<'a>, wanted: bool) -> Option<String> {
        self.demand(&expr.0, wanted)
    }

    fn demand(&mut self, op: &'a Op<'a>, wanted: bool) -> Option<String> {
        match op {
            Op::Not(inner) => self.demand(inner, !wanted),
            // Every operand must come out as wanted. Of alternatives, a fact may be the one that is open.
            Op::Logic(settles, operands) if *settles != wanted => operands.iter().find_map(|operand| {
                (self.test_uncommon(operand).ok()? != wanted).then(|| self.demand(operand, wanted))?
            }),
            Op::Compare(comparison, both) => {
                let ([left, right], comparison) = (&**both, if wanted { *comparison } else { comparison.negated() });
                let (subject, comparison, bound) = match left.subject() {
                    Some(subject) => (subject, comparison, right),
                    None => (right.subject()?, comparison.mirrored(), left),
                };
                let relation = match comparison {
                    Comparison::Unequal => return self.open_value(bound).map(|_| subject + OTHER),
                    Comparison::Equal => "",
                    Comparison::Less => "below ",
                    Comparison::AtMost => "at most ",
                    Comparison::Greater => "above ",
                    Comparison::AtLeast => "at least ",
                };
                Some(format!("{subject} must be {relation}{}", Listed(Literal(self.open_value(bound)?))))
            }
            Op::In(both) => {
                let [item, holder] = &**both;
                let allowed = match self.open_value(holder)? {
                    _ if !wanted => return Some(item.subject()? + OTHER),
                    Value::Map(map) => Value::List(self.arena.alloc_slice_fill_iter(map.keys().map(Value::String))),
                    list => list,
                };
                Some(format!("{} must be one of {}", item.subject()?, Listed(Literal(allowed))))
            }
            Op::Has(target, field) => {
                Some(format!("{}.{field} must be {}", target.subject()?, if wanted { "given" } else { "left out" }))
            }
            Op::Field(..) => Some(format!("{} must be {wanted}", op.subject()?)),
            _ => None,
        }
    }

    fn open_value(&mut self, op: &'a Op<'a>) -> Option<Value<'a>> {
        op.is_open().then(|| self.operand(op).ok().copied())?
    }
}
