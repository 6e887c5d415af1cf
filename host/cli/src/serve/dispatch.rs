//! The way of every request: its route, its key, its body, and then the work.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodFilter, get, on};
use serde_json::json;
use tower_http::services::ServeDir;
use tower_http::set_header::SetResponseHeader;

use super::caller::{self, Caller};
use super::reply::{Refusal, Reply, blocking, json, typed};
use super::routes::{Action, Asked, CHECK, Handler, ROUTES, Route};
use super::{App, check, metrics, openapi};
use crate::keys::Scope;

/// The page shows what a model wrote. Should that ever be taken for markup, it can still run and send nothing.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(super) fn router(app: &Arc<App>, playground: Option<PathBuf>) -> Router {
    let refuse = |status: StatusCode, detail: &'static str| {
        let app = Arc::clone(app);
        move || async move { finish(&app, None, Instant::now(), Err(Refusal::new(status, detail))) }
    };
    let mut router = Router::new();
    for (route, method) in
        ROUTES.iter().flat_map(|route| Some((route, MethodFilter::try_from(route.method.clone()).ok()?)))
    {
        let app = Arc::clone(app);
        let handler = move |request: Request| async move {
            let start = Instant::now();
            finish(&app, Some(route), start, act(&app, route, request).await)
        };
        router = router.route(route.path, on(method, handler));
    }
    if let Some(folder) = playground {
        // Its files name each other relative to the folder.
        let into_folder = get(async || Redirect::permanent("playground/"));
        let files = SetResponseHeader::overriding(ServeDir::new(folder), CONTENT_SECURITY_POLICY, worker_policy);
        router = router.route("/playground", into_folder).nest_service("/playground/", files);
    }
    router
        .fallback(refuse(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(refuse(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method"))
        .with_state(())
}

/// The playground's page states its own policy, which does not reach its workers.
fn worker_policy<B>(file: &Response<B>) -> Option<HeaderValue> {
    let is_script = file.headers().get(CONTENT_TYPE)?.as_bytes().ends_with(b"javascript");
    is_script.then_some(HeaderValue::from_static("default-src 'self' 'wasm-unsafe-eval'"))
}

fn finish(app: &App, route: Option<&'static Route>, start: Instant, reply: Reply) -> Response {
    let mut response = reply.into_response();
    // A cache does not know that `X-API-Key` chooses the tenant.
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    app.metrics.request(route, response.status(), start.elapsed());
    response
}

async fn act(app: &Arc<App>, route: &Route, request: Request) -> Reply {
    match route.action {
        Action::Health => Ok(json(&json!({ "status": "ok" }))),
        Action::Metrics => {
            caller::check_proxy(app, request.headers())?;
            Ok(typed(metrics::CONTENT_TYPE, app.metrics.to_string()))
        }
        Action::OpenApi => Ok(json(&openapi::document()?)),
        Action::File(content_type, text) => {
            Ok(([(CONTENT_SECURITY_POLICY, PAGE_POLICY)], typed(content_type, text)).into_response())
        }
        Action::Keyed(scope, handler) => app.limits.in_time(keyed(app, route, scope, handler, request)).await,
    }
}

async fn keyed(app: &Arc<App>, route: &Route, scope: Scope, handler: Handler, request: Request) -> Reply {
    let (mut head, mut body) = request.into_parts();
    let digest = caller::credentials(app, &head.headers)?;
    // Only a small check is read before its key is known, so that one read of the store serves both.
    if route.path == CHECK && body.size_hint().upper().is_some_and(|size| size <= check::BODY_BYTES) {
        let text = app.limits.read(body).await?;
        if let Some(response) = check::quickly(app, digest, &head.headers, &text).await? {
            return Ok(response);
        }
        body = Body::from(text);
    }
    let (finder, worker) = (Arc::clone(app), Arc::clone(app));
    let caller = Caller::new(blocking(move || caller::key(&finder, digest, scope)).await?, &head.headers)?;
    let params = RawPathParams::from_request_parts(&mut head, &()).await.map_err(Refusal::invalid)?;
    let id = params.iter().next().map(|(_, id)| id.to_owned());
    let asked = Asked { caller, head, id, body: app.limits.read(body).await? };
    blocking(move || handler(&worker, &asked)).await
}
