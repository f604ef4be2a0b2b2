//! For supervisors, load balancers and Prometheus.

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use prometheus_client::encoding::prometheus_text;

use super::{Answer, Shared};
use crate::api::{ApiError, metrics};
use crate::wire::ProbeStatus;

/// Is the server alive?
#[utoipa::path(get, path = "/healthz", tag = "monitoring", responses((status = 200, description = "It is", body = ProbeStatus)))]
pub async fn get_liveness() -> Json<ProbeStatus> {
    Json(ProbeStatus { status: "ok".into() })
}

/// Can the server grant leases?
///
/// Yes while driver and store are well, however busy the devices are. Otherwise 503, with the cause.
#[utoipa::path(get, path = "/readyz", tag = "monitoring", responses((status = 200, description = "It can", body = ProbeStatus)))]
pub async fn get_readiness(State(app): Shared) -> Answer<ProbeStatus> {
    match app.broker.view().unready() {
        Some(cause) => Err(ApiError::unavailable(&*cause)),
        None => Ok(get_liveness().await),
    }
}

/// Scrape the metrics
///
/// They are there even while driver or store are not.
#[utoipa::path(
    get, path = "/metrics", tag = "monitoring",
    responses((
        status = 200, description = "Prometheus's text format", body = String, content_type = "text/plain",
        example = "# TYPE lessor_leases gauge\nlessor_leases{state=\"active\"} 3.0\n",
    )),
)]
pub async fn get_metrics(State(app): Shared) -> Response {
    app.in_turn(|| ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], metrics::exposition(&app)))
        .await
}
