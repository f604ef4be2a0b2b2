//! A client's settings.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reqwest::Certificate;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;

use super::error::root_cause;
use super::{Address, Client, Error, Result, Shared, limits};

/// Sets up a [`Client`].
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    address: Option<String>,
    token: Option<String>,
    ca_cert: Option<PathBuf>,
    pub(super) timeout: Duration,
    pub(super) retry_for: Duration,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            address: None,
            token: None,
            ca_cert: None,
            timeout: limits::TIMEOUT,
            retry_for: limits::RETRY_FOR,
        }
    }
}

impl ClientBuilder {
    /// Starts from `LESSOR_URL`, `LESSOR_TOKEN` and `LESSOR_CA_CERT`. An empty one counts as unset.
    pub fn from_env() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        Self {
            address: variable("LESSOR_URL"),
            token: variable("LESSOR_TOKEN"),
            ca_cert: variable("LESSOR_CA_CERT").map(PathBuf::from),
            ..Self::default()
        }
    }

    /// `http://HOST:PORT`, `https://HOST:PORT`, `HOST:PORT`, `HOST` or `unix:PATH`.
    ///
    /// The default is `/run/lessor/lessor.sock` if it exists, else `http://127.0.0.1:7460`.
    pub fn address(self, address: impl Into<String>) -> Self {
        Self { address: Some(address.into()), ..self }
    }

    /// The bearer token that says who calls.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// A PEM file of the authorities to trust in place of the system's.
    pub fn ca_cert(self, path: impl Into<PathBuf>) -> Self {
        Self { ca_cert: Some(path.into()), ..self }
    }

    /// How long one attempt may take, beyond any wait that it asks for. The default is 30 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How long a call is repeated while its errors [are transient](Error::is_transient). The
    /// default is 10 s. A server that has never answered this client gets one attempt to connect.
    pub fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// Checks the settings. Nothing is sent yet.
    pub fn build(self) -> Result<Client> {
        let address = self.address.as_deref().map_or_else(Address::usual, str::parse)?;
        install_cryptography();

        let mut http = reqwest::Client::builder()
            .user_agent(concat!("lessor/", env!("CARGO_PKG_VERSION")))
            .default_headers(self.headers()?)
            .connect_timeout(limits::CONNECT_TIMEOUT)
            // A redirect would take a lease's token to another host.
            .redirect(Policy::none());
        if address.is_local() {
            http = http.no_proxy();
        }
        #[cfg(unix)]
        if let Some(socket) = &address.socket {
            http = http.unix_socket(socket.as_path());
        }
        if !address.uses_tls() {
            // The system's roots are slow to load, and a container may have none.
            http = http.tls_certs_only([]);
        } else if let Some(path) = &self.ca_cert {
            http = http.tls_certs_only(authorities(path)?);
        }

        let http = http.build().map_err(|error| {
            let cause = root_cause(&error);
            Error::Invalid(format!("cannot set up TLS ({cause}): name a CA in LESSOR_CA_CERT"))
        })?;
        Ok(Client(Arc::new(Shared { http, address, settings: self, has_answered: false.into() })))
    }

    fn headers(&self) -> Result<HeaderMap> {
        let Some(token) = &self.token else { return Ok(HeaderMap::new()) };
        let mut value =
            HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
                Error::Invalid(
                    "the token holds a line break or control code: copy it again".to_owned(),
                )
            })?;
        value.set_sensitive(true);
        Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
    }
}

pub(crate) fn install_cryptography() {
    // This fails only if the program has chosen a provider, which then serves us too.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn authorities(path: &Path) -> Result<Vec<Certificate>> {
    let invalid = |cause: &dyn fmt::Display| {
        Error::Invalid(format!("cannot use {} as a CA certificate: {cause}", path.display()))
    };
    let file = std::fs::read(path).map_err(|error| invalid(&error))?;
    let pem = String::from_utf8_lossy(&file);
    match Certificate::from_pem_bundle(pem.trim_start_matches('\u{feff}').as_bytes()) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(invalid(&"it must be PEM text that begins -----BEGIN CERTIFICATE-----")),
    }
}

/// Leaves the token out.
impl fmt::Debug for ClientBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ClientBuilder")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
