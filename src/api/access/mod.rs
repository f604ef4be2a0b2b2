//! Who is calling, and whether they may. Every route stands behind the [`Gate`].

mod anonymous;
mod browser;
mod role;
mod token_file;
mod tokens;
mod unix;

use std::future::ready;
use std::sync::Arc;

use axum::extract::{FromRequestParts, MatchedPath, Request};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use axum::routing::Route;
use futures_util::future::Either;
use tower::Service;

pub use self::anonymous::{Anonymous, Exposure};
pub use self::browser::OwnHosts;
pub use self::role::{Need, Role};
pub use self::token_file::{TokenFile, TokenRecord};
pub use self::tokens::Tokens;
pub use self::unix::UnixAdmins;
use super::listen::Line;
use super::{ApiError, Endpoint, extract};
use crate::cluster::SECRET_HEADER;
use crate::ledger::{Owner, Standing};
use crate::wire::ProblemCode;

const ANONYMOUS: &str = "anonymous";

/// A caller whom the gate has let through.
#[derive(Clone)]
pub struct Caller {
    pub owner: Owner,
    /// Anonymous callers share one name, which therefore proves nothing.
    pub authenticated: bool,
    pub role: Option<Role>,
}

impl Caller {
    fn new(name: Arc<str>, uid: Option<u32>, role: Option<Role>) -> Self {
        let standing = if role == Some(Role::Admin) { Standing::Admin } else { Standing::User };
        Self { authenticated: &*name != ANONYMOUS, owner: Owner { name, uid, standing }, role }
    }

    fn anonymous(role: Option<Role>) -> Self {
        thread_local!(static NAME: Arc<str> = ANONYMOUS.into());
        Self::new(NAME.with(Arc::clone), None, role)
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(parts.extensions.get().cloned().expect("a route that is open to all has no caller"))
    }
}

pub struct Gate {
    pub tokens: Tokens,
    pub anonymous: Option<Anonymous>,
    pub exposure: Exposure,
    pub own_hosts: OwnHosts,
    /// How to get a token.
    pub token_hint: String,
}

impl Gate {
    pub(super) fn before(&'static self, mut route: Route) -> impl Endpoint {
        tower::service_fn(move |mut request: Request| match self.admit(&mut request) {
            Ok(()) => Either::Left(route.call(request)),
            Err(refusal) => Either::Right(ready(Ok(refusal.into_response()))),
        })
    }

    pub fn anonymous(&self) -> Anonymous {
        self.anonymous.unwrap_or_else(|| self.exposure.anonymous(self.tokens.exist()))
    }

    fn admit(&self, request: &mut Request) -> Result<(), ApiError> {
        let route = request.extensions().get().map_or("", MatchedPath::as_str);
        let has_header = |name| request.headers().contains_key(name);
        let caller = match Need::of(request.method(), route) {
            Need::Nothing => return Ok(()),
            Need::AdminOrClusterSecret if has_header(SECRET_HEADER) => return Ok(()),
            Need::AdminOrClusterSecret => self.require(request, Role::Admin)?,
            Need::RoleOrLeaseToken(_) if has_header("lease-token") => {
                self.identify(request).unwrap_or_else(|_| Caller::anonymous(None))
            }
            Need::Role(role) | Need::RoleOrLeaseToken(role) => self.require(request, role)?,
        };
        request.extensions_mut().insert(caller);
        Ok(())
    }

    fn require(&self, request: &Request, needed: Role) -> Result<Caller, ApiError> {
        let caller = self.identify(request)?;
        match caller.role >= Some(needed) {
            true => Ok(caller),
            false => Err(self.refusal(request, &caller, needed)),
        }
    }

    /// By a token, else by the socket, else not at all.
    fn identify(&self, request: &Request) -> Result<Caller, ApiError> {
        if let Some(credentials) = extract::header(request.headers(), AUTHORIZATION)? {
            return self.bearer(credentials);
        }
        if let Some(user) = request.extensions().get().and_then(Line::unix_user) {
            return Ok(user.clone());
        }
        let role = self.anonymous();
        // What is offered to a whole network, by whatever name, is no secret from a web page.
        if role == Anonymous::Admin || (role == Anonymous::Reader && self.exposure.loopback) {
            self.own_hosts.refuse_other_sites(request.headers())?;
        }
        Ok(Caller::anonymous(role.into()))
    }

    fn bearer(&self, credentials: &str) -> Result<Caller, ApiError> {
        let detail = match credentials.split_once(' ') {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                if let Some(caller) = self.tokens.holder(token.trim()) {
                    return Ok(caller);
                }
                format!("The token is unknown here, or revoked. For a new one: {}", self.token_hint)
            }
            _ => "The header Authorization must be `Bearer`, a space and a token.".into(),
        };
        Err(ApiError::new(ProblemCode::Unauthenticated, detail))
    }

    fn refusal(&self, request: &Request, caller: &Caller, needed: Role) -> ApiError {
        let lack = format!("{} {} needs the role {needed}", request.method(), request.uri().path());
        let has = caller.role.map_or("none".into(), |role| format!("the role {role}"));
        if caller.authenticated {
            let name = &caller.owner.name;
            let detail = format!("{lack}, and {name} has {has}. Ask an admin for such a token.");
            return ApiError::new(ProblemCode::Forbidden, detail);
        }
        let socket = self.exposure.socket.as_ref();
        let socket = socket.map(|path| format!(", or call over unix:{}", path.display()));
        let detail = format!(
            "{lack}, and a caller with no token has {has}. Send the header \
             `Authorization: Bearer TOKEN` (the command line sends LESSOR_TOKEN){}. For a token: {}",
            socket.unwrap_or_default(),
            self.token_hint,
        );
        ApiError::new(ProblemCode::Unauthenticated, detail)
    }
}
