//! Who is calling.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::ledger::{Owner, Standing};

pub struct Caller {
    pub owner: Owner,
    /// Anonymous callers share one name, which therefore proves nothing.
    pub authenticated: bool,
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let owner = Owner { name: "anonymous".into(), uid: None, standing: Standing::Admin };
        Ok(Self { owner, authenticated: false })
    }
}
