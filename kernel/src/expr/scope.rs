//! The names that an expression may read, and the record of what it does read.

use crate::value::pattern::Patterns;
use crate::value::{Builder, Value};

/// What every rule can read. Each is the slot of its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Variable {
    Args,
    Contract,
    Agent,
    Role,
    Now,
    Tenant,
    User,
}

impl Variable {
    pub(crate) const ALL: [Self; 7] =
        [Self::Args, Self::Contract, Self::Agent, Self::Role, Self::Now, Self::Tenant, Self::User];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Args => "args",
            Self::Contract => "contract",
            Self::Agent => "agent",
            Self::Role => "role",
            Self::Now => "now",
            Self::Tenant => "tenant",
            Self::User => "user",
        }
    }
}

/// A named part of the Context Store.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Collection<'a> {
    pub(crate) name: &'a str,
    pub(crate) source: Source<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source<'a> {
    /// Part of the policy.
    Fixed(Value<'a>),
    /// The application is asked for each record, for each decision.
    Live,
    /// Records in the gate's store.
    Stored,
}

/// What a value is a part of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin<'a> {
    Variable(Variable),
    /// A `let` name, by its slot.
    Binding(usize),
    /// A collection that is part of the policy.
    Fixed(&'a str),
    /// A collection that only a gate can read.
    Fetched(&'a str),
    /// `flow.calls(tool)`.
    Calls(&'a str),
    Flow,
    /// What the user has said in the flow.
    Input,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part<'a> {
    /// A field, and its offset in the expression that names it.
    Field(&'a str, usize),
    /// Any item of a list or member of a map.
    Each,
}

/// One thing that an expression reads.
#[derive(Clone, Debug)]
pub(crate) struct Use<'a> {
    pub(crate) origin: Origin<'a>,
    pub(crate) path: Vec<Part<'a>>,
    /// False if only its presence, size or keys are read.
    pub(crate) whole: bool,
    pub(crate) at: usize,
}

impl<'a> Use<'a> {
    pub(crate) fn of(origin: Origin<'a>, at: usize) -> Self {
        Self { origin, path: Vec::new(), whole: true, at }
    }

    pub(crate) fn then(mut self, part: Part<'a>) -> Self {
        self.path.push(part);
        self
    }

    pub(crate) fn first_field(&self) -> Option<&'a str> {
        if let Some(Part::Field(name, _)) = self.path.first() { Some(name) } else { None }
    }
}

pub(super) struct Local<'a> {
    pub(super) name: &'a str,
    /// Set if the name stands for a part of something else, so that reads through it are seen.
    pub(super) alias: Option<Use<'a>>,
}

/// Compiles the expressions of one tool.
pub(crate) struct Scope<'s, 'a> {
    pub(super) builder: &'s mut Builder<'a>,
    pub(super) patterns: &'s Patterns,
    /// Sorted by name.
    pub(super) collections: &'a [Collection<'a>],
    /// `let` names, then the variables of the macros that are open. Their slots follow the variables'.
    pub(super) locals: Vec<Local<'a>>,
    pub(super) source: &'a str,
    pub(super) errors: Vec<super::Error>,
    pub(super) uses: Vec<Use<'a>>,
    /// The tests compiled so far, to be held against what their operands can be.
    pub(crate) tests: Vec<super::Test<'a>>,
    /// The most slots that any expression so far needs.
    pub(crate) slots: usize,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub(crate) fn new(builder: &'s mut Builder<'a>, patterns: &'s Patterns, collections: &'a [Collection<'a>]) -> Self {
        let slots = Variable::ALL.len();
        Self {
            builder,
            patterns,
            collections,
            tests: Vec::new(),
            locals: Vec::new(),
            source: "",
            errors: Vec::new(),
            uses: Vec::new(),
            slots,
        }
    }

    /// The mistakes and reads of the expressions compiled since the last call.
    pub(crate) fn take_findings(&mut self) -> (Vec<super::Error>, Vec<Use<'a>>) {
        (std::mem::take(&mut self.errors), std::mem::take(&mut self.uses))
    }

    pub(crate) fn collection(&self, name: &str) -> Option<&'a Collection<'a>> {
        self.collections.get(self.collections.binary_search_by_key(&name, |collection| collection.name).ok()?)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> + Clone {
        let built_in = Variable::ALL.into_iter().map(|variable| variable.name()).chain(["flow"]);
        built_in.chain(self.locals.iter().map(|local| local.name)).chain(self.collections.iter().map(|c| c.name))
    }

    /// Gives the new name's slot.
    pub(super) fn declare(&mut self, name: &'a str, alias: Option<Use<'a>>) -> usize {
        let slot = Variable::ALL.len() + self.locals.len();
        self.locals.push(Local { name, alias });
        self.slots = self.slots.max(slot + 1);
        slot
    }
}
