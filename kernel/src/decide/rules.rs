//! The layers of facts and rules.

use super::{Judge, Refusal};
use crate::expr::{Cause, Fault};
use crate::policy::{Agent, Formula, Resource, Rule, RuleKind, Tool};
use crate::protocol::{Code, Layer, Verdict};
use crate::value::Value;

/// A proposal that no rule rejects.
#[derive(Clone, Copy, Default)]
pub(crate) struct Passed<'a> {
    /// The resource's id and environment, if `allowed_environments` applied.
    pub(super) resource: Option<(&'a str, &'a Value<'a>)>,
    /// The rules that ask for a person.
    pub(crate) escalations: &'a [&'a Rule<'a>],
}

impl Passed<'_> {
    #[inline(always)]
    pub(crate) fn code(&self) -> Code {
        if self.escalations.is_empty() { Code::Ok } else { Code::ApprovalRequired }
    }
}

impl Formula<'_> {
    pub(crate) fn described(&self) -> (String, Option<String>) {
        (self.source.trim().into(), Some(self.place.to_string()))
    }
}

impl<'a> Judge<'_, 'a> {
    #[inline(always)]
    pub(crate) fn apply_rules(
        &mut self,
        agent: &'a Agent<'a>,
        tool: &'a Tool<'a>,
        args: &'a Value<'a>,
    ) -> Result<Passed<'a>, Refusal<'a>> {
        if let Some(least) = &agent.min_confidence {
            let enough =
                self.proposal.extras.confidence.as_number().is_some_and(|given| (*least..=1.0).contains(&given));
            self.traced(
                Layer::Schema,
                "the confidence is high enough",
                enough.then_some(()).ok_or(Refusal::LowConfidence(least)),
            )?;
        }
        self.bind_variables(agent, tool, args);
        let mut passed = Passed::default();
        if let (Some(allowed), Some(resource)) = (agent.environments, &tool.resource) {
            passed.resource = Some(self.check_environment(allowed, resource, args)?);
        }
        self.bind_names(tool)?;
        for rule in &tool.rules {
            let holds = self.eval.holds(&rule.formula.expr);
            let outcome = match (rule.kind, holds) {
                (RuleKind::Require | RuleKind::UnattendedIf, Ok(true)) => Verdict::Accept,
                (RuleKind::RejectIf | RuleKind::EscalateIf, Ok(false)) => Verdict::Accept,
                (RuleKind::EscalateIf | RuleKind::UnattendedIf, Ok(_)) => Verdict::Escalate,
                (RuleKind::Require | RuleKind::RejectIf, Ok(_)) | (_, Err(_)) => Verdict::Reject,
            };
            self.step(Layer::Rules, outcome, || rule.formula.described());
            match (outcome, holds) {
                (Verdict::Accept, _) => {}
                (Verdict::Escalate, _) => {
                    passed.escalations = self.eval.arena.alloc_slice_copy(&[passed.escalations, &[rule]].concat())
                }
                (Verdict::Reject, Ok(_)) => return Err(Refusal::Broken(rule)),
                (Verdict::Reject, Err(fault)) => return Err(unevaluable(&rule.formula, fault)),
            }
        }
        // `||` can absorb the fault, but the bound holds all the same.
        if self.eval.budget.is_spent() { Err(Refusal::OutOfSteps) } else { Ok(passed) }
    }

    pub(crate) fn value_of(&mut self, formula: &'a Formula<'a>) -> Result<Value<'a>, Refusal<'a>> {
        self.eval.evaluate(&formula.expr).copied().map_err(|fault| unevaluable(formula, fault))
    }

    /// Some record with the id must have an environment, and every one that has must be allowed.
    #[inline(always)]
    fn check_environment(
        &mut self,
        allowed: &'a [Value<'a>],
        resource: &'a Resource<'a>,
        args: &'a Value<'a>,
    ) -> Result<(&'a str, &'a Value<'a>), Refusal<'a>> {
        let Ok(id) = self.eval.key(args.member(resource.argument).unwrap_or(&Value::Null)) else {
            return self.traced(Layer::Facts, "the resource exists", Err(Refusal::NoResource(resource.argument)));
        };
        let (mut found, mut unanswered) = (None, false);
        for collection in resource.collections {
            let record = self.eval.record(collection, id);
            unanswered |= record.is_err();
            let Ok(Some(record)) = record else { continue };
            match record.member(resource.environment_key) {
                // Such as the instance's costs, kept under the same id.
                None => found = found.or(Some((*collection, &Value::Null, false))),
                Some(environment) => {
                    let within = environment.is_among(allowed, &mut self.eval.budget).unwrap_or(false);
                    found = Some((*collection, environment, within));
                    if !within {
                        break;
                    }
                }
            }
        }
        // In a gate, the lookup that failed or is still to be made overrules this.
        if unanswered {
            return Err(Refusal::NeedsGate);
        }
        let (collection, environment, within) =
            self.traced(Layer::Facts, "the resource exists", found.ok_or(Refusal::UnknownResource(id)))?;
        if self.trace.is_some() {
            self.eval.note("environment", *environment);
            self.eval.note("contract.allowed_environments", Value::List(allowed));
        }
        let outcome = within.then_some((id, environment)).ok_or(Refusal::Boundary(collection, id, environment));
        self.traced(Layer::Rules, "the resource is in an allowed environment", outcome)
    }

    /// Goes on after a failure, so that all the live facts that the names need are asked for at once.
    #[inline(always)]
    fn bind_names(&mut self, tool: &'a Tool<'a>) -> Result<(), Refusal<'a>> {
        let mut outcome = Ok(());
        for binding in &tool.bindings {
            let value = self.eval.evaluate(&binding.formula.expr);
            self.eval.assign(binding.slot, value.unwrap_or(&Value::Null));
            if outcome.is_ok() {
                let describe = || {
                    (format!("{} = {}", binding.name, binding.formula.source), Some(binding.formula.place.to_string()))
                };
                self.step(Layer::Facts, if value.is_ok() { Verdict::Accept } else { Verdict::Reject }, describe);
                outcome = value.map(|_| ()).map_err(|fault| (binding, fault));
            }
        }
        outcome.map_err(|(binding, fault)| match fault {
            Cause::NoRecord { .. } => Refusal::MissingRecord(fault),
            _ => unevaluable(&binding.formula, fault),
        })
    }
}

fn unevaluable<'a>(formula: &'a Formula<'a>, fault: Fault<'a>) -> Refusal<'a> {
    if let Cause::OutOfSteps = fault { Refusal::OutOfSteps } else { Refusal::Unevaluable(formula, fault) }
}
