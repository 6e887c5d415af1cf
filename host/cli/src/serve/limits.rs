//! Bounds on the size and the time of a request.

use std::time::Duration;

use anyhow::ensure;
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::time::timeout;

use super::reply::{Refusal, Reply};

pub(super) const HEAD_BYTES: usize = 64 << 10;

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Limits {
    /// The largest body of a request
    #[arg(long, value_name = "BYTES", default_value_t = 16 << 20)]
    max_body: usize,
    /// How long the headers of a request may take to arrive, and then its body, in milliseconds
    #[arg(long, value_name = "MS", default_value = "10000", value_parser = millis)]
    pub(super) read_timeout: Duration,
    /// How long a request may take in all, and so a shutdown, in milliseconds
    #[arg(long, value_name = "MS", default_value = "60000", value_parser = millis)]
    pub(super) request_timeout: Duration,
}

fn millis(text: &str) -> anyhow::Result<Duration> {
    let millis: u32 = text.parse()?;
    ensure!(millis > 0, "expected 1 or more");
    Ok(Duration::from_millis(millis.into()))
}

impl Limits {
    pub(super) async fn read(&self, body: Body) -> Reply<String> {
        let too_large =
            || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body has more than {} bytes", self.max_body));
        if body.size_hint().lower() > self.max_body as u64 {
            return Err(too_large());
        }
        match timeout(self.read_timeout, Limited::new(body, self.max_body).collect()).await {
            Ok(Ok(body)) => {
                String::from_utf8(body.to_bytes().into()).map_err(|_| Refusal::invalid("the body is not UTF-8"))
            }
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "the body broke off")),
            Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive")),
        }
    }

    pub(super) async fn in_time(&self, work: impl Future<Output = Reply>) -> Reply {
        let late = "the request took too long, and may still take effect";
        timeout(self.request_timeout, work)
            .await
            .unwrap_or_else(|_| Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, late)))
    }
}
