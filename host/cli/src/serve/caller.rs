//! Who asks. The key alone says which tenant.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue, StatusCode};
use percent_encoding::percent_decode;

use super::App;
use super::reply::{Refusal, Reply};
use crate::keys::{Digest, Key, Scope};
use crate::output::name_of;

pub(super) struct Caller {
    pub(super) key: Arc<Key>,
    /// From the header or else the key, and empty if neither names one.
    pub(super) agent: String,
    /// Those of the application's user, for whom the application vouches.
    pub(super) roles: Vec<String>,
    pub(super) run_id: Option<String>,
}

impl Caller {
    pub(super) fn new(key: Arc<Key>, headers: &HeaderMap) -> Reply<Self> {
        let roles = header(headers, "x-user-role").into_iter().flat_map(|roles| roles.split(|byte| *byte == b','));
        let roles = roles.map(<[u8]>::trim_ascii).filter(|role| !role.is_empty());
        let caller = Self {
            agent: named_agent(headers)?.or_else(|| key.grant.agent.clone()).unwrap_or_default(),
            roles: roles.map(|role| decoded("x-user-role", role)).collect::<Reply<_>>()?,
            run_id: text(headers, "x-shield-run-id")?,
            key,
        };
        caller.act_for(&caller.agent)?;
        Ok(caller)
    }

    pub(super) fn tenant(&self) -> &str {
        &self.key.grant.tenant
    }

    pub(super) fn bound_agent(&self) -> Option<&str> {
        self.key.grant.agent.as_deref()
    }

    pub(super) fn sees(&self, agent: &str) -> bool {
        self.bound_agent().is_none_or(|own| own == agent)
    }

    pub(super) fn act_for(&self, agent: &str) -> Reply<()> {
        if self.sees(agent) { Ok(()) } else { Err(Refusal::forbidden("the key is bound to another agent")) }
    }
}

pub(super) fn named_agent(headers: &HeaderMap) -> Reply<Option<String>> {
    text(headers, "x-agent-key")
}

fn text(headers: &HeaderMap, name: &'static str) -> Reply<Option<String>> {
    header(headers, name).map(|value| decoded(name, value)).transpose()
}

fn header<'h>(headers: &'h HeaderMap, name: &'static str) -> Option<&'h [u8]> {
    headers.get(name).map(HeaderValue::as_bytes).filter(|value| !value.is_empty())
}

fn decoded(name: &str, value: &[u8]) -> Reply<String> {
    let text = percent_decode(value).decode_utf8();
    text.map(Into::into).map_err(|_| Refusal::invalid(format!("the header `{name}` must be URI-encoded UTF-8")))
}

fn unauthorized(detail: &str) -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, detail)
}

pub(super) fn check_proxy(app: &App, headers: &HeaderMap) -> Reply<()> {
    match app.proxy_token {
        Some(token) if header(headers, "x-shield-proxy-token").map(Digest::of) != Some(token) => {
            Err(unauthorized("`X-Shield-Proxy-Token` is missing or wrong"))
        }
        _ => Ok(()),
    }
}

/// What can be checked without the store. The key's text goes no further than here.
pub(super) fn credentials(app: &App, headers: &HeaderMap) -> Reply<Digest> {
    check_proxy(app, headers)?;
    header(headers, "x-api-key").map(Digest::of).ok_or_else(|| unauthorized("`X-API-Key` is missing"))
}

/// It blocks.
pub(super) fn key(app: &App, digest: Digest, scope: Scope) -> Reply<Arc<Key>> {
    match app.keys.find(digest)? {
        Some(key) if key.has(scope) => Ok(Arc::new(key)),
        Some(_) => Err(Refusal::forbidden(format!("the key lacks the scope `{}`", name_of(scope)))),
        None => Err(unauthorized("the key is unknown or revoked")),
    }
}
