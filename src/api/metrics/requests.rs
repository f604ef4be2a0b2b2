//! Counting requests, with no allocation.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use axum::extract::{MatchedPath, Request};
use axum::http::StatusCode;
use prometheus_client::encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

/// A static, so that no request has to carry a reference to it.
pub(super) static ANSWERED: LazyLock<Family<Answer, Counter>> = LazyLock::new(Family::default);

/// A caller can invent others.
const METHODS: [&str; 5] = ["GET", "POST", "DELETE", "PUT", "HEAD"];

/// A request that is yet to be answered.
pub struct Call {
    method: &'static str,
    route: Route,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub(super) struct Answer {
    method: &'static str,
    route: Route,
    status: u16,
}

impl Call {
    pub fn of(request: &Request) -> Self {
        let method = METHODS.into_iter().find(|known| request.method() == known);
        Self {
            method: method.unwrap_or("other"),
            route: Route(request.extensions().get().cloned()),
        }
    }

    pub fn count(self, status: StatusCode) {
        let Self { method, route } = self;
        ANSWERED.get_or_create(&Answer { method, route, status: status.as_u16() }).inc();
    }
}

/// The pattern, such as `/leases/{id}`, and never the path that was sent.
#[derive(Clone, Debug)]
struct Route(Option<MatchedPath>);

impl Route {
    fn as_str(&self) -> &str {
        self.0.as_ref().map_or("other", MatchedPath::as_str)
    }
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Route {}

impl Hash for Route {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl EncodeLabelValue for Route {
    fn encode(&self, encoder: &mut LabelValueEncoder) -> fmt::Result {
        EncodeLabelValue::encode(&self.as_str(), encoder)
    }
}
