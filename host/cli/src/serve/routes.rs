//! Every route. The router, the scopes, the OpenAPI description and the labels of metrics all come from here.

use axum::http::Method;
use axum::http::request::Parts;

use super::caller::Caller;
use super::reply::Reply;
use super::{App, approvals, calls, shield};
use crate::keys::Scope::{self, Admin, Agent, Approver};

pub(super) const CHECK: &str = "/v1/shield/tool/check";

pub(super) struct Route {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) action: Action,
    pub(super) summary: &'static str,
    /// The schemas of its body and of its answer, by their names in `schemas.json`.
    pub(super) schemas: [&'static str; 2],
}

pub(super) enum Action {
    Health,
    Metrics,
    OpenApi,
    /// A content type and a text.
    File(&'static str, &'static str),
    Keyed(Scope, Handler),
}

/// It may block.
pub(super) type Handler = fn(&App, &Asked) -> Reply;

/// A request whose key has the route's scope.
pub(super) struct Asked {
    pub(super) caller: Caller,
    pub(super) head: Parts,
    /// The `{id}` of the path, decoded.
    pub(super) id: Option<String>,
    pub(super) body: String,
}

const fn route(
    method: Method,
    path: &'static str,
    action: Action,
    summary: &'static str,
    schemas: [&'static str; 2],
) -> Route {
    Route { method, path, action, summary, schemas }
}

#[rustfmt::skip]
pub(super) static ROUTES: [Route; 28] = {
    use Action::{File, Health, Keyed, Metrics, OpenApi};
    const ADMIN: Action = Keyed(Admin, shield::forward);
    [
        route(Method::POST, "/guardrails/input", Keyed(Agent, shield::screen), "Screen what a user has said", ["Text", "Screening"]),
        route(Method::POST, "/guardrails/output", Keyed(Agent, shield::screen), "Screen a reply or a tool's result", ["Text", "Screening"]),
        route(Method::POST, CHECK, Keyed(Agent, shield::check), "Check a call, with no journal behind it", ["Check", "Checked"]),
        route(Method::POST, "/v1/decide", Keyed(Agent, calls::decide), "Decide and journal a call", ["Call", "Ruling"]),
        route(Method::POST, "/v1/settle", Keyed(Agent, calls::settle), "Report what became of an accepted call", ["Report", "Settled"]),
        route(Method::GET, "/v1/tenant/me", Keyed(Agent, shield::forward), "The key's tenant", ["", "Tenant"]),

        route(Method::GET, "/v1/approvals", Keyed(Approver, approvals::list), "List the approvals that wait, oldest first", ["", "Approvals"]),
        route(Method::GET, "/v1/approvals/{id}", Keyed(Approver, approvals::show), "Read an approval", ["", "Approval"]),
        route(Method::POST, "/v1/approvals/{id}", Keyed(Approver, approvals::answer), "Answer an approval as the key's holder", ["Answer", "Approval"]),

        route(Method::GET, "/v1/agents/registry", ADMIN, "List the agents", ["", "Agents"]),
        route(Method::POST, "/v1/agents/registry", ADMIN, "Register an agent", ["Agent", "OneAgent"]),
        route(Method::GET, "/v1/agents/registry/{id}", ADMIN, "Read an agent", ["", "OneAgent"]),
        route(Method::PUT, "/v1/agents/registry/{id}", ADMIN, "Change an agent", ["Agent", "OneAgent"]),
        route(Method::DELETE, "/v1/agents/registry/{id}", ADMIN, "Delete an agent", ["", "DeletedAgent"]),

        route(Method::GET, "/v1/tenant/me/policies/custom", ADMIN, "List the custom policies", ["", "Policies"]),
        route(Method::POST, "/v1/tenant/me/policies/custom", ADMIN, "Create a custom policy", ["Policy", "OnePolicy"]),
        route(Method::POST, "/v1/tenant/me/policies/custom/validate", ADMIN, "Check the form of a prompt or a pattern", ["Policy", "Validated"]),
        route(Method::GET, "/v1/tenant/me/policies/custom/{id}", ADMIN, "Read a custom policy", ["", "OnePolicy"]),
        route(Method::PUT, "/v1/tenant/me/policies/custom/{id}", ADMIN, "Change a custom policy", ["Policy", "OnePolicy"]),
        route(Method::DELETE, "/v1/tenant/me/policies/custom/{id}", ADMIN, "Delete a custom policy", ["", "Switched"]),
        route(Method::POST, "/v1/tenant/me/policies/custom/{id}/enable", ADMIN, "Enable a custom policy", ["", "Switched"]),
        route(Method::POST, "/v1/tenant/me/policies/custom/{id}/disable", ADMIN, "Disable a custom policy", ["", "Switched"]),

        route(Method::GET, "/health", Health, "Whether the process serves; it reads no store", ["", "Health"]),
        route(Method::GET, "/metrics", Metrics, "Metrics for Prometheus", ["", ""]),
        route(Method::GET, "/openapi.json", OpenApi, "This description", ["", ""]),
        route(Method::GET, "/", File("text/html; charset=utf-8", include_str!("page/index.html")), "The approvals page", ["", ""]),
        route(Method::GET, "/page.js", File("text/javascript; charset=utf-8", include_str!("page/page.js")), "Its script", ["", ""]),
        route(Method::GET, "/page.css", File("text/css; charset=utf-8", include_str!("page/page.css")), "Its styles", ["", ""]),
    ]
};
