//! Asking for devices.

use axum::Json;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use utoipa::{IntoParams, IntoResponses};
use uuid::Uuid;

use super::{Answer, Shared};
use crate::api::access::Caller;
use crate::api::extract::{Body, NoQuery, Query, header};
use crate::api::listen::Connection;
use crate::api::{ApiError, App, render, terms};
use crate::ledger::{Refusal, Request};
use crate::time::seconds;
use crate::wire::{Lease, LeaseRequest, LeaseState, PlacementPreview};

#[derive(IntoResponses)]
pub enum Admitted {
    /// Granted, or a repeat that finds its lease no longer queued
    #[response(status = 201, headers(("Location" = String, description = "The lease's path")))]
    Granted(Lease),
    /// Queued
    #[response(status = 202, headers(("Location" = String, description = "The lease's path")))]
    Queued(Lease),
}

impl IntoResponse for Admitted {
    fn into_response(self) -> Response {
        let (status, lease) = match self {
            Self::Granted(lease) => (StatusCode::CREATED, lease),
            Self::Queued(lease) => (StatusCode::ACCEPTED, lease),
        };
        (status, [(LOCATION, format!("/leases/{}", lease.id))], Json(lease)).into_response()
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Retry<'a> {
    /// Makes a retry safe: a repeat gets the same lease and token. Per owner, up to 256 bytes, and
    /// as secret as the token. Keys that sort by time, such as UUIDv7, cost the server least.
    #[param(rename = "Idempotency-Key", value_type = Option<String>, nullable = false)]
    key: Option<&'a str>,
}

/// Lease devices
///
/// Grants the best-connected devices that meet the request. If they are not free the answer is
/// `busy`, unless `wait_s` or `queue` asks to wait. Keep `lease_token`: no other reply has it.
#[utoipa::path(
    post, path = "/lease", tag = "leases", params(Retry), request_body = LeaseRequest,
    responses(Admitted, (status = 404), (status = 409), (status = 410), (status = 422), (status = 429)),
)]
pub async fn create_lease(
    State(app): Shared,
    caller: Caller,
    connection: Connection,
    headers: HeaderMap,
    _: Query<NoQuery>,
    Body(body): Body<LeaseRequest>,
) -> Result<Admitted, ApiError> {
    let retry = Retry { key: header(&headers, "Idempotency-Key")? };
    let key = retry.key.map(|text| terms::idempotency_key(text, &body)).transpose()?;
    let wait = seconds(body.wait_s.unwrap_or(0));
    let request = Request { key, waits: !wait.is_zero(), ..request(&app, caller, body)? };
    let new_id = request.id;
    let pending = match wait.is_zero() {
        true => app.broker.request(request, wait).await?,
        false => {
            let _hold = connection.hold()?;
            app.unless_stopped(app.broker.request(request, wait)).await??
        }
    };
    let lease = pending.deliver();
    if lease.id == new_id && lease.state.has_ended() {
        return Err(Refusal::Ended(lease).into());
    }
    let reply = Lease {
        lease_token: Some(app.lease_tokens.issue(lease.id)),
        ..render::lease(&app, &app.broker.view(), &lease)
    };
    Ok(if lease.state == LeaseState::Queued {
        Admitted::Queued(reply)
    } else {
        Admitted::Granted(reply)
    })
}

/// Lease devices, at the collection's path
///
/// The same as `POST /lease`.
#[utoipa::path(
    post, path = "/leases", tag = "leases", params(Retry), request_body = LeaseRequest,
    responses(Admitted, (status = 404), (status = 409), (status = 410), (status = 422), (status = 429)),
)]
pub async fn add_lease(
    app: Shared,
    caller: Caller,
    connection: Connection,
    headers: HeaderMap,
    query: Query<NoQuery>,
    body: Body<LeaseRequest>,
) -> Result<Admitted, ApiError> {
    create_lease(app, caller, connection, headers, query, body).await
}

/// Ask what a request would get
///
/// Grants nothing, and answers at once with the devices or with the error that a lease would meet.
#[utoipa::path(
    post, path = "/placement", tag = "leases", request_body = LeaseRequest,
    responses(
        (status = 200, description = "The choice, and why each other device was left out", body = PlacementPreview),
        (status = 404), (status = 409), (status = 422), (status = 429),
    ),
)]
pub async fn preview_placement(
    State(app): Shared,
    caller: Caller,
    _: Query<NoQuery>,
    Body(body): Body<LeaseRequest>,
) -> Answer<PlacementPreview> {
    let view = app.broker.view();
    let request = request(&app, caller, body)?;
    if let Some(cause) = view.unready() {
        return Err(Refusal::Unavailable(cause).into());
    }
    let preview = view.ledger.preview(request)?;
    let devices = preview
        .choice
        .ring
        .iter()
        .map(|&slot| render::leased_device(&view.machine().devices[slot]));
    Ok(Json(PlacementPreview {
        devices: devices.collect(),
        placement: preview.choice.placement,
        rejected: preview.rejected,
    }))
}

fn request(app: &App, caller: Caller, body: LeaseRequest) -> Result<Request, ApiError> {
    // With no machine known, a named device is not "unknown": the driver is at fault.
    let view = if body.devices.is_some() { app.machine_view()? } else { app.broker.view() };
    Ok(Request {
        id: Uuid::now_v7(),
        owner: caller.owner,
        terms: terms::terms(body, &view)?,
        key: None,
        waits: false,
    })
}
