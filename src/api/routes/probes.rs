//! For supervisors and load balancers.

use axum::Json;
use axum::extract::State;

use super::{Answer, Shared};
use crate::api::ApiError;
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
