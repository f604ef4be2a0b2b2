//! etcd, through its JSON gateway.

mod keys;
mod watch;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use reqwest::header::AUTHORIZATION;
use reqwest::{Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

#[cfg(test)]
pub use self::keys::read_value;
pub use self::keys::{Entry, Revision};
pub use self::watch::Listing;
use super::Result;
use crate::client::root_cause;
use crate::limits;
use crate::wire::{Problem, ProblemCode};

pub struct Etcd {
    http: reqwest::Client,
    endpoints: Vec<Url>,
    prefix: String,
    login: Option<Login>,
    token: Mutex<Option<String>>,
    /// Picks the endpoint.
    failures: AtomicUsize,
    /// A watch cannot tell a quiet etcd from a lost one, so it ends when any call fails.
    failed: tokio::sync::Notify,
}

pub struct Login {
    pub user: String,
    pub password: String,
}

/// An etcd lease, by another name: keys that are tied to it vanish with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
pub struct Session(i64);

enum Failure {
    /// It did not act, so another endpoint may be asked.
    Untouched(String),
    Unknown(String),
}

#[derive(Deserialize)]
struct Complaint {
    message: String,
}

impl Etcd {
    pub fn new(
        http: reqwest::Client,
        endpoints: Vec<Url>,
        prefix: &str,
        login: Option<Login>,
    ) -> Self {
        Self {
            http,
            endpoints,
            prefix: format!("{}/", prefix.trim_end_matches('/')),
            login,
            token: Mutex::default(),
            failures: AtomicUsize::new(0),
            failed: tokio::sync::Notify::new(),
        }
    }

    pub async fn open_session(&self) -> Result<Session> {
        #[derive(Deserialize)]
        struct Granted {
            #[serde(rename = "ID", deserialize_with = "integer")]
            id: i64,
        }
        let request = json!({"TTL": limits::MEMBERSHIP.as_secs()});
        Ok(Session(self.call::<Granted>("lease/grant", &request).await?.id))
    }

    /// Tells whether etcd still knows the session.
    pub async fn keep_alive(&self, session: Session) -> Result<bool> {
        let reply: Value = self.call("lease/keepalive", &json!({"ID": session})).await?;
        let result = reply.get("result").ok_or_else(|| unavailable(&reply["error"]["message"]))?;
        Ok(result.get("TTL").is_some())
    }

    /// If this fails, the session lapses by itself.
    pub async fn close_session(&self, session: Session) {
        self.call::<Value>("lease/revoke", &json!({"ID": session})).await.ok();
    }

    async fn call<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T> {
        let reading = self.open(route, body).await?.json();
        let reply = tokio::time::timeout(limits::ETCD_CALL, reading).await.map_err(unavailable)?;
        reply.map_err(|error| unavailable(root_cause(&error)))
    }

    /// Tries each endpoint in turn. A write that may have happened is not repeated.
    async fn open(&self, route: &str, body: &Value) -> Result<Response> {
        let mut cause = String::new();
        // One more, for a token that has run out.
        for _ in 0..self.endpoints.len() + usize::from(self.login.is_some()) {
            let failures = self.failures.load(Relaxed);
            let endpoint = &self.endpoints[failures % self.endpoints.len()];
            let attempt =
                tokio::time::timeout(limits::ETCD_CALL, self.try_at(endpoint, route, body));
            let (why, may_repeat) = match attempt.await {
                Ok(Ok(response)) => return Ok(response),
                Ok(Err(Failure::Untouched(why))) => (why, true),
                Ok(Err(Failure::Unknown(why))) => (why, route != "kv/txn"),
                Err(_) => ("it did not answer in time".into(), route != "kv/txn"),
            };
            cause = format!("{endpoint}: {why}");
            self.token().take();
            // Calls that fail together move on by one endpoint, not by one each.
            if self.failures.compare_exchange(failures, failures + 1, Relaxed, Relaxed).is_ok() {
                self.failed.notify_waiters();
            }
            if !may_repeat {
                break;
            }
        }
        Err(unavailable(cause))
    }

    async fn try_at(&self, endpoint: &Url, route: &str, body: &Value) -> Result<Response, Failure> {
        let mut token = self.token().clone();
        if let (Some(Login { user, password }), None) = (&self.login, &token) {
            let login = json!({"name": user, "password": password});
            let reply = self.post(endpoint, "auth/authenticate", &login, None).await?;
            let reply: Value = reply.json().await.unwrap_or_default();
            token = reply["token"].as_str().map(str::to_owned);
            self.token().clone_from(&token);
        }
        self.post(endpoint, route, body, token).await
    }

    async fn post(
        &self,
        endpoint: &Url,
        route: &str,
        body: &Value,
        token: Option<String>,
    ) -> Result<Response, Failure> {
        let url = format!("{}/v3/{route}", endpoint.as_str().trim_end_matches('/'));
        // Otherwise an endpoint that is cut off from the rest of etcd would keep us waiting.
        let mut request = self.http.post(url).header("Grpc-Metadata-Hasleader", "true").json(body);
        if let Some(token) = token {
            request = request.header(AUTHORIZATION, token);
        }
        let response = request.send().await.map_err(|error| {
            let failure = if error.is_connect() { Failure::Untouched } else { Failure::Unknown };
            failure(root_cause(&error).to_string())
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let text = response.text().await.unwrap_or_default();
        let why = serde_json::from_str(&text).map_or_else(
            |_| format!("{status} {:.200}", text.trim()),
            |complaint: Complaint| complaint.message,
        );
        let is_refusal = status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT;
        Err(if is_refusal { Failure::Untouched(why) } else { Failure::Unknown(why) })
    }

    fn token(&self) -> std::sync::MutexGuard<'_, Option<String>> {
        self.token.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

fn unavailable(cause: impl std::fmt::Display) -> Problem {
    let detail = format!(
        "etcd cannot be used ({cause}). Meanwhile a cluster lease can be read, renewed and \
         released through its members, and each machine leases its own devices."
    );
    Problem::new(ProblemCode::Unavailable, detail)
}

/// The gateway writes 64-bit integers as strings.
fn integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}
