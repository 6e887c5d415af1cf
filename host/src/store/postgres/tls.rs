//! TLS as `sslmode` asks for it.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::{Settings, malformed};
use crate::Error;

pub(super) fn connector(settings: &Settings) -> Result<MakeRustlsConnect, Error> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but needs only a C compiler on every target")]
    let provider = crypto::ring::default_provider();
    let mode = settings.sslmode()?;
    let file = |name| settings.get(name).filter(|_| mode != "disable");
    let roots = match file("sslrootcert") {
        Some(path) => Some(certificates(path)?),
        None => (mode == "verify-full").then(|| rustls_native_certs::load_native_certs().certs),
    };
    let roots = roots.map(|certificates| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        roots
    });
    let algorithms = provider.signature_verification_algorithms;
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(malformed)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { roots, checks_name: mode == "verify-full", algorithms }));
    Ok(MakeRustlsConnect::new(match (file("sslcert"), file("sslkey")) {
        (None, None) => config.with_no_client_auth(),
        (Some(chain), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
            config.with_client_auth_cert(certificates(chain)?, key).map_err(malformed)?
        }
        _ => return Err(malformed("`sslcert` and `sslkey` go together")),
    }))
}

fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unreadable(path, error))
}

fn unreadable(path: &str, why: impl Display) -> Error {
    malformed(format!("cannot read {path}: {why}"))
}

/// The checks of rustls's own verifier, of which the weaker modes leave some out.
#[derive(Debug)]
struct Verifier {
    /// Without them, any certificate will do.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(&own, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&own, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
