//! The quick way through `/v1/shield/tool/check`, for the usual body. The kernel's route answers all others,
//! and a test holds the two equal.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::response::Response;
use dimgate::protocol::Millis;
use dimgate::{Args, Code, Decision, Policy, Proposal};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::App;
use super::caller::{self, Caller};
use super::reply::{Reply, json};
use super::shared_reads::SharedReads;
use crate::calls;
use crate::keys::{Digest, Key, Scope};

/// A larger check could hold up the other connections of its thread.
pub(super) const BODY_BYTES: u64 = 16 << 10;

/// By key, and by the agent that the request names.
pub(super) type Standings = SharedReads<(Digest, Option<String>), Arc<Standing>>;

/// All that a check needs of the store.
pub(super) struct Standing {
    key: Arc<Key>,
    policy: Policy,
    suspended: Option<Decision>,
    now: Millis,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Check<'a> {
    agent_key: Option<String>,
    tool_name: &'a str,
    #[serde(default, deserialize_with = "given_roles")]
    user_role: Option<Vec<String>>,
    user: Option<Value>,
    #[serde(borrow)]
    tool_params: Option<&'a RawValue>,
}

fn given_roles<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    Option::<Value>::deserialize(input)?.map(calls::roles).transpose().map_err(serde::de::Error::custom)
}

/// The kernel refuses an integer that it would have to round, but can tell one only in text.
fn is_exact(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_some_and(|number| number.abs() < (1u64 << 53) as f64),
        Value::Array(items) => items.iter().all(is_exact),
        Value::Object(members) => members.values().all(is_exact),
        _ => true,
    }
}

/// Gives nothing if the kernel's route must answer.
pub(super) async fn quickly(
    app: &Arc<App>,
    digest: Digest,
    headers: &HeaderMap,
    body: &str,
) -> Reply<Option<Response>> {
    // Serde would also fill a struct from a list.
    let check = serde_json::from_str::<Check>(body).ok().filter(|_| body.starts_with('{'));
    let Some(check) = check.filter(|check| check.user.iter().all(is_exact)) else { return Ok(None) };
    let Ok(named) = caller::named_agent(headers) else { return Ok(None) };

    let reader = Arc::clone(app);
    let question = (digest, check.agent_key.clone().or(named));
    let standing = app.standings.ask(question, move |(digest, agent)| read(&reader, digest, agent)).await?;
    let caller = Caller::new(Arc::clone(&standing.key), headers)?;
    let agent = check.agent_key.as_ref().unwrap_or(&caller.agent);
    caller.act_for(agent)?;

    let roles: Vec<_> = check.user_role.as_ref().unwrap_or(&caller.roles).iter().map(String::as_str).collect();
    let proposal = Proposal {
        roles: &roles,
        user: check.user.as_ref(),
        tenant: Some(caller.tenant()),
        now: Some(standing.now),
        ..Proposal::new(agent, check.tool_name, Args::Text(check.tool_params.map_or("{}", RawValue::get)))
    };
    let decision = standing.suspended.clone().unwrap_or_else(|| standing.policy.check(&proposal).into());
    // To the kernel's route, some flaws of the arguments are flaws of the body.
    if matches!(decision.code, Code::InvalidArgs | Code::TooLarge) {
        return Ok(None);
    }
    app.metrics.verdict("check", decision.verdict);
    Ok(Some(json(&decision.as_tool_check())))
}

fn read(app: &App, digest: Digest, agent: Option<String>) -> Reply<Arc<Standing>> {
    let key = caller::key(app, digest, Scope::Agent)?;
    let agent = agent.as_deref().or(key.grant.agent.as_deref()).unwrap_or_default();
    let (policy, suspended) = app.policies.current(&app.gate, &key.grant.tenant, agent)?;
    Ok(Arc::new(Standing { key, policy, suspended, now: app.gate.now() }))
}
