//! The routes about the machine.

use std::fmt::Display;

use jiff::Timestamp;
use reqwest::{Method, StatusCode};
use serde::Serialize;

use super::{Client, Result, limits};
use crate::wire::{
    Architecture, Attribute, AttributeList, CheckReport, Device, DeviceList, Machine,
    MaintenanceStatus, Mode, ModeRequest, Node, NodeList, PeerLink, PeerList, PeerMatrix, Pools,
    ProbeStatus, ReasonRequest, UsageReport,
};

/// Which devices to list. The default is all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceFilter {
    /// Those of this pool, in its order.
    pub mode: Option<Mode>,
    /// Those that could be granted now, or those that could not.
    pub available: Option<bool>,
}

/// What makes one node closer than another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClosestPolicy {
    /// The speed of the link.
    #[default]
    Speed,
    /// The next indices in turn, then the host, as in CUDASTF.
    Ring,
}

impl ClosestPolicy {
    fn parameter(self) -> Option<impl Serialize> {
        (self == Self::Ring).then_some("ring")
    }
}

/// The machine. A `device` is an index, a UUID or a unique prefix of one, a PCI bus id, or
/// `"default"`; a `node` is a device or `"host"`.
impl Client {
    /// The machine as a whole.
    pub async fn machine(&self) -> Result<Machine> {
        self.get(&["machine"]).send().await
    }

    /// Its devices, and who is on them.
    pub async fn devices(&self, filter: &DeviceFilter) -> Result<DeviceList> {
        let call = self.get(&["devices"]);
        call.query("mode", filter.mode).query("available", filter.available).send().await
    }

    /// One device.
    pub async fn device(&self, device: impl Display) -> Result<Device> {
        self.get(&["devices", &device.to_string()]).send().await
    }

    /// Every CUDA attribute of a device.
    pub async fn attributes(&self, device: impl Display) -> Result<AttributeList> {
        self.get(&["devices", &device.to_string(), "attributes"]).send().await
    }

    /// One attribute, such as `warp_size`.
    pub async fn attribute(&self, device: impl Display, name: &str) -> Result<Attribute> {
        self.get(&["devices", &device.to_string(), "attributes", name]).send().await
    }

    /// What a device's architecture allows.
    pub async fn architecture(&self, device: impl Display) -> Result<Architecture> {
        self.get(&["devices", &device.to_string(), "arch"]).send().await
    }

    /// The devices that one can access directly.
    pub async fn peers(&self, device: impl Display) -> Result<PeerList> {
        self.get(&["devices", &device.to_string(), "peers"]).send().await
    }

    /// The way from one device to another.
    pub async fn peer_link(&self, from: impl Display, to: impl Display) -> Result<PeerLink> {
        self.get(&["devices", &from.to_string(), "peers", &to.to_string()]).send().await
    }

    /// Every link in the machine.
    pub async fn peer_matrix(&self) -> Result<PeerMatrix> {
        self.get(&["peers"]).send().await
    }

    /// Every node, nearest to `node` first.
    pub async fn closest(&self, node: impl Display, policy: ClosestPolicy) -> Result<NodeList> {
        let call = self.get(&["nodes", &node.to_string(), "closest"]);
        call.query("policy", policy.parameter()).send().await
    }

    /// One of [`Self::closest`]: 0 is the node itself, and `ith` wraps round.
    pub async fn ith_closest(
        &self,
        node: impl Display,
        ith: u64,
        policy: ClosestPolicy,
    ) -> Result<Node> {
        let call = self.get(&["nodes", &node.to_string(), "closest", &ith.to_string()]);
        call.query("policy", policy.parameter()).send().await
    }

    /// The devices' indices, by whether their kernels may time out.
    pub async fn pools(&self) -> Result<Pools> {
        self.get(&["pools"]).send().await
    }

    /// The device at `slot` modulo the pool's size.
    pub async fn pool_device(&self, mode: Mode, slot: u64) -> Result<Device> {
        self.get(&["pools", &mode.to_string(), &slot.to_string()]).send().await
    }

    /// GPU-hours by owner, since a moment or for all time.
    pub async fn usage(&self, since: Option<Timestamp>) -> Result<UsageReport> {
        self.get(&["usage"]).query("since", since).send().await
    }

    /// Succeeds if the server is alive. It is asked once.
    pub async fn alive(&self) -> Result<ProbeStatus> {
        self.get(&["healthz"]).once().send().await
    }

    /// Succeeds if the server's driver and store are well. It is asked once.
    pub async fn ready(&self) -> Result<ProbeStatus> {
        self.get(&["readyz"]).once().send().await
    }

    /// The metrics, in Prometheus's text format.
    pub async fn metrics(&self) -> Result<String> {
        let read = |response: reqwest::Response| async {
            response.text().await.map_err(|error| self.unreachable(&error))
        };
        self.get(&["metrics"]).repeat(read).await
    }
}

/// For admins.
impl Client {
    /// Copies real data over every link between idle devices, which can take minutes.
    pub async fn check_peers(&self) -> Result<CheckReport> {
        let call = self.call(Method::POST, &["peers", "check"]);
        call.held_for(limits::CHECK_TIMEOUT).once().send().await
    }

    /// Sets the mode of requests that name none.
    pub async fn set_mode(&self, mode: Mode) -> Result<Pools> {
        self.call(Method::PUT, &["mode"]).json(&ModeRequest { mode }).send().await
    }

    /// Keeps a device from new grants.
    pub async fn cordon(&self, device: impl Display, reason: Option<&str>) -> Result<Device> {
        let call = self.call(Method::PUT, &["devices", &device.to_string(), "cordon"]);
        call.json(&ReasonRequest { reason: reason.map(str::to_owned) }).send().await
    }

    /// Lifts a cordon.
    pub async fn uncordon(&self, device: impl Display) -> Result<Device> {
        self.call(Method::DELETE, &["devices", &device.to_string(), "cordon"]).send().await
    }

    /// Clears a device's fault after repair. The whole UUID of a device that has left the machine
    /// ends the warning about it, and gives `None`.
    pub async fn clear_fault(&self, device: impl Display) -> Result<Option<Device>> {
        let read = |response: reqwest::Response| async {
            match response.status() {
                StatusCode::NO_CONTENT => Ok(None),
                _ => self.decode(response).await,
            }
        };
        self.call(Method::DELETE, &["devices", &device.to_string(), "fault"]).repeat(read).await
    }

    /// Stops new grants, and has the server close every driver handle.
    pub async fn begin_maintenance(&self, reason: Option<&str>) -> Result<MaintenanceStatus> {
        let body = ReasonRequest { reason: reason.map(str::to_owned) };
        self.call(Method::PUT, &["maintenance"]).json(&body).send().await
    }

    /// Has the server discover the machine again, and go back to granting.
    pub async fn end_maintenance(&self) -> Result<MaintenanceStatus> {
        self.call(Method::DELETE, &["maintenance"]).send().await
    }
}
