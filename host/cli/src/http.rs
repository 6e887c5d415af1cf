//! The HTTP client.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// The address of a server. It follows no redirect, so that a key goes nowhere else.
#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) agent: Agent,
    /// Without a slash at its end.
    pub(crate) base: String,
    pub(crate) is_loopback: bool,
}

impl Server {
    /// `setting` says where the URL came from. Without a scheme, it is `http`.
    pub(crate) fn at(url: &str, setting: &str, timeout: Duration) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        let base = if url.contains("://") { url.into() } else { format!("http://{url}") };
        let uri = base.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let host =
            uri.as_ref().and_then(Uri::host).ok_or_else(|| anyhow!("{setting} is no http or https URL: {url}"))?;
        let is_loopback =
            host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());

        let mut config =
            Agent::config_builder().http_status_as_error(false).max_redirects(0).timeout_global(Some(timeout));
        if is_loopback {
            config = config.proxy(None);
        }
        if base.starts_with("https") {
            let roots = rustls_native_certs::load_native_certs().certs;
            let roots = RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
            #[allow(
                deprecated,
                reason = "it lacks post-quantum key exchange, but needs only a C compiler on every target"
            )]
            let provider = rustls::crypto::ring::default_provider().into();
            config = config.tls_config(
                TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build(),
            );
        }
        Ok(Self {
            agent: config.max_idle_connections_per_host(64).max_idle_connections(64).build().into(),
            base,
            is_loopback,
        })
    }
}
