//! The one form of data in the kernel: arguments, facts, policy files and what rules compute.
//!
//! A value borrows from an arena, so it is `Copy` and a decision frees nothing piece by piece.

mod builder;
pub(crate) mod document;
pub(crate) mod json;
pub(crate) mod links;
pub(crate) mod locate;
mod map;
mod output;
pub(crate) mod pattern;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod wire;
pub(crate) mod words;
pub(crate) mod yaml;

use crate::bounds::{BYTES_PER_STEP, Budget, OutOfSteps};
pub(crate) use builder::{Builder, Flaw, is_special_key};
pub(crate) use map::{Entry, Map, same};
pub(crate) use output::Output;

/// The largest integer that every JSON reader keeps whole.
pub(crate) const MAX_EXACT: f64 = 9_007_199_254_740_991.0;

/// The tag has a word of its own, so that matching on it is one load.
#[derive(Clone, Copy, Debug, Default)]
#[repr(u32)]
pub(crate) enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    /// Always finite. `2` and `2.0` are one value.
    Number(f64),
    String(&'a str),
    List(&'a [Value<'a>]),
    Map(Map<'a>),
    /// Nanoseconds, and whole seconds since the epoch, rounded down. Only rules make these.
    Timestamp(u32, i64),
    Duration(u32, i64),
}

impl<'a> Value<'a> {
    pub(crate) fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub(crate) fn as_list(self) -> Option<&'a [Value<'a>]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub(crate) fn as_map(self) -> Option<Map<'a>> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The member `key`, if this is a map that has one.
    pub(crate) fn get(&self, key: &str) -> Option<Value<'a>> {
        self.member(key).copied()
    }

    #[inline(always)]
    pub(crate) fn member(&self, key: &str) -> Option<&'a Value<'a>> {
        if let Self::Map(map) = self { map.find(key).map(|entry| &entry.1) } else { None }
    }

    /// The items of a list, or else the value alone.
    pub(crate) fn one_or_many(&self) -> &[Self] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    /// The value's type, as messages name it.
    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Timestamp(..) => "a timestamp",
            Self::Duration(..) => "a duration",
        }
    }

    /// Whether the two are one map in memory. Arguments that nothing has changed are.
    pub(crate) fn is_same_map(self, other: Self) -> bool {
        matches!((self, other), (Self::Map(a), Self::Map(b)) if a.is(b))
    }

    /// Equality that pays for its work, since two values can be as large as a proposal.
    #[inline(always)]
    pub(crate) fn equals(&self, other: &Self, budget: &mut Budget) -> Result<bool, OutOfSteps> {
        match (self, other) {
            (Self::String(a), Self::String(b)) if a.len() < BYTES_PER_STEP => Ok(same(a, b)),
            (Self::Number(a), Self::Number(b)) => Ok(a == b),
            _ => self.equals_deeply(*other, budget),
        }
    }

    #[inline(never)]
    fn equals_deeply(self, other: Self, budget: &mut Budget) -> Result<bool, OutOfSteps> {
        Ok(match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::String(a), Self::String(b)) if a.len() == b.len() => {
                budget.scan(a.len())?;
                a == b
            }
            (Self::Timestamp(x, a), Self::Timestamp(y, b)) | (Self::Duration(x, a), Self::Duration(y, b)) => {
                (a, x) == (b, y)
            }
            (Self::List(a), Self::List(b)) if a.len() == b.len() => {
                for (a, b) in a.iter().zip(b) {
                    budget.spend(1)?;
                    if !a.equals(b, budget)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Self::Map(a), Self::Map(b)) if a.len() == b.len() => {
                for ((a_key, a), (b_key, b)) in a.iter().zip(b.iter()) {
                    budget.spend(1 + a_key.len() / BYTES_PER_STEP)?;
                    if !same(a_key, b_key) || !a.equals(&b, budget)? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => false,
        })
    }

    /// Whether `items` holds this value.
    #[inline(always)]
    pub(crate) fn is_among(&self, items: &[Self], budget: &mut Budget) -> Result<bool, OutOfSteps> {
        budget.spend(items.len() / 4)?;
        for item in items {
            if self.equals(item, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The decimal that a number was written as: `0.1`, and not the binary fraction nearest to it.
pub(crate) fn decimal(number: f64) -> Option<rust_decimal::Decimal> {
    match number.trunc() == number && number.abs() <= MAX_EXACT {
        true => Some((number as i64).into()),
        false => rust_decimal::Decimal::from_str_exact(&number.to_string()).ok(),
    }
}
