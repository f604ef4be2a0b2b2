//! The safe and unsafe pools, and which is active.

use axum::Json;
use axum::extract::State;

use super::{Answer, Shared};
use crate::api::access::Caller;
use crate::api::extract::{Body, Path};
use crate::api::render;
use crate::broker::Admin;
use crate::ledger::Refusal;
use crate::wire::{Device, Mode, ModeRequest, Pools};

/// List the pools
#[utoipa::path(get, path = "/pools", tag = "devices", responses((status = 200, description = "The pools", body = Pools)))]
pub async fn get_pools(State(app): Shared) -> Answer<Pools> {
    let view = app.machine_view()?;
    let machine = view.machine();
    let indices = |mode| {
        machine.pool(mode).into_iter().map(|slot| machine.devices[slot].index).collect::<Vec<_>>()
    };
    let (safe, r#unsafe) = (indices(Mode::Safe), indices(Mode::Unsafe));
    Ok(Json(Pools {
        mode: view.ledger.mode(),
        may_time_out: r#unsafe[safe.len()..].to_vec(),
        safe,
        r#unsafe,
    }))
}

/// Pick a device by rank
///
/// The device at `slot` modulo the pool's size, so that a worker's number picks its GPU. Nothing is leased.
#[utoipa::path(
    get, path = "/pools/{mode}/{slot}", tag = "devices",
    params(
        ("mode" = Mode, Path, description = "The pool.", example = "safe"),
        ("slot" = u64, Path, description = "From 0; it wraps round.", example = 0),
    ),
    responses((status = 200, description = "The device", body = Device), (status = 404), (status = 409)),
)]
pub async fn get_pool_device(State(app): Shared, Path(path): Path<PoolPath>) -> Answer<Device> {
    let view = app.machine_view()?;
    let pool = view.machine().pool(path.mode);
    let place = path.slot.checked_rem(pool.len()).ok_or(Refusal::NoSafeDevices)?;
    Ok(Json(render::device(&app, &view, pool[place])))
}

#[derive(serde::Deserialize)]
pub struct PoolPath {
    mode: Mode,
    slot: usize,
}

/// Set the default mode
///
/// It applies to requests that name none, queued ones too, and is stored. Granted leases stay.
#[utoipa::path(
    put, path = "/mode", tag = "admin", request_body = ModeRequest,
    responses((status = 200, description = "The pools, with the new mode", body = Pools), (status = 409)),
)]
pub async fn set_mode(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<ModeRequest>,
) -> Answer<Pools> {
    app.machine_view()?;
    app.broker.administer(Admin::SetMode(body.mode), caller.owner.name).await?;
    get_pools(State(app)).await
}
