//! Turns a model's reply into proposals, and journals it.

use bumpalo::Bump;
use serde_json::json;

use super::reply::{self, Claimed};
use crate::decide::{Extras, Judge, Proposal, Refusal};
use crate::flow::{Secrets, allowance, enter, turns};
use crate::policy::Policy;
use crate::protocol::{
    Again, Code, Decision, Interpret, Interpreted, Json, Mode, ModelError, ModelFault, PolicyProposal,
};
use crate::records::journal::{Header, Kind};
use crate::records::{Work, Worked};
use crate::value::{Map, Value, json};
use crate::{bounds, digest};

pub(crate) fn interpret(work: &Work, heard: &Interpret) -> Worked<Interpreted> {
    let (arena, policy, Interpret { flow, reply, mode, .. }) = (&Bump::new(), work.policy()?, heard);
    let space = work.space(flow.caller.tenant.as_deref());
    let mut chain = enter(work, &space, flow)?;
    let mut answer = Interpreted { failure: None, again: None, explanation: String::new(), proposals: Vec::new() };

    if let Some(error) = &reply.error {
        let code = if error.cause == Some(ModelFault::Timeout) { Code::ModelTimeout } else { Code::ModelFailed };
        answer.failure = Some(Decision::new(code, clipped(&error.message).into(), String::new()));
        answer.again = again(error, *mode);
    } else {
        let read = reply::read(arena, reply, *mode, &heard.reads).and_then(|(prose, claims)| {
            let with_params = |claim| params_of(arena, policy, &claim).map(|params| (claim, params));
            Ok((prose, claims.into_iter().map(with_params).collect::<Result<Vec<_>, _>>()?))
        });
        match read {
            Ok((prose, claims)) => {
                let reasons = || claims.iter().map(|(claim, _)| claim.reason).collect::<Vec<_>>().join(" ");
                answer.explanation = if prose.is_empty() { reasons() } else { prose };
                for (claim, params) in &claims {
                    answer.proposals.push(proposal(work, arena, heard, claim, *params)?);
                }
            }
            Err(why) => {
                let feedback = format!("Your reply cannot be used: {why}.");
                answer.failure = Some(Decision::new(Code::UnreadableReply, why, feedback));
                turns::note_rejected(&mut chain.head);
            }
        }
    }
    allowance::correct(work, &heard.ticket, reply, answer.again)?;

    let failure = answer.failure.as_ref();
    let (verdict, code) = (failure.map(|failure| failure.verdict), failure.map(|failure| failure.code));
    let header = Header {
        kind: Kind::Model,
        agent: Some(flow.caller.agent.as_str().into()),
        verdict,
        code,
        ..Header::default()
    };
    chain.append(header, payload(policy, heard, &answer));
    Ok(answer)
}

fn again(ModelError { message, status, cause }: &ModelError, mode: Mode) -> Option<Again> {
    let message = message.to_ascii_lowercase();
    let lacks_tools = ["does not support tool", "tools are not supported", "tools is not supported", "bindtools"];
    match (status, cause) {
        _ if mode == Mode::Tools && lacks_tools.iter().any(|words| message.contains(words)) => {
            Some(Again::WithoutTools)
        }
        (Some(408 | 429 | 500 | 502..=504 | 529), _) | (_, Some(ModelFault::Connection)) => Some(Again::Later),
        _ => None,
    }
}

/// `resource_id` becomes the argument that the policy takes for the action's resource.
fn params_of<'a>(arena: &'a Bump, policy: &Policy<'a>, claim: &Claimed<'a>) -> Result<Value<'a>, String> {
    let Some(id) = claim.resource_id else { return Ok(Value::Map(claim.params)) };
    let resource = policy.tool(claim.action).and_then(|tool| tool.resource.as_ref());
    let name = resource.map_or("resource_id", |resource| resource.argument);
    match claim.params.get(name) {
        Some(other) if json::write(other) != json::write(id) => Err("a proposal names two different resources".into()),
        _ => Ok(Value::Map(Map::merged(arena, claim.params.iter().chain([(name, id)])))),
    }
}

fn proposal<'a>(
    work: &Work<'a>,
    arena: &'a Bump,
    heard: &'a Interpret,
    claim: &Claimed<'a>,
    params: Value<'a>,
) -> Worked<PolicyProposal> {
    let (policy, flow) = (work.policy()?, &heard.flow);
    let extras = Extras::of(arena, &flow.caller, claim.confidence).unwrap_or_default();
    let named = Proposal::named(policy, &flow.caller.agent, claim.action, &extras, work.now);
    let mut judge = Judge::new(arena, &named, None);
    let checked = judge.identify().and_then(|(agent, tool)| {
        judge.conform(tool, arena.alloc(params))?;
        let unmet = agent.min_confidence.as_ref().filter(|least| claim.confidence.is_none_or(|given| given < **least));
        unmet.map_or(Ok(()), |least| Err(Refusal::LowConfidence(least)))
    });
    let call =
        Secrets::of(work, &policy.secret_arguments(claim.action), [params])?.digest(claim.action, &json::write(params));
    Ok(PolicyProposal {
        dfid: flow.dfid.clone(),
        agent_id: flow.caller.agent.clone(),
        policy_kind: claim.action.into(),
        params: json::owned(params),
        reason: claim.reason.into(),
        confidence: claim.confidence,
        self_check: checked.err().map(|refusal| judge.refused(refusal).reason),
        call_id: digest::keyed(work.secret_key.unwrap_or_default(), &[&heard.input, &call]),
        proposed_at: work.now,
    })
}

/// Any text of an agent that handles secrets may hold one that no call has shown yet, so none is kept.
fn payload(policy: &Policy, heard: &Interpret, answer: &Interpreted) -> Json {
    let agent = policy.agent(&heard.flow.caller.agent);
    let is_safe = agent.is_none_or(|agent| policy.tools_of(agent).all(|tool| tool.secret.is_empty()));
    let kept = |text: &str| is_safe.then(|| clipped(text).to_owned());
    let (reply, system) = (&heard.reply, heard.system.as_deref());
    let calls: Vec<_> =
        reply.calls.iter().take(bounds::PROPOSALS).map(|(name, args)| [kept(name), kept(args)]).collect();
    let proposals = answer.proposals.iter().map(|PolicyProposal { call_id, reason, self_check, .. }| {
        json!({ "callId": call_id, "reason": kept(reason), "selfCheck": self_check.as_deref().and_then(kept) })
    });
    json!({
        "mode": heard.mode,
        "model": heard.model,
        "system": system.map(clipped),
        "input": system.and_then(|_| kept(&heard.input)),
        "text": kept(&reply.text),
        "calls": calls,
        "tokens": reply.tokens,
        "explanation": kept(&answer.explanation),
        "proposals": proposals.collect::<Vec<_>>(),
        "reason": answer.failure.as_ref().and_then(|failure| kept(&failure.reason)),
        "withheld": !is_safe,
    })
}

fn clipped(text: &str) -> &str {
    text.get(..text.floor_char_boundary(bounds::MODEL_TEXT_BYTES)).unwrap_or_default()
}
