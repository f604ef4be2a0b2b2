//! An id for each request, in its reply and on its lines in the log.

use std::time::Instant;

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use uuid::Uuid;

use crate::limits;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Keeps the caller's own id, if it sent one. Queries, headers and bodies are never logged.
pub async fn request(request: Request, next: Next) -> Response {
    let sent = request
        .headers()
        .get(REQUEST_ID)
        .filter(|id| id.len() <= limits::TEXT_BYTES && id.to_str().is_ok());
    let id = sent.cloned().unwrap_or_else(fresh_id);
    let span = tracing::debug_span!("request", id = id.to_str().ok(), method = %request.method(), path = request.uri().path());
    let began = Instant::now();
    let mut response = next.run(request).instrument(span.clone()).await;
    tracing::debug!(parent: &span, status = response.status().as_u16(), took = ?began.elapsed(), "answered");
    response.headers_mut().insert(REQUEST_ID, id);
    response
}

fn fresh_id() -> HeaderValue {
    HeaderValue::from_str(Uuid::now_v7().simple().encode_lower(&mut Uuid::encode_buffer()))
        .expect("hex digits")
}
