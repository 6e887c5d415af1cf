//! A policy, compiled once.

mod agents;
mod comparisons;
mod compile;
mod context;
mod limits;
mod notices;
mod order;
mod reads;
mod screens;
mod sources;
mod tools;

pub(crate) use agents::CONTRACT_KEYS;
pub(crate) use compile::{Compiled, read};
pub(crate) use context::in_file as facts_in_file;
pub(crate) use notices::notices;
pub(crate) use reads::{Projection, lacking_arguments};
pub(crate) use sources::field_name;

use crate::expr::{Collection, Expr, Template, Test, Use};
use crate::protocol::{Failure, FailureCode, Millis, ScreenAction, Stage};
use crate::schema::Schema;
use crate::value::document::Place;
use crate::value::pattern::Pattern;
use crate::value::text::{Quoted, suggest};
use crate::value::wire::Name;
use crate::value::{Map, Value};

#[derive(Debug)]
pub(crate) struct Policy<'a> {
    pub(crate) digest: String,
    /// All that decides, as one document which compiles to the same policy.
    pub(crate) document: Value<'a>,
    pub(crate) agents: Vec<Agent<'a>>,
    pub(crate) tools: Vec<Tool<'a>>,
    /// Stands for a call of an agent's model, and has the limits on `model`.
    pub(crate) model: Tool<'a>,
    /// In the order of their priorities.
    pub(crate) screens: Vec<Screen<'a>>,
    pub(crate) collections: &'a [Collection<'a>],
    pub(crate) has_secrets: bool,
    /// Whether any tool has `sources`, and whether anything reads the user's words.
    pub(crate) has_sources: bool,
    pub(crate) reads_input: bool,
    /// The agents' ids, then the tools' names, then other strings that checks often hold. The list ends before
    /// any key that arguments must not have, so that a name needs no check for that.
    pub(crate) names: Vec<&'a str>,
    agent_positions: Map<'a>,
    tool_positions: Map<'a>,
}

#[derive(Debug)]
pub(crate) struct Agent<'a> {
    pub(crate) id: &'a str,
    /// As the policy states it.
    pub(crate) stated: Value<'a>,
    pub(crate) mission: Option<&'a str>,
    pub(crate) contract: Value<'a>,
    /// Its role, if that is not EXECUTOR.
    pub(crate) reading_role: Option<&'a str>,
    /// `allowed_policy_types`, in the order written.
    pub(crate) actions: Option<Vec<&'a str>>,
    /// For each tool, whether the agent may propose it to some caller.
    granted: Vec<bool>,
    /// The roles that the contract puts in place of a tool's own, in the order of the tools' positions.
    tool_roles: Vec<(usize, Vec<&'a str>)>,
    pub(crate) environments: Option<&'a [Value<'a>]>,
    pub(crate) version: Option<semver::Version>,
    pub(crate) min_confidence: Option<f64>,
    /// Zero means no bound.
    pub(crate) max_rejected_turns: usize,
}

/// From least to most guarded.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) enum Effect {
    Read,
    #[default]
    Write,
    Destructive,
}

#[derive(Debug, Default)]
pub(crate) struct Tool<'a> {
    pub(crate) name: &'a str,
    position: usize,
    place: Place<'a>,
    pub(crate) effect: Effect,
    /// `None` is "not declared"; an empty list is nobody.
    pub(crate) roles: Option<Vec<&'a str>>,
    pub(crate) schema: Option<Schema<'a>>,
    /// What `allowed_environments` applies to.
    pub(crate) resource: Option<Resource<'a>>,
    /// In an order in which each reads only those before it.
    pub(crate) bindings: Vec<Binding<'a>>,
    /// The `unattended_if` of a destructive tool is the last.
    pub(crate) rules: Vec<Rule<'a>>,
    pub(crate) sources: Vec<Sourced<'a>>,
    pub(crate) vouches: Vec<Vouched<'a>>,
    /// Whether outsiders can write its result.
    pub(crate) is_untrusted: bool,
    pub(crate) limits: Vec<Limit<'a>>,
    pub(crate) approval: ApprovalTerms<'a>,
    pub(crate) key: Option<Formula<'a>>,
    pub(crate) idempotent: bool,
    pub(crate) ttl: Option<Millis>,
    pub(crate) breaker: Option<Breaker>,
    pub(crate) compensation: Option<Compensation<'a>>,
    pub(crate) secret: Vec<&'a str>,
    /// What rules read of this tool's past calls.
    pub(crate) history: Option<Projection>,
    /// The slots that its expressions need.
    pub(crate) slots: usize,
    pub(crate) reads: Vec<Reading<'a>>,
    tests: Vec<Stated<'a>>,
    pub(crate) reads_caller_or_time: bool,
    /// Whether it has limits, history rules or fetched facts.
    pub(crate) needs_gate: bool,
    pub(crate) needs_flow_id: bool,
}

/// An expression, and where the policy states it.
#[derive(Debug, Default)]
pub(crate) struct Formula<'a> {
    pub(crate) expr: Expr<'a>,
    pub(crate) source: &'a str,
    pub(crate) place: Place<'a>,
}

/// Something that a tool's policy reads, and the text that reads it.
#[derive(Debug)]
pub(crate) struct Reading<'a> {
    pub(crate) read: Use<'a>,
    pub(crate) source: &'a str,
    place: Place<'a>,
    purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Purpose {
    Decision,
    /// A reason or feedback, or a `let` that nothing else reads.
    Words,
    /// The `let` in this slot, until it is known what reads that.
    Binding(usize),
}

/// A test in a tool's policy, and the text that holds it.
#[derive(Debug)]
struct Stated<'a> {
    test: Test<'a>,
    source: &'a str,
    place: Place<'a>,
}

#[derive(Debug)]
pub(crate) struct Resource<'a> {
    pub(crate) argument: &'a str,
    /// `environment`, at the address that the records' keys have.
    pub(crate) environment_key: &'a str,
    pub(crate) collections: &'a [&'a Collection<'a>],
}

#[derive(Debug)]
pub(crate) struct Binding<'a> {
    pub(crate) name: &'a str,
    pub(crate) slot: usize,
    pub(crate) formula: Formula<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RuleKind {
    Require,
    RejectIf,
    EscalateIf,
    UnattendedIf,
}

#[derive(Debug)]
pub(crate) struct Rule<'a> {
    pub(crate) kind: RuleKind,
    pub(crate) formula: Formula<'a>,
    pub(crate) reason: Option<Template<'a>>,
    pub(crate) feedback: Option<Template<'a>>,
}

/// Where each value of one argument must come from.
#[derive(Debug)]
pub(crate) struct Sourced<'a> {
    pub(crate) argument: &'a str,
    /// Whether it is about the links in the argument's text, and not the text.
    pub(crate) links: bool,
    pub(crate) vouchers: Vec<Voucher<'a>>,
    /// The list that names them.
    pub(crate) stated: Value<'a>,
    pub(crate) place: Place<'a>,
}

#[derive(Debug)]
pub(crate) enum Voucher<'a> {
    Input,
    Collection(&'a Collection<'a>),
    /// A field of a tool's results, by its [`field_name`].
    Field(String),
}

/// The values in a tool's result that are trusted under one name.
#[derive(Debug)]
pub(crate) struct Vouched<'a> {
    pub(crate) name: &'a str,
    pub(crate) formula: Formula<'a>,
    pub(crate) result_slot: usize,
}

/// A limit as one tool meets it: its expressions may read that tool's `let` names.
#[derive(Debug)]
pub(crate) struct Limit<'a> {
    pub(crate) name: &'a str,
    pub(crate) place: Place<'a>,
    /// Names what it counts, so that replay knows whether a recorded total is of the same thing.
    pub(crate) measure: String,
    /// `None` counts calls.
    pub(crate) sum: Option<Formula<'a>>,
    pub(crate) max: Formula<'a>,
    pub(crate) per: Vec<Per<'a>>,
    pub(crate) window: Option<Millis>,
    pub(crate) feedback: Option<Template<'a>>,
}

#[derive(Debug)]
pub(crate) enum Per<'a> {
    Flow,
    User,
    Value(Formula<'a>),
}

#[derive(Debug)]
pub(crate) struct ApprovalTerms<'a> {
    pub(crate) roles: Option<Vec<&'a str>>,
    pub(crate) expires: Millis,
    pub(crate) second_person: bool,
}

impl Default for ApprovalTerms<'_> {
    fn default() -> Self {
        Self { roles: None, expires: 24 * 3_600_000, second_person: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Breaker {
    pub(crate) failures: usize,
    pub(crate) cooldown: Millis,
}

#[derive(Debug)]
pub(crate) struct Compensation<'a> {
    pub(crate) tool: &'a str,
    /// `None` passes the same arguments.
    pub(crate) args: Option<Vec<(&'a str, Formula<'a>)>>,
    pub(crate) result_slot: usize,
}

#[derive(Debug)]
pub(crate) struct Screen<'a> {
    pub(crate) id: String,
    pub(crate) name: &'a str,
    pub(crate) stage: Stage,
    pub(crate) action: ScreenAction,
    pub(crate) test: ScreenTest<'a>,
    pub(crate) enabled: bool,
    pub(crate) threshold: f64,
    pub(crate) priority: f64,
    pub(crate) stated: Value<'a>,
}

#[derive(Debug)]
pub(crate) enum ScreenTest<'a> {
    Pattern(Pattern),
    /// For a model to judge.
    Prompt(&'a str),
}

impl Screen<'_> {
    /// Names what it looks for, so that replay knows whether a recorded finding is of the same thing.
    pub(crate) fn test_digest(&self) -> String {
        crate::digest::short(&match &self.test {
            ScreenTest::Pattern(pattern) => ["pattern", pattern.source()],
            ScreenTest::Prompt(prompt) if self.action == ScreenAction::Redact => ["passages", prompt],
            ScreenTest::Prompt(prompt) => ["prompt", prompt],
        })
    }
}

impl Tool<'_> {
    /// Whether a call of it can wait for a person.
    pub(crate) fn may_ask(&self) -> bool {
        !self.sources.is_empty()
            || self.rules.iter().any(|rule| matches!(rule.kind, RuleKind::EscalateIf | RuleKind::UnattendedIf))
    }
}

impl Reading<'_> {
    pub(crate) fn decides(&self) -> bool {
        self.purpose == Purpose::Decision
    }
}

impl<'a> Policy<'a> {
    pub(crate) fn screens_on(&self, stage: Stage) -> impl Iterator<Item = &Screen<'a>> {
        self.screens.iter().filter(move |screen| screen.enabled && screen.stage == stage)
    }

    pub(crate) fn agent(&self, id: &str) -> Option<&Agent<'a>> {
        self.agents.get(self.agent_positions.get(id)?.as_number()? as usize)
    }

    /// For set-up, where an unknown agent is the application's mistake.
    pub(crate) fn named_agent(&self, id: &str) -> Result<&Agent<'a>, Failure> {
        self.agent(id).ok_or_else(|| {
            let help = suggest(id, self.agents.iter().map(|agent| agent.id)).map(|help| format!("; {help}"));
            Failure::new(
                FailureCode::NotFound,
                format!("the policy has no agent {}{}", Quoted(id), help.unwrap_or_default()),
            )
        })
    }

    /// The tools that an agent may propose for some caller.
    pub(crate) fn tools_of<'p>(&'p self, agent: &'p Agent) -> impl Iterator<Item = &'p Tool<'a>> {
        self.tools.iter().filter(|tool| agent.may_propose(tool))
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Tool<'a>> {
        self.tools.get(self.tool_positions.get(name)?.as_number()? as usize)
    }

    /// The agent, or the name that no agent has.
    #[inline(always)]
    pub(crate) fn find_agent(&self, name: Name<'a>) -> Result<&Agent<'a>, &'a str> {
        self.find(name, &self.agents, 0, Self::agent)
    }

    #[inline(always)]
    pub(crate) fn find_tool(&self, name: Name<'a>) -> Result<&Tool<'a>, &'a str> {
        self.find(name, &self.tools, self.agents.len(), Self::tool)
    }

    #[inline(always)]
    fn find<'p, T>(
        &'p self,
        name: Name<'a>,
        all: &'p [T],
        first_name: usize,
        by_text: impl Fn(&'p Self, &str) -> Option<&'p T>,
    ) -> Result<&'p T, &'a str> {
        let text = match name {
            Name::Known(position) if let Some(found) = all.get(position.wrapping_sub(first_name)) => return Ok(found),
            Name::Known(position) => self.names.get(position).copied().unwrap_or_default(),
            Name::Text(text) => text,
        };
        by_text(self, text).ok_or(text)
    }

    /// The arguments to keep secret in a call of `tool`. A misspelt tool gets those of every tool.
    pub(crate) fn secret_arguments(&self, tool: &str) -> Vec<&'a str> {
        let all = || self.tools.iter().flat_map(|tool| tool.secret.iter().copied()).collect();
        self.tool(tool).map_or_else(all, |tool| tool.secret.clone())
    }
}

impl<'a> Agent<'a> {
    /// The roles of which a caller needs one. `None` is "not declared".
    #[inline(always)]
    pub(crate) fn roles_for<'r>(&'r self, tool: &'r Tool<'a>) -> Option<&'r [&'a str]> {
        let own = self.tool_roles.binary_search_by_key(&tool.position, |(position, _)| *position).ok();
        own.and_then(|at| self.tool_roles.get(at)).map(|(_, roles)| roles.as_slice()).or(tool.roles.as_deref())
    }

    #[inline(always)]
    pub(crate) fn may_propose(&self, tool: &Tool) -> bool {
        self.granted.get(tool.position) == Some(&true)
    }
}
