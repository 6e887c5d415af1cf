//! The layers of a decision that need nothing but the policy and the facts.

mod check;
mod explain;
mod rules;

pub(crate) use check::{check_encoded, check_traced};
pub(crate) use rules::Passed;

use crate::bounds::{self, Budget};
use crate::expr::{Collection, Eval, Fault, Variable, World};
use crate::policy::{Agent, Formula, Policy, Rule, Tool};
use crate::protocol::{Caller, Code, Layer, Millis, TraceStep, Verdict};
use crate::schema::Schema;
use crate::value::text::{Brief, Plain};
use crate::value::{Flaw, Map, Value, json, time};

/// A proposal without its arguments. An agent or a tool that the policy lacks is only a name.
#[derive(Clone, Copy)]
pub(crate) struct Proposal<'a> {
    pub(crate) agent: Result<&'a Agent<'a>, &'a str>,
    pub(crate) tool: Result<&'a Tool<'a>, &'a str>,
    pub(crate) extras: &'a Extras<'a>,
    pub(crate) now: Millis,
}

/// What the application says of a call. Each is null if it says nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    /// A role, or a list of them.
    pub(crate) role: Value<'a>,
    pub(crate) user: Value<'a>,
    pub(crate) tenant: Value<'a>,
    pub(crate) version: Value<'a>,
    pub(crate) confidence: Value<'a>,
}

impl<'a> Extras<'a> {
    const NONE: Self = Self {
        role: Value::Null,
        user: Value::Null,
        tenant: Value::Null,
        version: Value::Null,
        confidence: Value::Null,
    };

    /// So that one role is the same whether or not it came in a list, and an empty name is none.
    fn normal(self) -> Self {
        let single = |value| match value {
            Value::String("") | Value::List([]) => Value::Null,
            Value::List([only]) => *only,
            other => other,
        };
        Self { role: single(self.role), tenant: single(self.tenant), ..self }
    }

    pub(crate) fn of(arena: &'a bumpalo::Bump, caller: &'a Caller, confidence: Option<f64>) -> Result<Self, Flaw> {
        let text = |text: &'a Option<String>| text.as_deref().map_or(Value::Null, Value::String);
        let extras = Self {
            role: Value::List(arena.alloc_slice_fill_iter(caller.roles.iter().map(|role| Value::String(role)))),
            user: caller.user.as_deref().map_or(Ok(Value::Null), |user| json::data(arena, user))?,
            tenant: text(&caller.tenant),
            version: text(&caller.version),
            confidence: confidence.map_or(Value::Null, Value::Number),
        };
        Ok(extras.normal())
    }

    /// The user's id: the user itself, or its attribute `id`.
    pub(crate) fn user_id(&self) -> Option<String> {
        match self.user.get("id").unwrap_or(self.user) {
            Value::String("") => None,
            id @ (Value::String(_) | Value::Number(_)) => Some(Plain(id).to_string()),
            _ => None,
        }
    }
}

/// Why a proposal is rejected, before it is put into words.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub(crate) enum Refusal<'a> {
    UnknownAgent(&'a str),
    VersionMismatch,
    UnknownTool(&'a str),
    NotGranted,
    WrongRole,
    NeedsGate,
    /// The code, and what is wrong with the arguments.
    Malformed(Code, &'a str),
    OffSchema(&'a Schema<'a>, &'a Value<'a>),
    LowConfidence(&'a f64),
    NoResource(&'a str),
    UnknownResource(&'a str),
    /// The resource's collection, id and environment.
    Boundary(&'a Collection<'a>, &'a str, &'a Value<'a>),
    MissingRecord(Fault<'a>),
    Broken(&'a Rule<'a>),
    Unevaluable(&'a Formula<'a>, Fault<'a>),
    OutOfSteps,
}

impl Refusal<'_> {
    #[inline(always)]
    pub(crate) fn code(&self) -> Code {
        match self {
            Self::UnknownAgent(_) => Code::UnknownAgent,
            Self::VersionMismatch => Code::VersionMismatch,
            Self::UnknownTool(_) | Self::NotGranted | Self::WrongRole => Code::NotPermitted,
            Self::NeedsGate => Code::NeedsGate,
            Self::Malformed(code, _) => *code,
            Self::OutOfSteps => Code::TooLarge,
            Self::OffSchema(..) | Self::NoResource(_) => Code::InvalidArgs,
            Self::LowConfidence(_) => Code::LowConfidence,
            Self::UnknownResource(_) | Self::MissingRecord(_) => Code::ResourceNotFound,
            Self::Boundary(..) => Code::EnvironmentBoundary,
            Self::Broken(_) => Code::RuleFailed,
            Self::Unevaluable(..) => Code::RuleError,
        }
    }
}

impl Flaw {
    pub(crate) fn code(&self) -> Code {
        if let Self::TooLarge(_) = self { Code::TooLarge } else { Code::InvalidArgs }
    }
}

/// Takes one proposal through the layers.
pub(crate) struct Judge<'w, 'a> {
    pub(crate) proposal: &'w Proposal<'a>,
    pub(crate) eval: Eval<'w, 'a>,
    trace: Option<Vec<TraceStep>>,
}

impl<'a> Proposal<'a> {
    #[inline(always)]
    fn permitted(&self) -> Result<(&'a Agent<'a>, &'a Tool<'a>), Refusal<'a>> {
        let agent = self.known_agent()?;
        let tool = self.tool.map_err(Refusal::UnknownTool)?;
        let held = || self.extras.role.one_or_many().iter();
        match agent.roles_for(tool) {
            _ if !agent.may_propose(tool) => Err(Refusal::NotGranted),
            Some(roles) if !held().filter_map(|role| role.as_str()).any(|role| roles.contains(&role)) => {
                Err(Refusal::WrongRole)
            }
            _ => Ok((agent, tool)),
        }
    }

    /// The agent, if it is known and offers the version that the caller was built for.
    #[inline(always)]
    pub(crate) fn known_agent(&self) -> Result<&'a Agent<'a>, Refusal<'a>> {
        let agent = self.agent.map_err(Refusal::UnknownAgent)?;
        match self.extras.version {
            Value::Null => Ok(agent),
            wanted => offers(agent, wanted).map(|()| agent).ok_or(Refusal::VersionMismatch),
        }
    }
}

/// The names of the tools that are granted to a caller and its agent.
pub(crate) fn offered(policy: &Policy, caller: &Caller) -> Vec<String> {
    let arena = bumpalo::Bump::new();
    let Ok(extras) = Extras::of(&arena, caller, None) else { return Vec::new() };
    let is_granted = |name: &&str| Proposal::named(policy, &caller.agent, name, &extras, 0).permitted().is_ok();
    policy.tools.iter().map(|tool| tool.name).filter(is_granted).map(Into::into).collect()
}

/// An agent built for 1.2.0 can work under 1.3.0, and not under 1.1.0 or 2.0.0.
#[inline(never)]
fn offers(agent: &Agent, wanted: Value) -> Option<()> {
    let semver::Version { major, minor, patch, pre, .. } = wanted.as_str()?.parse().ok()?;
    let compatible = semver::Comparator { op: semver::Op::Caret, major, minor: Some(minor), patch: Some(patch), pre };
    compatible.matches(agent.version.as_ref()?).then_some(())
}

impl<'w, 'a> Judge<'w, 'a> {
    #[inline(always)]
    pub(crate) fn new(arena: &'a bumpalo::Bump, proposal: &'w Proposal<'a>, world: Option<&'w dyn World<'a>>) -> Self {
        let slots = proposal.tool.map_or(0, |tool| tool.slots);
        Self { proposal, eval: Eval::new(arena, slots, world), trace: None }
    }

    pub(crate) fn start_trace(&mut self) {
        (self.trace, self.eval.reads) = (Some(Vec::new()), Some(Vec::new()));
    }

    /// Adds a step to the trace, if there is one, with what was read since the step before.
    #[inline(always)]
    pub(crate) fn step(&mut self, layer: Layer, outcome: Verdict, describe: impl Fn() -> (String, Option<String>)) {
        if self.trace.is_some() {
            self.add_step(layer, outcome, &describe);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_step(&mut self, layer: Layer, outcome: Verdict, describe: &dyn Fn() -> (String, Option<String>)) {
        let (check, path) = describe();
        let reads =
            self.take_reads().into_iter().map(|(text, value)| (text.into(), Brief(Plain(value)).to_string())).collect();
        self.trace.get_or_insert_default().push(TraceStep { layer, check, path, outcome, reads, budget: None });
    }

    /// The step that was added last, if there is a trace.
    pub(crate) fn last_step(&mut self) -> Option<&mut TraceStep> {
        self.trace.as_mut()?.last_mut()
    }

    /// Any value may be made from a secret, so a tool that has secrets shows none.
    fn take_reads(&mut self) -> Vec<(&'a str, Value<'a>)> {
        let reads = self.eval.reads.as_mut().map(std::mem::take).unwrap_or_default();
        if self.has_secrets() { Vec::new() } else { reads }
    }

    fn has_secrets(&self) -> bool {
        self.proposal.tool.is_ok_and(|tool| !tool.secret.is_empty())
    }

    #[inline(always)]
    pub(crate) fn traced<T, E>(&mut self, layer: Layer, check: &str, outcome: Result<T, E>) -> Result<T, E> {
        self.step(layer, if outcome.is_ok() { Verdict::Accept } else { Verdict::Reject }, || (check.into(), None));
        outcome
    }

    /// The first layer: the agent is known, and the tool is granted to it and to the caller.
    #[inline(always)]
    pub(crate) fn identify(&mut self) -> Result<(&'a Agent<'a>, &'a Tool<'a>), Refusal<'a>> {
        let identified = self.proposal.permitted();
        self.traced(Layer::Identity, "the tool is granted to the agent and the caller", identified)
    }

    /// The arguments as the tool will get them, and whether defaults were filled in.
    #[inline(always)]
    pub(crate) fn conform(
        &mut self,
        tool: &'a Tool<'a>,
        args: &'a Value<'a>,
    ) -> Result<(&'a Value<'a>, bool), Refusal<'a>> {
        let conformed = match &tool.schema {
            Some(schema) => conform(self.eval.arena, schema, args, &mut self.eval.budget),
            None => Ok((args, false)),
        };
        self.traced(Layer::Schema, "the arguments fit the schema", conformed)
    }

    #[inline(always)]
    fn bind_variables(&mut self, agent: &'a Agent<'a>, tool: &Tool, args: &'a Value<'a>) {
        self.eval.assign(Variable::Args as usize, args);
        self.eval.assign(Variable::Contract as usize, &agent.contract);
        if tool.reads_caller_or_time {
            self.bind_caller_and_time(agent);
        }
    }

    #[inline(never)]
    fn bind_caller_and_time(&mut self, agent: &'a Agent<'a>) {
        let (Proposal { extras, now, .. }, arena) = (*self.proposal, self.eval.arena);
        // Always a map, so that `has(user.x)` can be asked of nobody, and `user.id` of a bare id.
        let user = match extras.user {
            Value::Null | Value::String("") => arena.alloc(Value::Map(Map::default())),
            id @ (Value::String(_) | Value::Number(_)) => {
                arena.alloc(Value::Map(Map::new(arena, arena.alloc([("id", id)])).unwrap_or_default()))
            }
            _ => &extras.user,
        };
        self.eval.assign(Variable::Agent as usize, arena.alloc(Value::String(agent.id)));
        self.eval.assign(Variable::Role as usize, &extras.role);
        self.eval.assign(Variable::Now as usize, arena.alloc(time::from_millis(now)));
        self.eval.assign(Variable::Tenant as usize, &extras.tenant);
        self.eval.assign(Variable::User as usize, user);
    }
}

/// Checks `args` before its defaults are filled in, so that none stands in for a required argument,
/// and after, so that what runs has been checked.
#[inline(always)]
pub(crate) fn conform<'a>(
    arena: &'a bumpalo::Bump,
    schema: &'a Schema<'a>,
    args: &'a Value<'a>,
    budget: &mut Budget,
) -> Result<(&'a Value<'a>, bool), Refusal<'a>> {
    let refuse =
        |args, budget: &Budget| if budget.is_spent() { Refusal::OutOfSteps } else { Refusal::OffSchema(schema, args) };
    if !schema.admits(args, budget) {
        return Err(refuse(args, budget));
    }
    if !schema.has_defaults {
        return Ok((args, false));
    }
    match schema.with_defaults(arena, args, budget).map(|filled| &*arena.alloc(filled)) {
        None if budget.is_spent() => Err(Refusal::OutOfSteps),
        None => Ok((args, false)),
        Some(filled) => schema.admits(filled, budget).then_some((filled, true)).ok_or_else(|| refuse(filled, budget)),
    }
}

/// Holds arguments that came in `input_bytes` to be an object within the limit on size.
#[inline(always)]
fn vet_arguments(args: &Value, input_bytes: usize) -> Result<(), Flaw> {
    // Measuring is slow, and no input grows more than sixfold as JSON.
    match args {
        _ if input_bytes > bounds::PROPOSAL_BYTES / 8 && json::exceeds(*args, bounds::PROPOSAL_BYTES) => {
            Err(too_large())
        }
        Value::Map(_) => Ok(()),
        other => Err(Flaw::Invalid(format!("they must be an object, and are {}", other.kind()))),
    }
}

pub(crate) fn parse_arguments<'a>(arena: &'a bumpalo::Bump, text: &str) -> Result<Value<'a>, Flaw> {
    if text.len() > crate::protocol::wire::REQUEST_BYTES {
        return Err(too_large());
    }
    json::data(arena, text).and_then(|args| vet_arguments(&args, text.len()).map(|()| args))
}

#[cold]
fn too_large() -> Flaw {
    Flaw::TooLarge(format!("they are larger than {} MiB", bounds::PROPOSAL_BYTES >> 20))
}
