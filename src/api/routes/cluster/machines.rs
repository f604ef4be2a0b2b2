//! The cluster's machines and their devices.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;

use super::cluster;
use crate::api::access::Caller;
use crate::api::extract::{NoQuery, Path, Query};
use crate::api::routes::{Answer, Shared};
use crate::wire::{ClusterDeviceList, ClusterMachineList, DeviceList};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct MachinePath {
    /// The machine's name.
    #[param(example = "gpu-07")]
    name: String,
}

/// List the cluster's machines
///
/// Each is asked now, and has three seconds to answer.
#[utoipa::path(
    get, path = "/cluster/machines", tag = "cluster",
    responses((status = 200, description = "The machines", body = ClusterMachineList)),
)]
pub async fn list_cluster_machines(
    State(app): Shared,
    _: Query<NoQuery>,
) -> Answer<ClusterMachineList> {
    Ok(Json(cluster(&app)?.machines().await?))
}

/// Forget a machine that has left
///
/// Until then it is listed as not reachable, and requests may wait for it.
#[utoipa::path(
    delete, path = "/cluster/machines/{name}", tag = "cluster", params(MachinePath),
    responses(
        (status = 200, description = "The machines that remain", body = ClusterMachineList),
        (status = 404), (status = 409),
    ),
)]
pub async fn forget_cluster_machine(
    State(app): Shared,
    caller: Caller,
    Path(MachinePath { name }): Path<MachinePath>,
) -> Answer<ClusterMachineList> {
    let cluster = cluster(&app)?;
    cluster.forget(&name).await?;
    tracing::info!(machine = name, by = &*caller.owner.name, "machine forgotten");
    Ok(Json(cluster.machines().await?))
}

/// List one machine's devices
#[utoipa::path(
    get, path = "/cluster/machines/{name}/devices", tag = "cluster", params(MachinePath),
    responses((status = 200, description = "The devices", body = DeviceList), (status = 404)),
)]
pub async fn list_cluster_machine_devices(
    State(app): Shared,
    Path(path): Path<MachinePath>,
    _: Query<NoQuery>,
) -> Answer<DeviceList> {
    Ok(Json(cluster(&app)?.devices_of(&path.name).await?))
}

/// List the cluster's devices
#[utoipa::path(
    get, path = "/cluster/devices", tag = "cluster",
    responses((status = 200, description = "The devices, and who did not answer", body = ClusterDeviceList)),
)]
pub async fn list_cluster_devices(
    State(app): Shared,
    _: Query<NoQuery>,
) -> Answer<ClusterDeviceList> {
    Ok(Json(cluster(&app)?.devices().await?))
}
