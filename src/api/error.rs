//! The one place where inner errors become HTTP.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::ledger::Refusal;
use crate::limits;
use crate::machine::ResolveError;
use crate::wire::{Problem, ProblemCode};

pub const PROBLEM_JSON: &str = "application/problem+json";

#[derive(Debug)]
pub struct ApiError {
    problem: Box<Problem>,
    retry_after_s: u64,
}

impl ApiError {
    pub fn new(code: ProblemCode, detail: impl Into<String>) -> Self {
        Problem::new(code, detail).into()
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(ProblemCode::InvalidRequest, detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(ProblemCode::Unavailable, detail)
    }

    pub fn with_status(mut self, status: StatusCode) -> Self {
        self.problem.status = status.as_u16();
        self
    }
}

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self { problem: Box::new(problem), retry_after_s: 1 }
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        *error.problem
    }
}

impl From<ResolveError> for ApiError {
    fn from(error: ResolveError) -> Self {
        match error {
            ResolveError::Unknown(detail) => Self::new(ProblemCode::NotFound, detail),
            ResolveError::Ambiguous(detail) => Self::invalid(detail),
        }
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Busy { detail, clears_in } => {
                // A release may come at any time, so a far deadline is no reason to stay away.
                let pause = clears_in.unwrap_or(limits::RETRY_AFTER).min(limits::RETRY_AFTER);
                Self {
                    retry_after_s: pause.as_secs().max(1),
                    ..Self::new(ProblemCode::Busy, detail)
                }
            }
            Refusal::NoSafeDevices => Self::new(
                ProblemCode::NoSafeDevices,
                "Every device here may time out, so safe mode has none. Use the mode \"unsafe\".",
            ),
            Refusal::Unsatisfiable(why) => Problem {
                rejected: Some(why.rejected),
                ..Problem::new(ProblemCode::Unsatisfiable, why.detail)
            }
            .into(),
            Refusal::OverLimit(detail) => Self::new(ProblemCode::OverLimit, detail),
            Refusal::Invalid(detail) => Self::invalid(detail),
            Refusal::KeyConflict => Self::new(
                ProblemCode::IdempotencyConflict,
                "This Idempotency-Key was used with another body. Send the same body, or a new key.",
            ),
            Refusal::NoSuchLease(id) => Self::new(
                ProblemCode::NotFound,
                format!(
                    "There is no lease {id}. GET /leases lists the live ones; ended ones are pruned in time."
                ),
            ),
            Refusal::Ended(lease) => {
                let how = lease
                    .ending
                    .as_ref()
                    .map(|ending| format!(" at {:.0} ({})", ending.at, ending.reason));
                let detail = format!(
                    "The lease was {}{}. Its devices may be another's now: stop using them, and ask for a new lease.",
                    lease.state,
                    how.unwrap_or_default()
                );
                Problem {
                    lease_state: Some(lease.state),
                    ..Problem::new(ProblemCode::LeaseEnded, detail)
                }
                .into()
            }
            Refusal::Unavailable(cause) => Self::unavailable(&*cause),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self { mut problem, retry_after_s } = self;
        let status =
            StatusCode::from_u16(problem.status).unwrap_or(StatusCode::SERVICE_UNAVAILABLE);
        problem.title = status.canonical_reason().unwrap_or_default().to_owned();
        let mut response = (status, [(CONTENT_TYPE, PROBLEM_JSON)], Json(&problem)).into_response();
        response.headers_mut().extend(match problem.code {
            ProblemCode::Busy | ProblemCode::Unavailable => {
                Some((RETRY_AFTER, retry_after_s.into()))
            }
            ProblemCode::Unauthenticated => {
                Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            _ => None,
        });
        response
    }
}
