//! JSON Schema, compiled into a list of checks for each subschema.

mod compile;
mod defaults;
mod format;
mod keywords;
mod possible;
mod shape;
mod tool;
mod validate;

pub(crate) use compile::Strictness;
pub(crate) use tool::ToolSchema;

use crate::value::Value;
use crate::value::pattern::Pattern;
use format::Format;

/// A subschema's position. References may form cycles, so subschemas do not own each other.
type Id = usize;

#[derive(Debug)]
pub(crate) struct Schema<'a> {
    /// The root comes first.
    nodes: Vec<Subschema<'a>>,
    pub(crate) has_defaults: bool,
}

#[derive(Debug)]
struct Subschema<'a> {
    /// `type` and the bounds on numbers and lengths are so common that every subschema has them.
    types: Types,
    minimum: Bound,
    maximum: Bound,
    min_length: usize,
    max_length: usize,
    object: Option<Box<Object<'a>>>,
    checks: Vec<Check<'a>>,
    default: Option<Value<'a>>,
}

/// A bound on numbers: `limit` as written, and `edge` as the last value that passes.
#[derive(Clone, Copy, Debug)]
struct Bound {
    limit: f64,
    edge: f64,
}

#[derive(Debug, Default)]
struct Object<'a> {
    /// Sorted by name, like a map's entries. A name that is only `required` has no subschema.
    properties: Vec<Property<'a>>,
    required: usize,
    patterns: Vec<(Pattern, Id)>,
    additional: Option<Id>,
}

#[derive(Debug)]
struct Property<'a> {
    name: &'a str,
    schema: Option<Id>,
    required: bool,
}

#[derive(Debug)]
enum Check<'a> {
    OneOfValues(&'a [Value<'a>]),
    MultipleOf(f64),
    Pattern(Pattern),
    Format(&'static Format),
    /// The text is JSON that fits this subschema.
    Content(Id),
    Items {
        prefix: Vec<Id>,
        rest: Option<Id>,
    },
    ItemCount(usize, usize),
    UniqueItems,
    Contains {
        schema: Id,
        min: usize,
        max: usize,
    },
    MemberCount(usize, usize),
    PropertyNames(Id),
    /// If the key is there, so must these be.
    DependentKeys(&'a str, Vec<&'a str>),
    DependentSchema(&'a str, Id),
    /// `allOf` and `$ref`.
    Also(Id),
    AnyOf(Vec<Id>),
    OneOf(Vec<Id>),
    Not(Id),
    If {
        condition: Id,
        then: Option<Id>,
        otherwise: Option<Id>,
    },
}

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Types(u8);

impl Types {
    const NONE: Self = Self(0);
    const ANY: Self = Self(0x7f);
    const NULL: Self = Self(1);
    const BOOLEAN: Self = Self(2);
    const INTEGER: Self = Self(4);
    const FRACTION: Self = Self(8);
    const NUMBER: Self = Self(Self::INTEGER.0 | Self::FRACTION.0);
    const STRING: Self = Self(16);
    const ARRAY: Self = Self(32);
    const OBJECT: Self = Self(64);
    const NAMED: [(&'static str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    #[inline(always)]
    fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl Default for Subschema<'_> {
    fn default() -> Self {
        let open = |limit| Bound { limit, edge: limit };
        Self {
            types: Types::ANY,
            minimum: open(f64::NEG_INFINITY),
            maximum: open(f64::INFINITY),
            min_length: 0,
            max_length: usize::MAX,
            object: None,
            checks: Vec::new(),
            default: None,
        }
    }
}

impl<'a> Object<'a> {
    fn property(&self, name: &str) -> Option<&Property<'a>> {
        self.properties.get(self.properties.binary_search_by(|property| property.name.cmp(name)).ok()?)
    }
}
