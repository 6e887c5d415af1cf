//! The stateless check: a verdict with no journal, no history and no approval behind it.

use bumpalo::Bump;

use super::{Extras, Judge, Passed, Proposal, Refusal, parse_arguments, vet_arguments};
use crate::expr::Cause;
use crate::policy::{Formula, Policy};
use crate::protocol::{Code, Decision, Millis, Trace};
use crate::value::wire::{Name, Reader};
use crate::value::{Flaw, Value};

impl<'a> Judge<'_, 'a> {
    #[inline(always)]
    fn check(&mut self, args: impl FnOnce() -> Result<&'a Value<'a>, Flaw>) -> Result<Passed<'a>, Refusal<'a>> {
        let (agent, tool) = self.identify()?;
        if tool.needs_gate {
            return Err(Refusal::NeedsGate);
        }
        let args = args().map_err(|flaw| Refusal::Malformed(flaw.code(), self.eval.arena.alloc_str(flaw.message())))?;
        let (args, _) = self.conform(tool, args)?;
        let passed = self.apply_rules(agent, tool, args)?;
        if let Some(key) = &tool.key {
            self.require_key(key)?;
        }
        Ok(passed)
    }

    /// A gate refuses a call that has no business key.
    #[inline(never)]
    fn require_key(&mut self, key: &'a Formula<'a>) -> Result<(), Refusal<'a>> {
        match self.value_of(key)? {
            Value::Null | Value::String("") => {
                Err(Refusal::Unevaluable(key, &Cause::Other("the business key is empty")))
            }
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn explained(&mut self, outcome: Result<Passed<'a>, Refusal<'a>>) -> Decision {
        match outcome {
            Ok(passed) => self.passed(&passed),
            Err(refusal) => self.refused(refusal),
        }
    }
}

/// Decides a request in the encoding of `protocol::wire`. The words are made only if there is a place
/// for them, since they cost more than the verdict.
#[inline(always)]
pub(crate) fn check_encoded<'a>(
    arena: &'a Bump,
    policy: &'a Policy<'a>,
    request: &'a [u8],
    now: Millis,
    words: Option<&mut Option<Decision>>,
) -> Code {
    let mut reader = Reader::new(arena, &policy.names, request);
    let agent = policy.find_agent(reader.name().unwrap_or(Name::Text("")));
    let tool = policy.find_tool(reader.name().unwrap_or(Name::Text("")));
    let extras = reader.value();
    let proposal = match extras {
        Some(map @ Value::Map(_)) => Proposal { agent, tool, extras: arena.alloc(read_extras(map)), now },
        _ => Proposal { agent, tool, extras: &Extras::NONE, now },
    };
    let mut judge = Judge::new(arena, &proposal, None);
    let outcome = judge.check(|| match reader.value() {
        Some(args) if extras.is_some() && reader.is_done() => vet_arguments(args, request.len()).map(|()| args),
        _ => Err(reader.flaw()),
    });
    let code = match &outcome {
        Ok(passed) => passed.code(),
        Err(refusal) => refusal.code(),
    };
    if let Some(words) = words {
        *words = Some(judge.explained(outcome));
    }
    code
}

#[inline(never)]
fn read_extras<'a>(map: &Value<'a>) -> Extras<'a> {
    let [role, user, tenant, version, confidence] =
        ["role", "user", "tenant", "version", "confidence"].map(|key| map.get(key).unwrap_or_default());
    Extras { role, user, tenant, version, confidence }.normal()
}

pub(crate) fn check_traced<'a>(arena: &'a Bump, policy: &'a Policy<'a>, call: &'a Trace) -> Decision {
    let extras = Extras::of(arena, &call.caller, call.confidence);
    let proposal = Proposal::named(
        policy,
        &call.caller.agent,
        &call.tool,
        arena.alloc(extras.clone().unwrap_or_default()),
        call.now,
    );
    let mut judge = Judge::new(arena, &proposal, None);
    judge.start_trace();
    let outcome =
        judge.check(|| extras.and_then(|_| parse_arguments(arena, &call.args)).map(|args| &*arena.alloc(args)));
    judge.explained(outcome)
}

impl<'a> Proposal<'a> {
    pub(crate) fn named(
        policy: &'a Policy<'a>,
        agent: &'a str,
        tool: &'a str,
        extras: &'a Extras<'a>,
        now: Millis,
    ) -> Self {
        Self { agent: policy.agent(agent).ok_or(agent), tool: policy.tool(tool).ok_or(tool), extras, now }
    }
}
