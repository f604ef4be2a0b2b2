//! Links between devices.
//!
//! A link has one of nvidia-smi's labels: `X`, `NV<n>`, `PIX`, `PXB`, `PHB`, `NODE` or `SYS`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::{LinkCheck, Rejection, open_enum};

/// A device's handle and identity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DeviceId {
    /// Today's index.
    pub index: u32,
    /// Its identity.
    pub uuid: String,
}

/// A device that another can access directly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Peer {
    /// Its index.
    pub index: u32,
    /// Its UUID.
    pub uuid: String,
    /// nvidia-smi's label for the way there.
    pub link: Option<String>,
    /// An estimate, one way.
    pub gb_per_s: Option<f64>,
}

/// The devices that one can access directly, never itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PeerList {
    /// By index.
    pub peers: Vec<Peer>,
}

/// The way from one device to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PeerLink {
    /// Whether the first can access the second directly. A failed check takes this away.
    pub access: bool,
    /// nvidia-smi's label.
    pub link: Option<String>,
    /// An estimate, one way.
    pub gb_per_s: Option<f64>,
    /// The last copy of real data.
    pub check: Option<LinkCheck>,
}

/// Every link in the machine. A row is the device that a copy comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PeerMatrix {
    /// The order of rows and columns.
    pub devices: Vec<DeviceId>,
    /// Direct access; false on the diagonal.
    pub access: Vec<Vec<bool>>,
    /// nvidia-smi's labels: `X`, `NV<n>`, `PIX`, `PXB`, `PHB`, `NODE` or `SYS`.
    pub links: Vec<Vec<Option<String>>>,
    /// Estimates, one way.
    pub gb_per_s: Vec<Vec<Option<f64>>>,
    /// The last copies of real data.
    pub checks: Vec<Vec<Option<LinkCheck>>>,
    /// The last copies between each device and the host.
    pub host_checks: Vec<HostCheck>,
    /// The names of the RDMA NICs.
    pub nics: Vec<String>,
    /// From each device to each NIC.
    pub nic_links: Vec<Vec<Option<String>>>,
}

/// The last copies between a device and the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct HostCheck {
    /// From the device.
    pub to_host: Option<LinkCheck>,
    /// To the device.
    pub from_host: Option<LinkCheck>,
}

/// The outcome of a check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CheckReport {
    /// Every copy that was tried.
    pub copies: Vec<CheckedCopy>,
    /// The devices that were not idle, and why.
    pub skipped: Vec<Rejection>,
}

/// One copy of real data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CheckedCopy {
    /// Null for the host.
    pub source: Option<DeviceId>,
    /// Null for the host.
    pub destination: Option<DeviceId>,
    /// How it went.
    pub check: LinkCheck,
}

open_enum! {
    /// What a node is.
    NodeKind {
        /// A device's memory.
        Device = "device",
        /// The machine's main memory.
        Host = "host",
    }
}

/// A place where memory lives, as seen from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Node {
    /// What it is.
    pub kind: NodeKind,
    /// Null for the host.
    pub index: Option<u32>,
    /// Null for the host.
    pub uuid: Option<String>,
    /// nvidia-smi's label for the way there.
    pub link: Option<String>,
    /// An estimate, one way.
    pub gb_per_s: Option<f64>,
}

/// Every device and the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct NodeList {
    /// Nearest first, beginning with the node itself.
    pub nodes: Vec<Node>,
}
