//! The stateless check: a verdict with no journal, no history and no approval behind it.

use bumpalo::Bump;

use super::{Extras, Judge, Passed, Proposal, Refusal, as_arguments, parse_arguments};
use crate::policy::Policy;
use crate::protocol::{Code, Decision, Millis, Trace};
use crate::value::wire::{Name, Reader};
use crate::value::{Flaw, Value};

impl<'a> Judge<'_, 'a> {
    #[inline]
    fn check(&mut self, args: impl FnOnce() -> Result<Value<'a>, Flaw>) -> Result<Passed<'a>, Refusal<'a>> {
        let (agent, tool) = self.identify()?;
        if tool.needs_gate {
            return Err(Refusal::NeedsGate);
        }
        let (args, _) = self.conform(tool, args().map_err(Refusal::Malformed)?)?;
        self.apply_rules(agent, tool, args)
    }

    fn explained(&mut self, outcome: Result<Passed<'a>, Refusal<'a>>) -> Decision {
        match outcome {
            Ok(passed) => self.passed(&passed),
            Err(refusal) => self.refused(refusal),
        }
    }
}

/// Decides a request in the encoding of `protocol::wire`. The words are made only if there is a place
/// for them, since they cost more than the verdict.
#[inline]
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
    let extras =
        reader.value().map(|extras| if let Value::Null = extras { Extras::default() } else { read_extras(extras) });
    let proposal = Proposal { agent, tool, extras: extras.unwrap_or_default(), now };
    let mut judge = Judge::new(arena, &proposal, None);
    let outcome = judge.check(|| match extras.and_then(|_| reader.value()) {
        Some(args) if reader.is_done() => as_arguments(args, request.len()),
        _ => Err(reader.flaw()),
    });
    let code = outcome.as_ref().map_or_else(Refusal::code, Passed::code);
    if let Some(words) = words {
        *words = Some(judge.explained(outcome));
    }
    code
}

fn read_extras(map: Value) -> Extras {
    let [role, user, tenant, version, confidence] =
        ["role", "user", "tenant", "version", "confidence"].map(|key| map.get(key).unwrap_or_default());
    Extras { role, user, tenant, version, confidence }.normal()
}

pub(crate) fn check_traced<'a>(arena: &'a Bump, policy: &'a Policy<'a>, call: &'a Trace) -> Decision {
    let extras = Extras::of(arena, &call.caller, call.confidence);
    let proposal =
        Proposal::named(policy, &call.caller.agent, &call.tool, extras.clone().unwrap_or_default(), call.now);
    let mut judge = Judge::new(arena, &proposal, None);
    judge.start_trace();
    let outcome = judge.check(|| extras.and_then(|_| parse_arguments(arena, &call.args)));
    judge.explained(outcome)
}

impl<'a> Proposal<'a> {
    pub(crate) fn named(
        policy: &'a Policy<'a>,
        agent: &'a str,
        tool: &'a str,
        extras: Extras<'a>,
        now: Millis,
    ) -> Self {
        Self { agent: policy.agent(agent).ok_or(agent), tool: policy.tool(tool).ok_or(tool), extras, now }
    }
}
