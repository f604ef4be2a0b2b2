//! Roles, and which one each route needs.

use std::fmt;

use axum::http::Method;
use serde::{Deserialize, Serialize};

use crate::cluster::PEER_PATH;

/// Each may do all that the ones before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Sees everything, and changes nothing
    Reader,
    /// Also takes leases, and renews and releases its own
    User,
    /// Also revokes leases, and takes devices in and out of service
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Nobody is identified, so the handler cannot ask for a `Caller`.
    Nothing,
    Role(Role),
    /// The handler must verify the `Lease-Token`. That it is enough keeps a job's lease alive when
    /// the rights that it was taken with are gone: the anonymous caller's, or a revoked token's.
    RoleOrLeaseToken(Role),
    /// The handler must verify the secret, and cannot ask for a `Caller`.
    AdminOrClusterSecret,
}

impl Need {
    /// A route that is not named here is closed: reading it takes a reader, all else an admin.
    pub fn of(method: &Method, route: &str) -> Self {
        match (method.as_str(), route) {
            // The probes, and pages that are the same on every server.
            ("GET" | "HEAD", "/healthz" | "/readyz" | "/openapi.json")
            | ("GET" | "HEAD", "/docs" | "/docs/" | "/docs/{*rest}")
            | ("GET" | "HEAD", "/" | "/assets/{*name}") => Self::Nothing,
            ("GET" | "HEAD", "/leases/{id}" | "/cluster/leases/{id}") => {
                Self::RoleOrLeaseToken(Role::Reader)
            }
            ("GET" | "HEAD", _) | ("POST", "/placement") => Self::Role(Role::Reader),
            ("POST", "/lease" | "/leases" | "/cluster/lease") => Self::Role(Role::User),
            ("POST", "/leases/{id}/renew" | "/cluster/leases/{id}/renew")
            | ("DELETE", "/leases/{id}" | "/cluster/leases/{id}") => {
                Self::RoleOrLeaseToken(Role::User)
            }
            ("POST", PEER_PATH) => Self::AdminOrClusterSecret,
            _ => Self::Role(Role::Admin),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_route_is_closed() {
        assert_eq!(Need::of(&Method::GET, "/new"), Need::Role(Role::Reader));
        for method in [Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            for route in ["/new", "/healthz", "/leases/{id}/new"] {
                assert_eq!(Need::of(&method, route), Need::Role(Role::Admin), "{method} {route}");
            }
        }
    }
}
