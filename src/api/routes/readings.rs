//! The last minutes of each device.

use axum::Json;
use axum::extract::State;
use axum::response::Response;

use super::{Answer, Shared};
use crate::api::App;
use crate::wire::{DeviceReadings, ReadingList};

/// List recent readings of memory and use
///
/// Those of the last five minutes, a few seconds apart. They are not stored: scrape `/metrics` for
/// a longer history.
#[utoipa::path(
    get, path = "/readings", tag = "monitoring",
    responses((status = 200, description = "The readings", body = ReadingList)),
)]
pub async fn list_readings(State(app): Shared) -> Response {
    app.in_turn(|| reading_list(&app)).await
}

fn reading_list(app: &App) -> Answer<ReadingList> {
    let view = app.machine_view()?;
    let devices = view.machine().devices.iter().map(|device| DeviceReadings {
        index: device.index,
        uuid: device.uuid.clone(),
        readings: view.readings.of(&device.uuid).cloned().collect(),
    });
    Ok(Json(ReadingList { devices: devices.collect() }))
}
