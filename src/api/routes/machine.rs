//! The machine as a whole.

use axum::Json;
use axum::extract::State;

use super::{Answer, Shared};
use crate::api::access::Caller;
use crate::api::extract::{Body, NoQuery, Query};
use crate::api::terms::check_text;
use crate::api::{ApiError, render};
use crate::broker::{Admin, DriverState, View};
use crate::limits;
use crate::wire::{Machine, MaintenanceStatus, ReasonRequest};

/// Describe the machine
#[utoipa::path(get, path = "/machine", tag = "devices", responses((status = 200, description = "The machine", body = Machine)))]
pub async fn get_machine(State(app): Shared) -> Answer<Machine> {
    let view = app.machine_view()?;
    let machine = view.machine();
    Ok(Json(Machine {
        name: app.name.clone(),
        simulated: app.simulated,
        clustered: app.cluster.is_some(),
        version: env!("CARGO_PKG_VERSION").into(),
        driver_version: machine.driver_version.clone(),
        cuda_version: machine.cuda_version.clone(),
        device_count: render::count(machine.devices.len()),
        queue_length: render::count(view.ledger.queue_length()),
        mode: view.ledger.mode(),
        maintenance: view.settings.maintenance.as_ref().map(render::order),
        warnings: view.warnings(),
    }))
}

/// Begin maintenance
///
/// Stops new grants and closes every driver handle, so that a GPU reset or a MIG change can run.
/// Leases stay, and can be renewed and released. It lasts across restarts.
#[utoipa::path(
    put, path = "/maintenance", tag = "admin", request_body = ReasonRequest,
    responses((status = 200, description = "The driver is closed", body = MaintenanceStatus)),
)]
pub async fn begin_maintenance(
    State(app): Shared,
    caller: Caller,
    _: Query<NoQuery>,
    Body(body): Body<ReasonRequest>,
) -> Answer<MaintenanceStatus> {
    check_text("reason", body.reason.as_deref(), 0..=limits::TEXT_BYTES)?;
    app.broker
        .administer(Admin::BeginMaintenance { reason: body.reason }, caller.owner.name)
        .await?;
    let settled =
        |view: &View| view.driver == DriverState::Closed || view.settings.maintenance.is_none();
    let view = app.broker.view_when(limits::DRIVER_CLOSE, settled).await.ok_or_else(|| {
        ApiError::unavailable("Maintenance has begun, but a call into the driver does not return. Try again, or reboot.")
    })?;
    Ok(Json(status(&view)))
}

/// End maintenance
///
/// Discovers the machine again, and answers when that is done. `/readyz` tells how it went.
#[utoipa::path(
    delete, path = "/maintenance", tag = "admin",
    responses((status = 200, description = "Maintenance has ended", body = MaintenanceStatus)),
)]
pub async fn end_maintenance(State(app): Shared, caller: Caller) -> Answer<MaintenanceStatus> {
    app.broker.administer(Admin::EndMaintenance, caller.owner.name).await?;
    app.broker.view_when(limits::DRIVER_CLOSE, |view| view.driver != DriverState::Starting).await;
    Ok(Json(status(&app.broker.view())))
}

fn status(view: &View) -> MaintenanceStatus {
    MaintenanceStatus {
        maintenance: view.settings.maintenance.as_ref().map(render::order),
        active_leases: render::count(view.ledger.leases().len() - view.ledger.queue_length()),
    }
}
