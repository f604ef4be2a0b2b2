//! Asking for devices on several machines.

use axum::Json;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::cluster;
use crate::api::access::Caller;
use crate::api::extract::{Body, NoQuery, Query, header, parse};
use crate::api::listen::Connection;
use crate::api::routes::Shared;
use crate::api::routes::lease_request::Retry;
use crate::api::{ApiError, render, terms};
use crate::cluster::{Application, Order};
use crate::ledger::Standing;
use crate::limits;
use crate::time::seconds;
use crate::wire::{ClusterLease, ClusterLeaseRequest, LeaseState};

/// Lease devices on one or several machines
///
/// All of them or none, and of one model throughout. If they are not free the answer is `busy`,
/// unless `wait_s` or `queue` asks to wait. Keep `lease_token`: no other reply has it.
#[utoipa::path(
    post, path = "/cluster/lease", tag = "cluster", params(Retry), request_body = ClusterLeaseRequest,
    responses(
        (status = 201, description = "Granted, or a repeat that finds its lease no longer queued", body = ClusterLease,
            headers(("Location" = String, description = "The lease's path"))),
        (status = 202, description = "Queued", body = ClusterLease,
            headers(("Location" = String, description = "The lease's path"))),
        (status = 409), (status = 410), (status = 422), (status = 429),
    ),
)]
pub async fn create_cluster_lease(
    State(app): Shared,
    caller: Caller,
    connection: Connection,
    headers: HeaderMap,
    _: Query<NoQuery>,
    Body(fields): Body<Map<String, Value>>,
) -> Result<impl IntoResponse, ApiError> {
    let mut request = read(fields)?;
    let wait_s = request.each.wait_s;
    let terms = terms::terms(request.each.clone(), &app.broker.view())?;
    request.each.wait_s = None;
    let key = header(&headers, "Idempotency-Key")?.map(|text| terms::key_for(text, &request));
    let by_admin = caller.owner.standing == Standing::Admin;
    let application = Application {
        order: Order { id: Uuid::now_v7(), owner: caller.owner.name, by_admin, terms },
        spread: request.spread,
        key: key.transpose()?,
        wait: seconds(wait_s.unwrap_or(0)),
    };
    let _hold = connection.hold()?;
    let (status, token) = app.unless_stopped(cluster(&app)?.admit(application)).await??;
    let lease = ClusterLease { lease_token: Some(token), ..render::cluster_lease(&status) };
    let is_queued = lease.state == LeaseState::Queued;
    let code = if is_queued { StatusCode::ACCEPTED } else { StatusCode::CREATED };
    Ok((code, [(LOCATION, format!("/cluster/leases/{}", lease.id))], Json(lease)))
}

/// In two halves, since serde can neither refuse nor name a field of a flattened struct.
fn read(fields: Map<String, Value>) -> Result<ClusterLeaseRequest, ApiError> {
    let (spread, each): (Map<_, _>, Map<_, _>) = fields
        .into_iter()
        .partition(|(name, _)| ["machines", "match_labels", "same_label"].contains(&&**name));
    let request = ClusterLeaseRequest {
        spread: parse(&Value::from(spread).to_string())?,
        each: parse(&Value::from(each).to_string())?,
    };
    let spread = &request.spread;
    terms::check_range("machines", spread.machines, 1..=limits::MACHINES_PER_LEASE)?;
    terms::check_text("same_label", spread.same_label.as_deref(), 1..=limits::LABEL_KEY_BYTES)?;
    spread.match_labels.iter().try_for_each(terms::check_labels)?;
    if request.each.devices.is_some() {
        return Err(ApiError::invalid(
            "`devices` names devices of one machine. Ask that machine with POST /lease, \
             or send `count` and `match_labels`.",
        ));
    }
    Ok(request)
}
