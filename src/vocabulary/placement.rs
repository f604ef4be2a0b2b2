//! Why devices were chosen or left out.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::open_enum;

open_enum! {
    /// Why a device was left out.
    RejectionCode {
        /// Others suit the request better.
        Outranked = "outranked",
        /// The request names other devices.
        NotRequested = "not_requested",
        /// It may time out, and the mode is safe.
        MayTimeOut = "may_time_out",
        /// Its memory is too small, or unknown.
        Memory = "memory",
        /// Its compute capability is too low, or unknown.
        ComputeCapability = "compute_capability",
        /// It is another model.
        Model = "model",
        /// It is a MIG slice and none was asked for, or the reverse, or has another profile.
        Mig = "mig",
        /// It is not linked well enough to enough others.
        Connectivity = "connectivity",
        /// Its compute mode allows one process, so it cannot be shared.
        ComputeMode = "compute_mode",
        /// A lease holds it.
        Leased = "leased",
        /// Shares hold it.
        Shared = "shared",
        /// Its last job has not let go yet.
        Clearing = "clearing",
        /// It is in use with no lease.
        Occupied = "occupied",
        /// It has a fault.
        Faulty = "faulty",
        /// An admin cordoned it.
        Cordoned = "cordoned",
        /// It is kept for a waiter.
        Reserved = "reserved",
    }
}

/// A device that was left out, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Rejection {
    /// The device's index.
    pub index: u32,
    /// The device's UUID.
    pub uuid: String,
    /// Why.
    pub code: RejectionCode,
    /// The same for a person.
    pub detail: String,
}

/// Where a set of devices lies in the machine, and why it was chosen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Placement {
    /// The estimated slowest hop of the ring, one way. Null for one device.
    pub ring_gb_per_s: Option<f64>,
    /// The known NUMA nodes of the devices.
    pub numa_nodes: Vec<u32>,
    /// The CPUs nearest to the devices, such as `0-15,32-47`.
    pub cpus: Option<String>,
    /// The RDMA NICs nearest to the devices.
    pub nics: Vec<String>,
    /// Why these devices, in a sentence.
    pub reason: String,
    /// False when a bounded search chose among too many devices to rank every set.
    pub exact: bool,
}
