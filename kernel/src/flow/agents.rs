//! The agent registry: the handshake, and the stop switch.

use bumpalo::Bump;
use serde_json::json;

use super::check_id;
use super::refused::Refused;
use crate::decide::{Extras, Judge, Proposal, offered};
use crate::policy::Policy;
use crate::protocol::{Code, Decision, FailureCode, Handshake, OfferTools, SetAgent, Table};
use crate::records::journal::{Chain, Header, Kind, OPERATOR_FLOW};
use crate::records::{Space, Work, Worked, escape, failed, keep_policy};
use crate::value::text::{Quoted, suggest};

const SUSPENSIONS: &str = "suspended";
/// The agents of every policy that a gate has opened the store with.
const KNOWN: &str = "agent/";

/// The switch of the agent's tenant, or the one for all tenants.
pub(super) fn is_suspended(work: &Work, space: &Space, agent: &str) -> bool {
    let is_set = |space: &Space| work.records.text(&space.key(SUSPENSIONS, &[agent])).is_some();
    is_set(space) || (space.tenant.is_some() && is_set(&work.space(None)))
}

pub(super) fn suspended<'a>(agent: &str) -> Refused<'a> {
    let Decision { code, reason, feedback, .. } = stopped(agent);
    Refused::Stated(code, reason, feedback)
}

/// The decision on every call of the agent, if it is suspended.
pub(crate) fn suspension(work: &Work, space: &Space, agent: &str) -> Option<Decision> {
    is_suspended(work, space, agent).then(|| stopped(agent))
}

fn stopped(agent: &str) -> Decision {
    let feedback = "You have been suspended. Stop, and tell the user.".into();
    Decision::new(Code::AgentSuspended, format!("an operator has suspended `{agent}`"), feedback)
}

/// Keeps the gate's policy in the store, and makes its agents known.
pub(crate) fn open(work: &Work) -> Worked<()> {
    if keep_policy(work)? {
        register(work, work.policy()?);
    }
    Ok(())
}

pub(crate) fn register(work: &Work, policy: &Policy) {
    policy.agents.iter().for_each(|agent| work.records.put(&format!("{KNOWN}{}", escape(agent.id)), &agent.id));
}

pub(crate) fn handshake(work: &Work, Handshake { caller }: &Handshake) -> Worked<Decision> {
    check_id("agent id", &caller.agent)?;
    let (arena, space) = (Bump::new(), work.space(caller.tenant.as_deref()));
    let extras = Extras {
        version: caller.version.as_deref().map(crate::value::Value::String).unwrap_or_default(),
        ..Extras::default()
    };
    let proposal = Proposal::named(work.policy()?, &caller.agent, "", &extras, work.now);
    let mut judge = Judge::new(&arena, &proposal, None);
    let decision = match proposal.known_agent() {
        Ok(agent) if is_suspended(work, &space, agent.id) => suspended(agent.id).decision(&mut judge),
        Ok(agent) => judge.decision(Code::Ok, format!("`{}` may act under its contract", agent.id), String::new()),
        Err(refusal) => judge.refused(refusal),
    };
    let (agent, verdict, code) = (Some(caller.agent.as_str().into()), Some(decision.verdict), Some(decision.code));
    let header = Header { kind: Kind::Handshake, agent, verdict, code, ..Header::default() };
    Chain::open(work, &space, OPERATOR_FLOW)?
        .append(header, json!({ "version": caller.version, "reason": decision.reason }));
    Ok(decision)
}

pub(crate) fn offer(work: &Work, OfferTools { caller }: &OfferTools) -> Worked<Vec<String>> {
    Ok(offered(work.policy()?, caller))
}

pub(crate) fn set(work: &Work, SetAgent { agent, tenant, suspended, by, why }: &SetAgent) -> Worked<()> {
    // A misspelt id would look like a stop and stop nothing.
    if work.records.text(&format!("{KNOWN}{}", escape(agent))).is_none() {
        let known: Vec<String> = work
            .scan(Table::Records, KNOWN, None)?
            .0
            .iter()
            .filter_map(|row| serde_json::from_str(&row.value).ok())
            .collect();
        let help = suggest(agent, known.iter().map(String::as_str)).map(|help| format!("; {help}")).unwrap_or_default();
        return failed(
            FailureCode::NotFound,
            format!("no gate has opened this store with an agent {}{help}", Quoted(agent)),
        );
    }
    let space = work.space(tenant.as_deref());
    let (key, note) = (space.key(SUSPENSIONS, &[agent]), json!({ "suspended": suspended, "by": by, "why": why }));
    if *suspended {
        work.records.put(&key, &note)
    } else {
        work.records.delete(&key)
    }
    let header = Header { kind: Kind::Agent, agent: Some(agent.as_str().into()), ..Header::default() };
    Chain::open(work, &space, OPERATOR_FLOW)?.append(header, note);
    Ok(())
}
