//! The Shield protocol, as a view of the registry. A server passes its requests through, and a client that
//! has a gate of its own sends the same ones without HTTP.

mod agents;
mod checks;
mod screens;

use bumpalo::Bump;
use serde_json::{Map, json};

use crate::policy::Policy;
use crate::protocol::{Difference, FailureCode, Json, PushPolicy, Pushed, Shield};
use crate::records::{Halt, Work, Worked};
use crate::value::text::Quoted;
use crate::value::{Value, json as data};
use crate::{bounds, registry};

/// Why a request gets no 200.
enum Stop {
    /// An HTTP status, with its body.
    Answer(u16, Json),
    Halt(Halt),
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

type Routed<T = Json> = Result<T, Stop>;

fn stop<T>(status: u16, detail: impl Into<String>) -> Routed<T> {
    Err(Stop::Answer(status, json!({ "detail": detail.into() })))
}

struct Request<'r> {
    work: &'r Work<'r>,
    arena: &'r Bump,
    shield: &'r Shield,
    policy: &'r Policy<'r>,
    /// Whether `policy` is the registry's, and not the gate's own.
    is_registered: bool,
    body: Value<'r>,
}

pub(crate) fn route(work: &Work, shield: &Shield, is_registered: bool) -> Worked<(u16, Json)> {
    let (arena, policy) = (&Bump::new(), work.policy()?);
    let routed = || {
        let body = match data::data(arena, if shield.body.trim().is_empty() { "{}" } else { &shield.body }) {
            _ if shield.body.len() > 2 * bounds::PROPOSAL_BYTES => return stop(413, "the body is too large"),
            Ok(body @ Value::Map(_)) => body,
            Ok(_) => return stop(422, "the body must be a JSON object"),
            Err(flaw) => return stop(422, flaw.message()),
        };
        Request { work, arena, shield, policy, is_registered, body }.route()
    };
    match routed() {
        Ok(body) => Ok((200, body)),
        Err(Stop::Answer(status, body)) => Ok((status, body)),
        Err(Stop::Halt(halt)) => Err(halt),
    }
}

impl<'r> Request<'r> {
    fn route(&self) -> Routed {
        let (path, query) = self.shield.path.split_once('?').unwrap_or((&self.shield.path, ""));
        let parts: Vec<_> = path
            .trim_matches('/')
            .split('/')
            .map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy())
            .collect();
        match (self.shield.method.as_str(), parts.iter().map(|part| &**part).collect::<Vec<_>>().as_slice()) {
            ("POST", ["guardrails", stage @ ("input" | "output")]) => self.screen(stage),
            ("POST", ["v1", "shield", "tool", "check"]) => self.check(),
            ("GET", ["v1", "tenant", "me"]) => Ok(json!({ "tenant_id": self.tenant() })),
            (method, ["v1", "agents", "registry", rest @ ..]) => self.agents(method, rest),
            (method, ["v1", "tenant", "me", "policies", "custom", rest @ ..]) => self.screens(method, rest, query),
            _ => no_route(),
        }
    }

    fn tenant(&self) -> Option<&'r str> {
        self.shield.flow.caller.tenant.as_deref()
    }

    fn sees(&self, agent: &str) -> bool {
        !self.is_confined() || agent == self.shield.flow.caller.agent
    }

    fn is_confined(&self) -> bool {
        self.shield.confined == Some(true)
    }

    fn act_for(&self, agent: &str) -> Routed<()> {
        if self.sees(agent) { Ok(()) } else { stop(403, "the key is bound to another agent") }
    }

    /// A member of the body. Null is as good as absent.
    fn given(&self, key: &str) -> Option<Value<'r>> {
        self.body.get(key).filter(|value| !matches!(value, Value::Null))
    }

    fn read<T>(&self, key: &str, wanted: &str, read: impl FnOnce(Value<'r>) -> Option<T>) -> Routed<Option<T>> {
        self.given(key)
            .map(|value| read(value).map_or_else(|| stop(422, format!("`{key}` must be {wanted}")), Ok))
            .transpose()
    }

    fn text(&self, key: &str) -> Routed<Option<&'r str>> {
        self.read(key, "text", Value::as_str)
    }

    fn flag(&self, key: &str) -> Routed<Option<bool>> {
        self.read(key, "true or false", |value| if let Value::Bool(flag) = value { Some(flag) } else { None })
    }

    /// A misspelt field would look like a control and be none.
    fn only(&self, known: &[&str]) -> Routed<()> {
        let stray = self.body.as_map().unwrap_or_default().keys().find(|key| !known.contains(key));
        stray.map_or(Ok(()), |key| stop(422, format!("unknown field {}", Quoted(key))))
    }

    /// The policy as data to change, with its agents in one list.
    fn document(&self) -> Json {
        let mut document = data::owned(self.policy.document);
        if let Some(only) = object(&mut document, |root| root.remove("agent")) {
            list(&mut document, "agents", |agents| agents.insert(0, only));
        }
        document
    }

    /// Makes `document` the tenant's policy.
    fn push(&self, document: &Json, new_agent: Option<&str>) -> Routed<Pushed> {
        if !self.is_registered {
            return stop(400, "this gate decides by a policy of its own; leave out `policy` to use the registry");
        }
        let push = PushPolicy {
            tenant: self.tenant().map(Into::into),
            source: document.to_string(),
            context: None,
            by: self.shield.by.clone(),
            allow_widening: self.flag("allow_widening")?.unwrap_or(true),
            dry_run: self.flag("dry_run")?.unwrap_or(false),
        };
        match registry::push(self.work, &push, new_agent) {
            Ok(Pushed { refused: true, changes, .. }) if !push.dry_run => too_wide(&changes),
            Err(Halt::Failed(failure)) if failure.code == FailureCode::InvalidPolicy => {
                let worded = failure.problems.iter().map(|problem| {
                    [problem.message.as_str()].into_iter().chain(problem.help.as_deref()).collect::<Vec<_>>().join(": ")
                });
                stop(422, worded.collect::<Vec<_>>().join("; "))
            }
            other => Ok(other?),
        }
    }
}

fn too_wide<T>(changes: &[Difference]) -> Routed<T> {
    Err(Stop::Answer(412, json!({ "detail": "the change widens what is allowed", "changes": changes })))
}

fn no_route() -> Routed {
    stop(404, "there is no such route")
}

/// Changes a value as an object, which it becomes if it is none.
fn object<T>(value: &mut Json, change: impl FnOnce(&mut Map<String, Json>) -> T) -> T {
    let mut members = if let Json::Object(members) = value.take() { members } else { Map::new() };
    let answer = change(&mut members);
    *value = Json::Object(members);
    answer
}

/// Changes the member `key`, which starts as null if it is absent, and is left out if it ends so.
fn member<T>(value: &mut Json, key: &str, change: impl FnOnce(&mut Json) -> T) -> T {
    object(value, |members| {
        let mut own = members.remove(key).unwrap_or_default();
        let answer = change(&mut own);
        members.extend((!own.is_null()).then(|| (key.into(), own)));
        answer
    })
}

fn set(value: &mut Json, key: &str, to: Json) {
    member(value, key, |own| *own = to);
}

fn list<T>(value: &mut Json, key: &str, change: impl FnOnce(&mut Vec<Json>) -> T) -> T {
    member(value, key, |own| {
        let mut items = if let Json::Array(items) = own.take() { items } else { Vec::new() };
        let answer = change(&mut items);
        *own = Json::Array(items);
        answer
    })
}
