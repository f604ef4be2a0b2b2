//! Errors, as RFC 9457 problem documents.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::{LeaseState, Rejection, open_enum};

open_enum! {
    /// What kind of error this is.
    ProblemCode {
        /// 409. It could be granted later.
        Busy = "busy",
        /// 400 or 405. The request is malformed.
        InvalidRequest = "invalid_request",
        /// 401. The caller must show a valid token.
        Unauthenticated = "unauthenticated",
        /// 403. The caller may not do this.
        Forbidden = "forbidden",
        /// 404. There is no such route, device or lease.
        NotFound = "not_found",
        /// 409. Safe mode was asked of a machine with no safe device.
        NoSafeDevices = "no_safe_devices",
        /// 410. The lease has ended; `lease_state` says how.
        LeaseEnded = "lease_ended",
        /// 413. The body is over the limit.
        TooLarge = "too_large",
        /// 429. The queue is full, or the request alone exceeds a quota.
        OverLimit = "over_limit",
        /// 422. Not even the idle machine could grant it; `rejected` says why.
        Unsatisfiable = "unsatisfiable",
        /// 422. The idempotency key was used with another body.
        IdempotencyConflict = "idempotency_conflict",
        /// 503. No driver, no disk, maintenance, overload or no etcd.
        Unavailable = "unavailable",
    }
}

impl ProblemCode {
    /// The HTTP status that usually goes with the code.
    pub(crate) const fn status(self) -> u16 {
        match self {
            Self::InvalidRequest => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::Busy | Self::NoSafeDevices => 409,
            Self::LeaseEnded => 410,
            Self::TooLarge => 413,
            Self::Unsatisfiable | Self::IdempotencyConflict => 422,
            Self::OverLimit => 429,
            Self::Unavailable | Self::Unrecognized => 503,
        }
    }
}

/// An error, sent as `application/problem+json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
#[non_exhaustive]
pub struct Problem {
    /// The HTTP status in words.
    pub title: String,
    /// The HTTP status.
    pub status: u16,
    /// What kind of error this is.
    pub code: ProblemCode,
    /// The cause and the remedy.
    pub detail: String,
    /// With `unsatisfiable`: why each device was left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Vec<Rejection>>,
    /// With `lease_ended`: how it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_state: Option<LeaseState>,
}

impl Problem {
    /// A problem with the code's usual status.
    pub fn new(code: ProblemCode, detail: impl Into<String>) -> Self {
        Self {
            title: String::new(),
            status: code.status(),
            code,
            detail: detail.into(),
            rejected: None,
            lease_state: None,
        }
    }
}
