//! Holds the calls of an agent's model to its contract and to the limits on `model`.
//!
//! Tokens are known only afterwards, so an estimate of the input is reserved and then corrected.

use bumpalo::Bump;
use rust_decimal::Decimal;

use super::limits::{self, Share};
use super::refused::Refused;
use super::witness::Witness;
use super::{agents, enter, turns};
use crate::decide::{Extras, Judge, Proposal};
use crate::protocol::{Again, Code, Consult, Decision, FailureCode, Millis, ModelFault, ModelReply};
use crate::records::journal::{Header, Kind};
use crate::records::{Work, Worked, encode, failed};
use crate::value::{Map, Value};

const BYTES_PER_TOKEN: usize = 4;
/// For a contract that sets no bound of its own.
const TRIES: usize = 3;

/// Each share, with its limit's window and whether it counts tokens.
type Ticket = Vec<(Share, Option<Millis>, bool)>;

/// The decision, and a ticket for what was reserved. A refusal is journalled.
pub(crate) fn reserve(work: &Work, consult: &Consult, bytes: usize) -> Worked<(Decision, String)> {
    let (arena, policy, flow) = (&Bump::new(), work.policy()?, &consult.flow);
    let space = &work.space(flow.caller.tenant.as_deref());
    let mut chain = enter(work, space, flow)?;
    let extras =
        Extras::of(arena, &flow.caller, Some(1.0)).or_else(|flaw| failed(FailureCode::BadRequest, flaw.message()))?;
    let proposal =
        Proposal { tool: Ok(&policy.model), ..Proposal::named(policy, &flow.caller.agent, "", &extras, work.now) };
    let args = Map::merged(arena, [("tokens", Value::Number(bytes.div_ceil(BYTES_PER_TOKEN) as f64))]);

    let mut ticket = Ticket::new();
    let decision = {
        let witness = Witness::of_store(work, arena, policy, (space, &flow.dfid), (&chain.head, ""), None);
        let mut judge = Judge::new(arena, &proposal, Some(&witness));
        let mut check = || {
            let agent = proposal.known_agent()?;
            let most = consult.max_tries.or(Some(agent.max_rejected_turns).filter(|most| *most > 0)).unwrap_or(TRIES);
            if agents::is_suspended(work, space, agent.id) {
                return Err(agents::suspended(agent.id));
            }
            if consult.tries >= most || turns::is_exhausted(agent, chain.head.rejected_turns) {
                return Err(Refused::stated(Code::ReasoningExhaustion, "the model has used up its tries", ""));
            }
            judge.apply_rules(agent, &policy.model, arena.alloc(Value::Map(args)))?;
            policy
                .model
                .limits
                .iter()
                .map(|limit| limits::check(&mut judge, &witness, limit))
                .collect::<Result<Vec<_>, _>>()
        };
        let checked = check();
        match witness.overruling()?.map_or(checked, Err) {
            Ok(shares) => {
                for (limit, per, amount) in shares {
                    let share =
                        limits::reserve(work, limits::key(space, chain.root(), limit, &per), limit.window, amount)?;
                    ticket.push((share, limit.window, limit.sum.is_some()));
                }
                return Ok((Decision::new(Code::Ok, "the model may be called".into(), String::new()), encode(&ticket)));
            }
            Err(refusal) => refusal.decision(&mut judge),
        }
    };
    let (agent, verdict, code) = (Some(flow.caller.agent.as_str().into()), Some(decision.verdict), Some(decision.code));
    let header = Header { kind: Kind::Model, agent, verdict, code, ..Header::default() };
    chain.append(header, serde_json::json!({ "mode": consult.mode, "reason": decision.reason }));
    Ok((decision, encode(&ticket)))
}

/// Puts the tokens that a call took in place of their estimate.
pub(crate) fn correct(work: &Work, ticket: &str, reply: &ModelReply, again: Option<Again>) -> Worked<()> {
    let ticket: Ticket = serde_json::from_str(ticket)
        .or_else(|_| failed(FailureCode::BadRequest, "the ticket is not from `consult`"))?;
    let output = reply.text.len() + reply.calls.iter().map(|(_, args)| args.len()).sum::<usize>();
    // A model that was given up on has most likely read its input.
    let is_unread =
        reply.error.as_ref().is_some_and(|error| matches!(error.cause, None | Some(ModelFault::Connection)));
    for (share, window, counts_tokens) in ticket {
        let actual = match reply.tokens {
            _ if again == Some(Again::WithoutTools) => Decimal::ZERO,
            _ if !counts_tokens => continue,
            _ if is_unread => Decimal::ZERO,
            Some(tokens @ 1..) => tokens.into(),
            _ => share.amount + Decimal::from(output.div_ceil(BYTES_PER_TOKEN)),
        };
        limits::release(work, &share)?;
        limits::reserve(work, share.key, window, actual)?;
    }
    Ok(())
}
