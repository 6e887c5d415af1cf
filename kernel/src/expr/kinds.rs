//! What is known of a test's operands before there is a call.

use super::{FoldKind, Op, Origin, Use};
use crate::value::Value;

/// A set of types. Lists and maps are one, since `filter` makes a list of a map and still reads the map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Kinds(pub(crate) u8);

impl Kinds {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const NUMBER: Self = Self(4);
    pub(crate) const STRING: Self = Self(8);
    pub(crate) const CONTAINER: Self = Self(16);
    pub(crate) const TIME: Self = Self(32);
    pub(crate) const ANY: Self = Self(63);

    pub(crate) fn of(value: Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::List(_) | Value::Map(_) => Self::CONTAINER,
            Value::Timestamp(..) | Value::Duration(..) => Self::TIME,
        }
    }

    pub(crate) fn of_all(values: &[Value]) -> Self {
        Self(values.iter().fold(0, |all, value| all | Self::of(*value).0))
    }

    /// What the first argument of a function may be.
    pub(super) fn taken_by(function: &str) -> Self {
        match function {
            "dyn" | "containsSecret" => Self::ANY,
            "sum" | "join" => Self::CONTAINER,
            "abs" => Self::NUMBER,
            "size" => Self::STRING.or(Self::CONTAINER),
            "int" | "uint" | "double" | "bool" | "string" | "timestamp" | "duration" => {
                Self(Self::ANY.0 & !Self::CONTAINER.0)
            }
            _ if function.starts_with("get") => Self::TIME,
            _ => Self::STRING,
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) fn described(self) -> String {
        let names = ["null", "a boolean", "a number", "a string", "a list or map", "a time"].into_iter().zip(0..);
        names.filter(|(_, bit)| self.overlaps(Self(1 << bit))).map(|(name, _)| name).collect::<Vec<_>>().join(" or ")
    }
}

#[derive(Debug)]
pub(crate) enum Operand<'a> {
    Literal(Value<'a>),
    Read(Use<'a>),
    Computed(Kinds),
}

impl<'a> Operand<'a> {
    pub(super) fn of(op: &Op<'a>) -> Self {
        Self::Computed(match op {
            Op::Constant(value) => return Self::Literal(*value),
            Op::Compare(..) | Op::In(_) | Op::Not(_) | Op::Logic(..) | Op::Matches(_) => Kinds::BOOLEAN,
            Op::Has(..) | Op::HasRecord(..) | Op::HasRole(_) => Kinds::BOOLEAN,
            Op::Fold(fold) if fold.kind != FoldKind::Collect => Kinds::BOOLEAN,
            Op::Arithmetic(..) => Kinds(Kinds::ANY.0 & !(Kinds::BOOLEAN.0 | Kinds::NULL.0)),
            Op::Call(function, _) => match function.name {
                "size" | "sum" | "abs" | "int" | "uint" | "double" | "indexOf" | "lastIndexOf" => Kinds::NUMBER,
                "string" | "lowerAscii" | "upperAscii" | "trim" | "substring" | "replace" | "join" => Kinds::STRING,
                "bool" | "contains" | "startsWith" | "endsWith" => Kinds::BOOLEAN,
                "timestamp" | "duration" => Kinds::TIME,
                name if name.starts_with("get") => Kinds::NUMBER,
                _ => Kinds::ANY,
            },
            _ => Kinds::ANY,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Relation {
    Equality,
    Order,
    /// The two are added.
    Sum,
    /// The first is an item of the second.
    Membership,
    /// The caller's role is the second, or an item of it.
    Role,
    /// The first stands where true or false must.
    Truth,
    /// The first stands where one of the kinds of the second must.
    Fit,
}

/// A comparison or a condition, with its text and offset.
#[derive(Debug)]
pub(crate) struct Test<'a> {
    pub(crate) relation: Relation,
    pub(crate) operands: [Operand<'a>; 2],
    pub(crate) text: &'a str,
    pub(crate) at: usize,
}

impl Test<'_> {
    pub(crate) fn reads(&self, origin: Origin) -> bool {
        self.operands.iter().any(|operand| matches!(operand, Operand::Read(read) if read.origin == origin))
    }
}
