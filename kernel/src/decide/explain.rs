//! Puts a decision into words. `reason` may quote facts; `feedback` quotes only the call and the contract.

use std::fmt::Write;

use super::{Judge, Passed, Refusal};
use crate::expr::{Cause, Fault};
use crate::policy::{Effect, Rule, RuleKind};
use crate::protocol::{Code, Decision, GATE_FAILED};
use crate::value::Value;
use crate::value::text::{Brief, Plain, Quoted};

const FORBIDDEN: &str = "The policy does not allow this call";
const NOT_PERMITTED: &str = "You are not permitted to use this tool.";
const NOT_FOUND: &str = "Something that the call names does not exist. Check the ids.";
const AWAITS_APPROVAL: &str = "The call needs a person's approval, which is pending. Do not send it again.";

impl<'a> Judge<'_, 'a> {
    pub(crate) fn decision(&mut self, code: Code, reason: String, feedback: String) -> Decision {
        Decision { trace: self.trace.take(), ..Decision::new(code, reason, feedback) }
    }

    pub(crate) fn refused(&mut self, refusal: Refusal<'a>) -> Decision {
        let code = refusal.code();
        let (reason, feedback) = self.words(refusal);
        self.decision(code, reason, feedback)
    }

    /// ACCEPT, or ESCALATE if any rule asks for a person.
    pub(crate) fn passed(&mut self, passed: &Passed<'a>) -> Decision {
        if let Some(first) = passed.escalations.first() {
            let feedback =
                first.feedback.as_ref().map_or_else(|| AWAITS_APPROVAL.into(), |text| text.render(&mut self.eval));
            let reason = self.reasons(passed.escalations).join("; ");
            return self.decision(Code::ApprovalRequired, reason, feedback);
        }
        let mut reason = String::with_capacity(96);
        _ = match passed.resource {
            Some((id, environment)) => {
                write!(reason, "{} is {}, within allowed {}", self.shown(id), Plain(*environment), self.environments())
            }
            None => write!(
                reason,
                "`{}` is granted to `{}`, and no rule forbids the call",
                self.tool_name(),
                self.agent_id()
            ),
        };
        self.decision(Code::Ok, reason, String::new())
    }

    pub(crate) fn reasons(&mut self, rules: &[&'a Rule<'a>]) -> Vec<String> {
        rules.iter().map(|rule| self.rule_reason(rule)).collect()
    }

    fn agent_id(&self) -> &'a str {
        self.proposal.agent.map_or_else(|name| name, |agent| agent.id)
    }

    fn tool_name(&self) -> &'a str {
        self.proposal.tool.map_or_else(|name| name, |tool| tool.name)
    }

    fn environments(&self) -> Plain<'a> {
        Plain(Value::List(self.proposal.agent.ok().and_then(|agent| agent.environments).unwrap_or_default()))
    }

    fn shown(&self, id: &'a str) -> Brief<&'a str> {
        let is_secret =
            |tool: &crate::policy::Tool| tool.resource.as_ref().is_some_and(|own| tool.secret.contains(&own.argument));
        Brief(if self.proposal.tool.is_ok_and(is_secret) { "the resource" } else { id })
    }

    /// A fault quotes values, which may be made from a secret.
    fn cause(&self, fault: Fault) -> String {
        match fault {
            Cause::NoRecord { collection, .. } if self.has_secrets() => format!("`{collection}` has no such record"),
            Cause::NoMember { .. } | Cause::Unfit(..) if self.has_secrets() => {
                "a value is missing or of the wrong form".into()
            }
            _ => fault.to_string(),
        }
    }

    fn words(&mut self, refusal: Refusal<'a>) -> (String, String) {
        let (agent, tool) = (self.agent_id(), self.tool_name());
        let invalid = |why: String| (format!("invalid arguments: {why}"), format!("The arguments are invalid: {why}."));
        let (reason, feedback) = match refusal {
            Refusal::Malformed(_, why) => return invalid(why.into()),
            Refusal::OffSchema(schema, args) => return invalid(schema.violation(*args).to_string()),
            Refusal::NoResource(argument) => return invalid(format!("args.{argument} must be the id of the resource")),
            Refusal::Broken(rule) => {
                let feedback = self.rule_feedback(rule);
                return (self.rule_reason(rule), feedback);
            }
            Refusal::Boundary(collection, id, environment) => return self.outside(collection.name, id, *environment),
            Refusal::UnknownAgent(id) => (format!("the policy has no agent {}", Quoted(id)), NOT_PERMITTED),
            Refusal::VersionMismatch => {
                let offered = self.proposal.agent.ok().and_then(|agent| agent.version.as_ref());
                let offered = offered.map_or("no version".into(), |version| format!("version {version}"));
                let wanted = Quoted(Plain(self.proposal.extras.version));
                (format!("`{agent}` was built for {wanted}, and its contract has {offered}"), NOT_PERMITTED)
            }
            Refusal::UnknownTool(name) => (format!("the policy has no tool {}", Quoted(name)), NOT_PERMITTED),
            Refusal::NotGranted => (self.not_granted(), NOT_PERMITTED),
            Refusal::WrongRole => {
                let roles = self
                    .proposal
                    .agent
                    .ok()
                    .zip(self.proposal.tool.ok())
                    .and_then(|(agent, tool)| agent.roles_for(tool))
                    .map(|roles| roles.join(", "));
                let held = match self.proposal.extras.role {
                    Value::Null => "no role".into(),
                    role => Brief(Plain(role)).to_string(),
                };
                (
                    format!("`{tool}` is for the roles [{}], and the caller has {held}", roles.unwrap_or_default()),
                    NOT_PERMITTED,
                )
            }
            Refusal::NeedsGate => (
                format!("`{tool}` has limits, history rules or fetched facts, so only a gate can decide it"),
                GATE_FAILED,
            ),
            Refusal::LowConfidence(least) => {
                let given = Brief(Plain(self.proposal.extras.confidence));
                (
                    format!("the confidence is {given}, and must be from {least} to 1"),
                    "The proposal's confidence is missing or too low.",
                )
            }
            Refusal::UnknownResource(id) => {
                (format!("Resource {} is not in the Context Store", self.shown(id)), NOT_FOUND)
            }
            Refusal::MissingRecord(fault) => (self.cause(fault), NOT_FOUND),
            Refusal::Unevaluable(formula, fault) => {
                let reason = format!("{} cannot be evaluated: {}", Quoted(formula.source.trim()), self.cause(fault));
                (reason, "The policy could not be applied to this call. Check that the arguments are complete.")
            }
            Refusal::OutOfSteps => {
                (Cause::OutOfSteps.to_string(), "The call is too large to check. Send a smaller one.")
            }
        };
        (reason, feedback.into())
    }

    fn not_granted(&self) -> String {
        let (Ok(agent), Ok(tool)) = (self.proposal.agent, self.proposal.tool) else { return String::new() };
        match (agent.reading_role, &agent.actions) {
            (Some(role), _) if tool.effect != Effect::Read => {
                format!("`{}` has the role {role}, which may only read", agent.id)
            }
            (_, Some(_)) => ["`", tool.name, "` is not among the allowed_policy_types of `", agent.id, "`"].concat(),
            (_, None) => {
                format!("nothing grants `{}`: it has no roles, and `{}` no allowed_policy_types", tool.name, agent.id)
            }
        }
    }

    fn outside(&self, collection: &str, id: &'a str, environment: Value) -> (String, String) {
        let (id, allowed) = (self.shown(id), self.environments().to_string());
        let mut reason = singular_title(collection);
        _ = match environment {
            Value::Null => write!(reason, " {id} has no environment; agent allowed_environments={allowed}"),
            _ => write!(reason, " {id} is {}; agent allowed_environments={allowed}", Brief(Plain(environment))),
        };
        (reason, ["That resource is outside the environments that you may act on: ", &allowed, "."].concat())
    }

    /// The rule's own words, or else what would pass. A bound may be made from a secret, which is not to be stored.
    fn rule_feedback(&mut self, rule: &'a Rule<'a>) -> String {
        if let Some(feedback) = &rule.feedback {
            return feedback.render(&mut self.eval);
        }
        let remedy =
            self.eval.remedy(&rule.formula.expr, rule.kind == RuleKind::Require).filter(|_| !self.has_secrets());
        [FORBIDDEN, &remedy.map(|remedy| format!(": {remedy}")).unwrap_or_default(), "."].concat()
    }

    /// The rule's own words, or else its text with the values that it read.
    fn rule_reason(&mut self, rule: &'a Rule<'a>) -> String {
        if let Some(reason) = &rule.reason {
            return reason.render(&mut self.eval);
        }
        let (test, mut reason) = (Quoted(rule.formula.source.trim()), String::with_capacity(160));
        _ = match rule.kind {
            RuleKind::Require => write!(reason, "{test} does not hold"),
            RuleKind::RejectIf | RuleKind::EscalateIf => write!(reason, "{test} holds"),
            RuleKind::UnattendedIf if rule.formula.source == "false" => {
                write!(reason, "`{}` is destructive", self.tool_name())
            }
            RuleKind::UnattendedIf => write!(reason, "`{}` is destructive, and {test} does not hold", self.tool_name()),
        };
        self.eval.reads = Some(Vec::with_capacity(4));
        _ = self.eval.holds(&rule.formula.expr);
        for (position, (text, value)) in self.take_reads().into_iter().take(6).enumerate() {
            _ = write!(reason, "{}{} is {}", if position == 0 { ": " } else { ", " }, Brief(text), Brief(Plain(value)));
        }
        reason
    }
}

/// `instances` gives `Instance`.
fn singular_title(collection: &str) -> String {
    let mut title = String::with_capacity(128);
    match (collection.strip_suffix("ies"), collection.strip_suffix('s')) {
        (Some(stem), _) => title.extend([stem, "y"]),
        (_, Some(stem)) if !stem.ends_with('s') => title.push_str(stem),
        _ => title.push_str(collection),
    }
    title.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    title
}
