//! Comparison and arithmetic.

use std::cmp::Ordering;

use super::{Cause, Eval, Fault};
use crate::value::{MAX_EXACT, Value, time};

/// The bits say whether it holds for greater, equal and less.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Equal = 0b010,
    Unequal = 0b101,
    Less = 0b001,
    AtMost = 0b011,
    Greater = 0b100,
    AtLeast = 0b110,
}

impl Comparison {
    const ALL: [Self; 6] = [Self::Equal, Self::Unequal, Self::Less, Self::AtMost, Self::Greater, Self::AtLeast];

    fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }

    pub(super) fn from_symbol(symbol: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|comparison| comparison.symbol() == symbol)
    }

    /// The one that holds where this one does not.
    pub(super) fn negated(self) -> Self {
        Self::with_bits(self as u8 ^ 0b111)
    }

    /// The same with its sides swapped.
    pub(super) fn mirrored(self) -> Self {
        Self::with_bits((self as u8).reverse_bits() >> 5)
    }

    fn with_bits(bits: u8) -> Self {
        Self::ALL.into_iter().find(|comparison| *comparison as u8 == bits).unwrap_or(Self::Unequal)
    }

    #[inline(always)]
    fn admits(self, order: Ordering) -> bool {
        self as u8 & 1 << (order as i8 + 1) != 0
    }

    #[inline(always)]
    pub(super) fn apply<'a>(
        self,
        eval: &mut Eval<'_, 'a>,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<bool, Fault<'a>> {
        match (left, right) {
            (Value::Number(a), Value::Number(b)) => Ok(self.admits(u8::from(a > b).cmp(&u8::from(a < b)))),
            _ => self.apply_to_others(eval, *left, *right),
        }
    }

    #[inline(never)]
    fn apply_to_others<'a>(
        self,
        eval: &mut Eval<'_, 'a>,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Result<bool, Fault<'a>> {
        if let Self::Equal | Self::Unequal = self {
            return Ok(left.equals(&right, &mut eval.budget)? == (self == Self::Equal));
        }
        Ok(self.admits(match (left, right) {
            (Value::String(a), Value::String(b)) => eval.budget.scan(a.len().min(b.len())).map(|()| a.cmp(b))?,
            (Value::Bool(a), Value::Bool(b)) => a.cmp(&b),
            (Value::Timestamp(x, a), Value::Timestamp(y, b)) | (Value::Duration(x, a), Value::Duration(y, b)) => {
                (a, x).cmp(&(b, y))
            }
            _ => return Err(eval.mismatch(self.symbol(), &[left, right])),
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }

    pub(super) fn from_symbol(symbol: &str) -> Option<Self> {
        let all = [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Remainder];
        all.into_iter().find(|arithmetic| arithmetic.symbol() == symbol)
    }

    pub(super) fn apply<'a>(
        self,
        eval: &mut Eval<'_, 'a>,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Result<Value<'a>, Fault<'a>> {
        use Value::{Duration, List, Number, String, Timestamp};
        let sign = if self == Self::Add { 1 } else { -1 };
        let sum = |a, x, b, y| time::nanos(a, x) + sign * time::nanos(b, y);
        let time = match (self, left, right) {
            (_, Number(a), Number(b)) => return self.on_numbers(a, b).map(Number),
            (Self::Add, String(a), String(b)) => return eval.join([a, b].into_iter(), ""),
            (Self::Add, List(a), List(b)) => {
                eval.budget.spend(a.len() + b.len())?;
                return Ok(List(eval.arena.alloc_slice_copy(&[a, b].concat())));
            }
            (Self::Add | Self::Subtract, Timestamp(x, a), Duration(y, b))
            | (Self::Add, Duration(x, a), Timestamp(y, b)) => time::timestamp(sum(a, x, b, y)),
            (Self::Add | Self::Subtract, Duration(x, a), Duration(y, b))
            | (Self::Subtract, Timestamp(x, a), Timestamp(y, b)) => time::duration(sum(a, x, b, y)),
            _ => return Err(eval.mismatch(self.symbol(), &[left, right])),
        };
        time.ok_or(&Cause::Other("the time is out of range"))
    }

    /// Short decimals are scaled to integers first, so that `0.1 + 0.2 <= 0.3` holds, as its author expects.
    fn on_numbers(self, a: f64, b: f64) -> Result<f64, Fault<'static>> {
        let (a, b, scale) = common_scale(a, b).unwrap_or((a, b, 1.0));
        let result = match self {
            Self::Add => (a + b) / scale,
            Self::Subtract => (a - b) / scale,
            Self::Multiply => a * b / (scale * scale),
            Self::Divide | Self::Remainder if b == 0.0 => return Err(&Cause::Other("division by zero")),
            Self::Divide => a / b,
            Self::Remainder => a % b / scale,
        };
        if result.abs() <= MAX_EXACT { Ok(result + 0.0) } else { Err(&Cause::Other("the result is past 2^53")) }
    }
}

/// Both numbers as integers, and the power of ten that makes them so.
fn common_scale(a: f64, b: f64) -> Option<(f64, f64, f64)> {
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8].into_iter().find_map(|scale| {
        let scaled = |n: f64| {
            Some((n * scale).round_ties_even()).filter(|whole| whole / scale == n && whole.abs() < MAX_EXACT / 2.0)
        };
        Some((scaled(a)?, scaled(b)?, scale))
    })
}
