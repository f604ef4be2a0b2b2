//! What is round every request: an id for its reply and the log, a count, and a net for panics.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::time::Instant;

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tracing::Instrument;
use uuid::Uuid;

use super::metrics::Call;
use super::{ApiError, Endpoint};
use crate::limits;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub fn around(mut inner: impl Endpoint) -> impl Endpoint {
    tower::service_fn(move |request| answer(request, &mut inner))
}

/// Keeps the caller's own id, if it sent one. Queries, headers and bodies are never logged.
fn answer<E: Endpoint>(
    request: Request,
    inner: &mut E,
) -> impl Future<Output = Result<Response, Infallible>> + use<E> {
    let sent = request
        .headers()
        .get(REQUEST_ID)
        .filter(|id| id.len() <= limits::TEXT_BYTES && id.to_str().is_ok());
    let id = sent.cloned().unwrap_or_else(fresh_id);
    let span = tracing::debug_span!("request", id = id.to_str().ok(), method = %request.method(), path = request.uri().path());
    let began = (!span.is_disabled()).then(Instant::now);
    let call = Call::of(&request);
    let routed = AssertUnwindSafe(inner.call(request)).catch_unwind();
    let answered = routed.map(move |outcome| {
        let Ok(mut response) = outcome.unwrap_or_else(|_| Ok(panicked()));
        let took = began.map(|began| tracing::field::debug(began.elapsed()));
        tracing::debug!(status = response.status().as_u16(), took, "answered");
        call.count(response.status());
        response.headers_mut().insert(REQUEST_ID, id);
        Ok(response)
    });
    answered.instrument(span)
}

fn panicked() -> Response {
    ApiError::unavailable("The server met a bug, which its log describes. Please report it.")
        .with_status(StatusCode::INTERNAL_SERVER_ERROR)
        .into_response()
}

fn fresh_id() -> HeaderValue {
    HeaderValue::from_str(Uuid::now_v7().simple().encode_lower(&mut Uuid::encode_buffer()))
        .expect("hex digits")
}
