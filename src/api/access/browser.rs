//! Keeps web pages from using the rights of an anonymous caller.
//!
//! A page on another site gives itself away by its `Origin`. One whose name has been pointed at
//! this machine counts as the same site, and gives itself away by its `Host`.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};

use crate::api::{ApiError, extract};
use crate::wire::ProblemCode;

/// The names under which the server is called.
pub struct OwnHosts {
    pub machine: Vec<String>,
    /// These may also be an origin, as the name of a proxy that rewrites `Host` is.
    pub allowed: Vec<String>,
}

impl OwnHosts {
    pub(super) fn refuse_other_sites(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let host = extract::header(headers, HOST)?;
        if let Some(name) = host.map(without_port).filter(|name| !self.is_own(name)) {
            return Err(refusal(&format!("The Host {name:?} is not a name of this machine")));
        }
        let Some(origin) = extract::header(headers, ORIGIN)? else { return Ok(()) };
        let is_own = origin.split_once("://").is_some_and(|(_, site)| {
            host.is_some_and(|host| host.eq_ignore_ascii_case(site))
                || is_among(without_port(site), &self.allowed)
        });
        match is_own {
            true => Ok(()),
            false => Err(refusal(&format!("The Origin {origin:?} is another site"))),
        }
    }

    fn is_own(&self, name: &str) -> bool {
        name.parse::<IpAddr>().is_ok()
            || is_among(name, &self.machine)
            || is_among(name, &self.allowed)
    }
}

fn without_port(authority: &str) -> &str {
    match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split([']', '%']).next(),
        None => authority.split(':').next(),
    }
    .unwrap_or_default()
}

fn is_among(name: &str, names: &[String]) -> bool {
    let name = name.trim_end_matches('.');
    names.iter().any(|known| known.trim_end_matches('.').eq_ignore_ascii_case(name))
}

fn refusal(cause: &str) -> ApiError {
    let detail = format!(
        "{cause}, so a web page may be behind this call. Send a token, or start the server with \
         that name in --allow-host."
    );
    ApiError::new(ProblemCode::Forbidden, detail)
}
