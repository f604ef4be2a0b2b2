//! The cluster, which any of its machines answers for.

mod lease;
mod lease_request;
mod machines;
mod peer;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::{ApiError, App};
use crate::cluster::{Cluster, PEER_PATH};

pub fn all() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(lease_request::create_cluster_lease))
        .routes(routes!(lease::list_cluster_leases))
        .routes(routes!(lease::get_cluster_lease, lease::release_cluster_lease))
        .routes(routes!(lease::renew_cluster_lease))
        .routes(routes!(machines::list_cluster_machines))
        .routes(routes!(machines::forget_cluster_machine))
        .routes(routes!(machines::list_cluster_machine_devices))
        .routes(routes!(machines::list_cluster_devices))
        // Between machines only, so it is no part of the published API.
        .route(PEER_PATH, axum::routing::post(peer::answer))
}

fn cluster(app: &App) -> Result<&Arc<Cluster>, ApiError> {
    app.cluster.as_ref().ok_or_else(|| {
        ApiError::unavailable(
            "This machine is in no cluster. Start its server with --etcd and --advertise.",
        )
    })
}
