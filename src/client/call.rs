//! One request, and its repeats.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::error::root_cause;
use super::{Client, Error, Result, limits};

/// A request in the making. Unless it is sent [`once`](Self::once), it must be safe to repeat.
#[must_use]
pub(crate) struct Call<'a> {
    client: &'a Client,
    request: Result<RequestBuilder>,
    timeout: Duration,
    retry_for: Duration,
}

impl Client {
    /// Begins a request to any route. Each element of `path` is escaped as one segment.
    pub(crate) fn call(&self, method: Method, path: &[&str]) -> Call<'_> {
        Call {
            client: self,
            request: self.0.address.url(path).map(|url| self.0.http.request(method, url)),
            timeout: self.0.settings.timeout,
            retry_for: self.0.settings.retry_for,
        }
    }

    pub(crate) fn get(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::GET, path)
    }

    pub(super) fn unreachable(&self, error: &reqwest::Error) -> Error {
        Error::Unreachable { address: self.address(), cause: root_cause(error) }
    }

    pub(super) fn unexpected(&self, status: u16, detail: impl ToString) -> Error {
        Error::Unexpected { address: self.address(), status, detail: detail.to_string() }
    }

    pub(super) async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status().as_u16();
        let body = response.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(&body).map_err(|error| {
            if error.is_data() {
                self.unexpected(status, error)
            } else {
                self.unexpected(status, "the body is not JSON")
            }
        })
    }
}

impl Call<'_> {
    fn with(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { request: self.request.map(change), ..self }
    }

    /// Adds nothing for `None`.
    pub(crate) fn query(self, name: &str, value: Option<impl Serialize>) -> Self {
        self.with(|request| request.query(&[(name, value)]))
    }

    /// Adds nothing for `None`.
    pub(crate) fn header(self, name: &'static str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.with(|request| request.header(name, value.trim())),
            None => self,
        }
    }

    pub(crate) fn json(self, body: &impl Serialize) -> Self {
        self.with(|request| request.json(body))
    }

    /// Allows for a reply that the server holds back this long.
    pub(crate) fn held_for(self, wait: Duration) -> Self {
        Self { timeout: self.timeout.saturating_add(wait), ..self }
    }

    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    pub(crate) fn once(self) -> Self {
        self.retry_for(Duration::ZERO)
    }

    pub(crate) async fn send<T: DeserializeOwned>(self) -> Result<T> {
        let client = self.client;
        self.repeat(|response| client.decode(response)).await
    }

    /// For a body that has no end: the time limit covers the headers alone.
    pub(super) async fn open(self) -> Result<Response> {
        self.repeat(|response| async { Ok(response) }).await
    }

    pub(super) async fn repeat<T, F>(self, read: impl Fn(Response) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let Self { client, request, timeout: limit, retry_for } = self;
        let request = request?.build().map_err(|error| {
            Error::Invalid(format!("a token or key cannot be sent: {}", root_cause(&error)))
        })?;
        let (mut pauses, mut first_failure) = (Pauses::default(), None);
        loop {
            let mut is_absent = false;
            let attempt = async {
                let copy = request.try_clone().expect("no body is a stream");
                let response = client.0.http.execute(copy).await.map_err(|error| {
                    is_absent = error.is_connect() && !client.0.has_answered.load(Relaxed);
                    client.unreachable(&error)
                })?;
                client.0.has_answered.store(true, Relaxed);
                if !response.status().is_success() {
                    return Err(Error::Refused(client.decode(response).await?));
                }
                read(response).await
            };
            let error = match timeout(limit, attempt).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => error,
                Err(_) => {
                    // The time spent waiting counts as time spent failing.
                    first_failure = first_failure.or(Instant::now().checked_sub(limit));
                    Error::Unreachable { address: client.address(), cause: timed_out(limit) }
                }
            };
            // After a cut connection the server may have acted, so the answer is worth waiting for.
            let was_never_there = is_absent && first_failure.is_none();
            let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
            if was_never_there || !error.is_transient() || failing_for >= retry_for {
                return Err(error);
            }
            pauses.pause().await;
        }
    }
}

fn timed_out(limit: Duration) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no answer came in {limit:.0?}"))
}

/// Growing pauses between attempts.
pub(super) struct Pauses(Duration);

impl Default for Pauses {
    fn default() -> Self {
        Self(limits::FIRST_PAUSE)
    }
}

impl Pauses {
    pub async fn pause(&mut self) {
        sleep(self.0).await;
        self.0 = limits::LONGEST_PAUSE.min(self.0 * 2);
    }
}
