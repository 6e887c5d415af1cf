//! CEL, compiled once into a tree with every name resolved, and evaluated over borrowed values.

mod compile;
mod eval;
mod functions;
mod kinds;
mod lexer;
mod operators;
mod parsed;
mod parser;
mod remedy;
mod scope;
mod strings;
mod template;

pub(crate) use compile::{free_names, is_name};
pub(crate) use eval::{Cause, Eval, Fault, World};
pub(crate) use kinds::{Kinds, Operand, Relation, Test};
pub(crate) use scope::{Collection, Origin, Part, Scope, Source, Use, Variable};
pub(crate) use template::Template;

use crate::value::Value;
use crate::value::pattern::Pattern;
use functions::Function;
use operators::{Arithmetic, Comparison};

/// A mistake in an expression, at a byte offset into its text.
#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) at: usize,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

impl Error {
    fn new(at: usize, message: impl Into<String>, help: &str) -> Self {
        Self { at, message: message.into(), help: (!help.is_empty()).then(|| help.into()) }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Expr<'a>(Op<'a>);

impl<'a> Expr<'a> {
    pub(crate) fn constant(&self) -> Option<Value<'a>> {
        if let Op::Constant(value) = self.0 { Some(value) } else { None }
    }
}

#[derive(Debug)]
#[repr(u8)]
enum Op<'a> {
    Constant(Value<'a>),
    Path(Box<Path<'a>>),
    /// The most common path, `name.field`, as a slot and a key. The path itself is for faults and traces.
    Field(usize, &'a str, Box<Path<'a>>),
    /// Whether the first is an item or a key of the second.
    In(Box<[Op<'a>; 2]>),
    /// `has(target.field)`.
    Has(Box<Op<'a>>, &'a str),
    /// Whether a collection has a record with this key.
    HasRecord(&'a Collection<'a>, Box<Op<'a>>),
    /// Whether the caller has this role, or one of these.
    HasRole(Box<Op<'a>>),
    Compare(Comparison, Box<[Op<'a>; 2]>),
    Arithmetic(Arithmetic, Box<[Op<'a>; 2]>),
    Not(Box<Op<'a>>),
    /// `||` if the value that settles it is true, `&&` if it is false.
    Logic(bool, Box<[Op<'a>]>),
    Choice(Box<[Op<'a>; 3]>),
    List(Box<[Op<'a>]>),
    /// Keys and values by turns.
    Map(Box<[Op<'a>]>),
    Call(&'static Function, Box<[Op<'a>]>),
    Matches(Box<(Op<'a>, Pattern)>),
    Fold(Box<Fold<'a>>),
    /// `flow.calls(tool)`.
    Calls(&'a str),
    /// `flow.dfid`.
    Dfid,
    /// `flow.tainted`.
    Tainted,
    /// `flow.mentions(value)`.
    Mentions(Box<Op<'a>>),
}

impl Default for Op<'_> {
    fn default() -> Self {
        Self::Constant(Value::Null)
    }
}

/// A value and the fields and indexes that are taken from it, such as `orders[args.id].total`.
#[derive(Debug)]
struct Path<'a> {
    root: Root<'a>,
    /// Each with the text of what it is taken from, for messages.
    steps: Vec<(Op<'a>, &'a str)>,
    text: &'a str,
}

#[derive(Debug)]
enum Root<'a> {
    Slot(usize),
    /// A slot that the caller may have left out, which is an error to read.
    Given(Variable),
    Record(&'a Collection<'a>, Op<'a>),
    Computed(Op<'a>),
}

#[derive(Debug)]
struct Fold<'a> {
    kind: FoldKind,
    range: Op<'a>,
    slot: usize,
    test: Op<'a>,
    /// What `map` makes of an item.
    image: Option<Op<'a>>,
    /// The steps that one item costs.
    weight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum FoldKind {
    All,
    Exists,
    ExistsOne,
    Collect,
}
