//! Devices.

use std::sync::{PoisonError, RwLock};

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, DevicePath, Shared};
use crate::api::extract::{Path, Query};
use crate::api::terms::resolve;
use crate::api::{ApiError, App, render};
use crate::wire::{Device, DeviceList, Mode};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Only this pool, in its order.
    mode: Option<Mode>,
    /// Only those that are available, or only those that are not.
    available: Option<bool>,
}

/// The unfiltered list of the newest view, which every monitor asks for again and again.
#[derive(Default)]
pub struct DeviceListCache(RwLock<Option<(u64, Bytes)>>);

impl DeviceListCache {
    fn get_or_make(&self, serial: u64, make: impl FnOnce() -> Bytes) -> Bytes {
        let cached = self.0.read().unwrap_or_else(PoisonError::into_inner).clone();
        cached.filter(|(of, _)| *of == serial).map(|(_, body)| body).unwrap_or_else(|| {
            let body = make();
            *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some((serial, body.clone()));
            body
        })
    }
}

/// List the devices
#[utoipa::path(
    get, path = "/devices", tag = "devices", params(Filter),
    responses((status = 200, description = "The devices", body = DeviceList)),
)]
pub async fn list_devices(State(app): Shared, Query(filter): Query<Filter>) -> Response {
    app.in_turn(|| device_list(&app, &filter)).await
}

fn device_list(app: &App, filter: &Filter) -> Result<Response, ApiError> {
    let view = app.machine_view()?;
    let make = || {
        let machine = view.machine();
        let mut slots =
            filter.mode.map_or_else(|| machine.all().iter().collect(), |mode| machine.pool(mode));
        slots.retain(|&slot| {
            filter.available.is_none_or(|wanted| view.ledger.is_available(slot) == wanted)
        });
        let devices = slots.into_iter().map(|slot| render::device(app, &view, slot)).collect();
        Bytes::from(
            serde_json::to_vec(&DeviceList { devices, simulated: app.simulated })
                .expect("it is plain data"),
        )
    };
    let body = match filter {
        Filter { mode: None, available: None } => app.device_list.get_or_make(view.serial, make),
        _ => make(),
    };
    Ok(([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], body).into_response())
}

/// Describe a device
#[utoipa::path(
    get, path = "/devices/{device}", tag = "devices", params(DevicePath),
    responses((status = 200, description = "The device", body = Device), (status = 404)),
)]
pub async fn get_device(State(app): Shared, Path(path): Path<DevicePath>) -> Answer<Device> {
    let view = app.machine_view()?;
    Ok(Json(render::device(&app, &view, resolve(&view, &path.device)?)))
}
