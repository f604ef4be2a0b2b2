//! Plain HTTP, so that the tests see what any caller sees.

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use super::{PATIENCE, text};

/// A caller of one server.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    agent: Agent,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
}

impl Api {
    pub fn new(url: String) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            // A kept connection would be dead after a restart.
            .max_idle_connections(0)
            .timeout_global(Some(PATIENCE));
        Self { url, agent: config.build().into(), headers: Vec::new() }
    }

    /// The same caller, sending one more header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.push((name.into(), value.into()));
        api
    }

    pub fn try_call(
        &self,
        method: &str,
        path: &str,
        body: impl AsRef<[u8]>,
    ) -> Result<Reply, ureq::Error> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let (head, mut body) = self.agent.run(request.body(body.as_ref())?)?.into_parts();
        let text = body.read_to_string()?;
        let json = serde_json::from_str(&text).unwrap_or_default();
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, text, json })
    }

    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.try_call(method, path, body).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.call("GET", path, "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.call("POST", path, body.to_string())
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.call("PUT", path, body.to_string())
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Reply {
        self.call("DELETE", path, "")
    }

    /// The body of a GET that must succeed.
    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        self.get(path).expect(200)
    }

    /// A lease that must be granted.
    #[track_caller]
    pub fn lease(&self, request: Value) -> Value {
        self.post("/lease", request).expect(201)
    }

    /// A lease as it is now.
    #[track_caller]
    pub fn reread(&self, lease: &Value) -> Value {
        self.read(&format!("/leases/{}", text(&lease["id"])))
    }

    #[track_caller]
    pub fn renew(&self, lease: &Value, body: Value) -> Reply {
        self.holding(lease).post(&format!("/leases/{}/renew", text(&lease["id"])), body)
    }

    #[track_caller]
    pub fn release(&self, lease: &Value) -> Value {
        self.holding(lease).delete(&format!("/leases/{}", text(&lease["id"]))).expect(200)
    }

    #[track_caller]
    pub fn holding(&self, lease: &Value) -> Self {
        self.with("Lease-Token", text(&lease["lease_token"]))
    }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    /// The detail of a problem document.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str) -> String {
        assert_eq!(
            (self.status, self.json["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.text
        );
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(self.json["status"], status);
        text(&self.json["detail"]).to_owned()
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {self:?}")).to_str().unwrap()
    }
}
