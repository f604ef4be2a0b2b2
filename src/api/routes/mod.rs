//! A file per resource. A route and its spec are registered together.

mod admin;
mod attributes;
mod caller;
mod check;
mod cluster;
mod devices;
mod events;
mod lease;
mod lease_list;
mod lease_request;
mod machine;
mod nodes;
mod peers;
mod pools;
mod probes;
mod readings;
mod usage;

use std::sync::Arc;

use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::devices::DeviceListCache;
pub use self::nodes::Policy as ClosestPolicy;
pub use self::usage::Format as UsageFormat;
use super::{ApiError, App, spec};

type Shared = axum::extract::State<Arc<App>>;
type Answer<T> = Result<axum::Json<T>, ApiError>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct DevicePath {
    /// An index, a UUID or a unique prefix of one, a PCI bus id, or `default`.
    #[param(example = "0")]
    device: String,
}

pub fn all() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::with_openapi(spec::Root::openapi())
        .routes(routes!(lease_request::create_lease))
        .routes(routes!(lease_list::list_leases, lease_request::add_lease))
        .routes(routes!(lease::get_lease, lease::release_lease))
        .routes(routes!(lease::renew_lease))
        .routes(routes!(lease_request::preview_placement))
        .routes(routes!(machine::get_machine))
        .routes(routes!(devices::list_devices))
        .routes(routes!(devices::get_device))
        .routes(routes!(attributes::list_attributes))
        .routes(routes!(attributes::get_attribute))
        .routes(routes!(attributes::get_architecture))
        .routes(routes!(pools::get_pools))
        .routes(routes!(pools::get_pool_device))
        .routes(routes!(peers::get_peer_matrix))
        .routes(routes!(peers::list_peers))
        .routes(routes!(peers::get_peer_link))
        .routes(routes!(nodes::list_closest_nodes))
        .routes(routes!(nodes::get_closest_node))
        .routes(routes!(check::check_peers))
        .merge(cluster::all())
        .routes(routes!(pools::set_mode))
        .routes(routes!(admin::cordon_device, admin::uncordon_device))
        .routes(routes!(admin::clear_fault))
        .routes(routes!(machine::begin_maintenance, machine::end_maintenance))
        .routes(routes!(caller::get_caller))
        .routes(routes!(probes::get_liveness))
        .routes(routes!(probes::get_readiness))
        .routes(routes!(probes::get_metrics))
        .routes(routes!(events::follow_events))
        .routes(routes!(usage::get_usage))
        .routes(routes!(readings::list_readings))
}
