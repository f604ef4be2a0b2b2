//! Links between devices.

use axum::Json;
use axum::extract::State;
use axum::response::Response;

use super::{Answer, DevicePath, Shared};
use crate::api::extract::Path;
use crate::api::terms::resolve;
use crate::api::{App, render};
use crate::broker::View;
use crate::machine::{Link, Slot};
use crate::wire::{HostCheck, LinkCheck, Peer, PeerLink, PeerList, PeerMatrix};

/// Show every link
#[utoipa::path(get, path = "/peers", tag = "topology", responses((status = 200, description = "The matrices", body = PeerMatrix)))]
pub async fn get_peer_matrix(State(app): Shared) -> Response {
    app.in_turn(|| peer_matrix(&app)).await
}

fn peer_matrix(app: &App) -> Answer<PeerMatrix> {
    let view = app.machine_view()?;
    let machine = view.machine_as_linked();
    let slots = || machine.all().iter();
    let labels = |rows: &[Vec<Option<Link>>]| {
        rows.iter().map(|row| row.iter().map(|link| link.map(String::from)).collect()).collect()
    };
    let host_check = |slot| HostCheck {
        to_host: check(&view, Some(slot), None),
        from_host: check(&view, None, Some(slot)),
    };
    Ok(Json(PeerMatrix {
        devices: machine.devices.iter().map(render::device_id).collect(),
        access: machine.access.clone(),
        links: labels(&machine.links),
        gb_per_s: slots()
            .map(|from| slots().map(|to| machine.gb_per_s(from, to)).collect())
            .collect(),
        checks: slots()
            .map(|from| slots().map(|to| check(&view, Some(from), Some(to))).collect())
            .collect(),
        host_checks: slots().map(host_check).collect(),
        nics: machine.nics.clone(),
        nic_links: labels(&machine.nic_links),
    }))
}

/// List the devices that one can access directly
#[utoipa::path(
    get, path = "/devices/{device}/peers", tag = "topology", params(DevicePath),
    responses((status = 200, description = "Its peers", body = PeerList), (status = 404)),
)]
pub async fn list_peers(State(app): Shared, Path(path): Path<DevicePath>) -> Answer<PeerList> {
    let view = app.machine_view()?;
    let (machine, from) = (view.machine_as_linked(), resolve(&view, &path.device)?);
    let peers = machine.all().iter().filter(|&to| machine.access[from][to]).map(|to| Peer {
        index: machine.devices[to].index,
        uuid: machine.devices[to].uuid.clone(),
        link: machine.links[from][to].map(String::from),
        gb_per_s: machine.gb_per_s(from, to),
    });
    Ok(Json(PeerList { peers: peers.collect() }))
}

/// Describe the way from one device to another
#[utoipa::path(
    get, path = "/devices/{device}/peers/{other}", tag = "topology",
    params(DevicePath, ("other" = String, Path, description = "Named as `device` is.", example = "1")),
    responses((status = 200, description = "The link", body = PeerLink), (status = 404)),
)]
pub async fn get_peer_link(
    State(app): Shared,
    Path((device, other)): Path<(String, String)>,
) -> Answer<PeerLink> {
    let view = app.machine_view()?;
    let (machine, from, to) =
        (view.machine_as_linked(), resolve(&view, &device)?, resolve(&view, &other)?);
    Ok(Json(PeerLink {
        access: machine.access[from][to],
        link: machine.links[from][to].map(String::from),
        gb_per_s: machine.gb_per_s(from, to),
        check: check(&view, Some(from), Some(to)),
    }))
}

/// `None` is the host.
fn check(view: &View, from: Option<Slot>, to: Option<Slot>) -> Option<LinkCheck> {
    let uuid = |slot: Slot| view.machine().devices[slot].uuid.as_str();
    view.settings.check(from.map(uuid), to.map(uuid)).cloned()
}
