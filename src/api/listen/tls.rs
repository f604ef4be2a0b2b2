//! HTTPS.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use axum::Router;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::Session;
use crate::api::ApiError;
use crate::limits;

/// The first byte that a TLS client sends.
const HANDSHAKE: u8 = 22;

pub fn tls_acceptor(certificate: &Path, key: &Path) -> anyhow::Result<TlsAcceptor> {
    let chain = read_pem(certificate, |pem| {
        let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
        ensure!(!chain.is_empty(), "it must be PEM text with -----BEGIN CERTIFICATE-----");
        Ok(chain)
    })?;
    let secret = read_pem(key, |pem| {
        PrivateKeyDer::from_pem_slice(pem).context("it must be a PEM key with no passphrase")
    })?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, secret)
        .with_context(|| {
            let (key, certificate) = (key.display(), certificate.display());
            format!("{key} must be the key of the first certificate in {certificate}")
        })?;
    Ok(Arc::new(config).into())
}

fn read_pem<T>(path: &Path, parse: fn(&[u8]) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let read = || parse(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.as_bytes());
    read().with_context(|| format!("cannot use {} for TLS", path.display()))
}

impl Session {
    pub(super) async fn over_tls(self, stream: TcpStream, tls: TlsAcceptor) {
        let mut first = [0];
        let Ok(Ok(1)) = timeout(limits::REQUEST_TIME, stream.peek(&mut first)).await else {
            return;
        };
        if first != [HANDSHAKE] {
            let refuse = async || ApiError::invalid("This port speaks TLS. Call it with https://.");
            return Self { router: Router::new().fallback(refuse), ..self }.over(stream).await;
        }
        match timeout(limits::REQUEST_TIME, tls.accept(stream)).await {
            Ok(Ok(stream)) => self.over(stream).await,
            Ok(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
            Err(_) => tracing::debug!("a TLS handshake took too long"),
        }
    }
}
