//! What a device can do.

use axum::Json;
use axum::extract::State;

use super::{Answer, DevicePath, Shared};
use crate::api::extract::Path;
use crate::api::terms::resolve;
use crate::api::{ApiError, render};
use crate::wire::{Architecture, Attribute, AttributeList, ProblemCode};

/// List a device's CUDA attributes
#[utoipa::path(
    get, path = "/devices/{device}/attributes", tag = "devices", params(DevicePath),
    responses((status = 200, description = "Every attribute that the driver answers", body = AttributeList), (status = 404)),
)]
pub async fn list_attributes(
    State(app): Shared,
    Path(path): Path<DevicePath>,
) -> Answer<AttributeList> {
    let view = app.machine_view()?;
    let device = &view.machine().devices[resolve(&view, &path.device)?];
    Ok(Json(AttributeList {
        attributes: device.typed_attributes().map(render::attribute).collect(),
    }))
}

/// Read one CUDA attribute
#[utoipa::path(
    get, path = "/devices/{device}/attributes/{name}", tag = "devices",
    params(DevicePath, ("name" = String, Path, description = "In any letter case, with or without `CU_DEVICE_ATTRIBUTE_`.", example = "warp_size")),
    responses((status = 200, description = "The attribute", body = Attribute), (status = 404)),
)]
pub async fn get_attribute(
    State(app): Shared,
    Path((device, name)): Path<(String, String)>,
) -> Answer<Attribute> {
    let view = app.machine_view()?;
    let device = &view.machine().devices[resolve(&view, &device)?];
    let wanted = name.to_ascii_lowercase();
    let wanted = wanted.trim_start_matches("cu_device_attribute_");
    let (name, value) = device.typed_attributes().find(|(name, _)| *name == wanted).map(render::attribute).ok_or_else(|| {
        let index = device.index;
        let detail = format!("Device {index} has no attribute {name:?}. GET /devices/{index}/attributes lists those it has.");
        ApiError::new(ProblemCode::NotFound, detail)
    })?;
    Ok(Json(Attribute { name, value }))
}

/// Describe a device's architecture
#[utoipa::path(
    get, path = "/devices/{device}/arch", tag = "devices", params(DevicePath),
    responses((status = 200, description = "What the architecture allows", body = Architecture), (status = 404)),
)]
pub async fn get_architecture(
    State(app): Shared,
    Path(path): Path<DevicePath>,
) -> Answer<Architecture> {
    let view = app.machine_view()?;
    let architecture = view.machine().devices[resolve(&view, &path.device)?].architecture();
    Ok(Json(Architecture {
        known: architecture.known,
        family: architecture.family.map(str::to_owned),
        traits: architecture.traits.into_iter().map(render::attribute).collect(),
    }))
}
