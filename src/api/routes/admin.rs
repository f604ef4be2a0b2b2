//! Taking one device out of service, and back in.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::{Answer, DevicePath, Shared};
use crate::api::access::Caller;
use crate::api::extract::{Body, NoQuery, Path, Query};
use crate::api::terms::{check_text, resolve};
use crate::api::{ApiError, App, render};
use crate::broker::Admin;
use crate::limits;
use crate::wire::{Device, ReasonRequest};

/// Cordon a device
///
/// No new grants there until the cordon is deleted. Its leases stay. It lasts across restarts.
#[utoipa::path(
    put, path = "/devices/{device}/cordon", tag = "admin", params(DevicePath), request_body = ReasonRequest,
    responses((status = 200, description = "The device", body = Device), (status = 404)),
)]
pub async fn cordon_device(
    State(app): Shared,
    caller: Caller,
    Path(path): Path<DevicePath>,
    _: Query<NoQuery>,
    Body(ReasonRequest { reason }): Body<ReasonRequest>,
) -> Answer<Device> {
    check_text("reason", reason.as_deref(), 0..=limits::TEXT_BYTES)?;
    administer(&app, caller, &path.device, |device| Admin::Cordon { device, reason }).await
}

/// Lift a cordon
#[utoipa::path(
    delete, path = "/devices/{device}/cordon", tag = "admin", params(DevicePath),
    responses((status = 200, description = "The device", body = Device), (status = 404)),
)]
pub async fn uncordon_device(
    State(app): Shared,
    caller: Caller,
    Path(path): Path<DevicePath>,
) -> Answer<Device> {
    administer(&app, caller, &path.device, |device| Admin::Uncordon { device }).await
}

/// Clear a fault after repair
///
/// A fault that the driver still reports stays. With the whole UUID of a device that has left the
/// machine, this ends the warning about it.
#[utoipa::path(
    delete, path = "/devices/{device}/fault", tag = "admin", params(DevicePath),
    responses(
        (status = 200, description = "The device", body = Device),
        (status = 204, description = "The missing device is forgotten"),
        (status = 404),
    ),
)]
pub async fn clear_fault(
    State(app): Shared,
    caller: Caller,
    Path(DevicePath { device }): Path<DevicePath>,
) -> Result<Response, ApiError> {
    let settings = app.broker.view().settings.clone();
    let missing = settings.missing.keys().find(|uuid| uuid.eq_ignore_ascii_case(&device));
    if let Some(device) = missing.cloned() {
        app.broker.administer(Admin::ClearFault { device }, caller.owner.name).await?;
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(administer(&app, caller, &device, |device| Admin::ClearFault { device })
        .await
        .into_response())
}

async fn administer(
    app: &App,
    caller: Caller,
    name: &str,
    order: impl FnOnce(String) -> Admin,
) -> Answer<Device> {
    let before = app.machine_view()?;
    let uuid = &before.machine().devices[resolve(&before, name)?].uuid;
    app.broker.administer(order(uuid.clone()), caller.owner.name).await?;
    let after = app.machine_view()?;
    Ok(Json(render::device(app, &after, resolve(&after, uuid)?)))
}
