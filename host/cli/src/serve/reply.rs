//! Answers, and refusals as `{detail}`.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use dimgate::{Error, FailureCode};
use serde::Serialize;
use serde_json::json;

use crate::output::note;

/// A detail may quote the request, which may be huge.
const DETAIL_CHARS: usize = 400;

pub(super) type Reply<T = Response> = Result<T, Refusal>;

#[derive(Clone)]
pub(super) struct Refusal(StatusCode, String);

impl Refusal {
    pub(super) fn new(status: StatusCode, detail: impl std::fmt::Display) -> Self {
        Self(status, format!("{:.DETAIL_CHARS$}", detail.to_string()))
    }

    pub(super) fn invalid(detail: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub(super) fn forbidden(detail: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub(super) fn fault() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log says why")
    }
}

impl From<Error> for Refusal {
    /// The cause of a failure on our side names the store, so it goes to the log alone.
    fn from(error: Error) -> Self {
        let logged = |refusal| {
            note(format_args!("dimgate: {error}"));
            refusal
        };
        match error.code() {
            FailureCode::BadRequest => Self::invalid(error),
            FailureCode::Forbidden => Self::forbidden(error),
            FailureCode::NotFound => Self::new(StatusCode::NOT_FOUND, error),
            FailureCode::TooLate => Self::new(StatusCode::CONFLICT, error),
            FailureCode::StoreBusy | FailureCode::StoreUnavailable => {
                logged(Self::new(StatusCode::SERVICE_UNAVAILABLE, "the store cannot be used now"))
            }
            _ => logged(Self::fault()),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, json(&json!({ "detail": self.1 }))).into_response()
    }
}

pub(super) fn json(value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(bytes) => typed("application/json", bytes),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

pub(super) fn typed(content_type: &'static str, body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, axum::http::HeaderValue::from_static(content_type));
    response
}

/// The gate and the store block, so they never run on the threads that serve connections.
pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(Refusal::fault()))
}
