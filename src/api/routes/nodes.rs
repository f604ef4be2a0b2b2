//! Places where memory lives, by distance.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Shared};
use crate::api::extract::{Path, Query};
use crate::api::terms::resolve;
use crate::api::{ApiError, App};
use crate::machine::{self, ClosestPolicy};
use crate::wire::{Node, NodeKind, NodeList};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct NodePath {
    /// `host`, or a device by any of its names.
    #[param(example = "0")]
    node: String,
}

#[derive(Deserialize)]
pub struct IthPath {
    node: String,
    ith: usize,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Ordering {
    /// `distance` if absent. `ring` is CUDASTF's order: the next indices in turn, then the host.
    policy: Option<Policy>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ClosestPolicy)]
pub enum Policy {
    Distance,
    Ring,
}

/// List the nodes, nearest first
///
/// The node itself, the peers that it can access by falling speed, the host, then the devices that
/// it reaches only through the host.
#[utoipa::path(
    get, path = "/nodes/{node}/closest", tag = "topology", params(NodePath, Ordering),
    responses((status = 200, description = "Every device and the host", body = NodeList), (status = 404)),
)]
pub async fn list_closest_nodes(
    State(app): Shared,
    Path(path): Path<NodePath>,
    Query(ordering): Query<Ordering>,
) -> Answer<NodeList> {
    Ok(Json(NodeList { nodes: closest(&app, &path.node, ordering)? }))
}

/// Pick the ith nearest node
#[utoipa::path(
    get, path = "/nodes/{node}/closest/{ith}", tag = "topology",
    params(NodePath, ("ith" = u64, Path, description = "0 is the node itself, and it wraps round.", example = 1), Ordering),
    responses((status = 200, description = "The node", body = Node), (status = 404)),
)]
pub async fn get_closest_node(
    State(app): Shared,
    Path(path): Path<IthPath>,
    Query(ordering): Query<Ordering>,
) -> Answer<Node> {
    let mut nodes = closest(&app, &path.node, ordering)?;
    Ok(Json(nodes.swap_remove(path.ith % nodes.len())))
}

fn closest(app: &App, name: &str, ordering: Ordering) -> Result<Vec<Node>, ApiError> {
    let view = app.machine_view()?;
    let origin = if name.eq_ignore_ascii_case("host") {
        machine::Node::Host
    } else {
        machine::Node::Device(resolve(&view, name)?)
    };
    let policy = match ordering.policy {
        None | Some(Policy::Distance) => ClosestPolicy::Distance,
        Some(Policy::Ring) => ClosestPolicy::Ring,
    };
    let nodes = view.machine_as_linked().closest(origin, policy).into_iter().map(|neighbour| {
        let (kind, device) = match neighbour.node {
            machine::Node::Device(slot) => (NodeKind::Device, Some(&view.machine().devices[slot])),
            machine::Node::Host => (NodeKind::Host, None),
        };
        Node {
            kind,
            index: device.map(|device| device.index),
            uuid: device.map(|device| device.uuid.clone()),
            link: neighbour.link.map(String::from),
            gb_per_s: neighbour.gb_per_s,
        }
    });
    Ok(nodes.collect())
}
