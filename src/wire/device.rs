//! Devices, and what is on them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::{DeviceState, HealthStatus, Warning};

/// A GPU or a MIG slice. Whatever is unknown is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Device {
    /// A handle, which can change when cards come or go. For a GPU it is nvidia-smi's.
    pub index: u32,
    /// Its identity.
    pub uuid: String,
    /// The machine's name.
    pub machine: String,
    /// Its model.
    pub name: Option<String>,
    /// As sysfs spells it.
    pub pci_bus_id: Option<String>,
    /// Such as `9.0`.
    pub compute_capability: Option<String>,
    /// How many SMs it has.
    pub multiprocessors: Option<u32>,
    /// Its highest SM clock.
    pub clock_mhz: Option<u32>,
    /// The memory that CUDA can use.
    pub memory_mib: Option<u64>,
    /// Whether it has a kernel watchdog.
    pub may_time_out: bool,
    /// Null unless it is one known node.
    pub numa_node: Option<u32>,
    /// The nearest CPUs, such as `0-15,32-47`.
    pub cpus: Option<String>,
    /// Present for a MIG slice.
    pub mig: Option<MigSlice>,
    /// Free, healthy, not cordoned and in the active pool.
    pub available: bool,
    /// Kept for a waiter in the queue: those behind it get this device only by backfill.
    pub reserved: bool,
    /// Who is on it.
    pub state: DeviceState,
    /// The leases that hold it.
    pub leases: Vec<DeviceLease>,
    /// While it is `clearing`, the lease that held it last.
    pub last_lease: Option<DeviceLease>,
    /// Whether it works.
    pub health: Health,
    /// Present while an admin keeps it from new grants.
    pub cordon: Option<Cordon>,
    /// The last sample; null on a machine that cannot be sampled.
    pub usage: Option<DeviceUsage>,
    /// Processes that should not be there, and shares that are exceeded.
    pub warnings: Vec<Warning>,
}

/// The machine's devices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DeviceList {
    /// By index; in the pool's order if `mode` was given.
    pub devices: Vec<Device>,
    /// Whether they are simulated.
    pub simulated: bool,
}

/// Which part of which GPU a slice is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct MigSlice {
    /// Such as `1g.10gb`.
    pub profile: String,
    /// The GPU that it is cut from.
    pub parent_uuid: Option<String>,
}

/// A lease on a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DeviceLease {
    /// The lease's id.
    pub id: String,
    /// Its owner.
    pub owner: String,
    /// Its holder.
    pub holder: Option<String>,
    /// Null if it has the whole device.
    pub share_mib: Option<u64>,
}

/// Whether a device works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Health {
    /// The verdict.
    pub status: HealthStatus,
    /// Why, unless it is healthy.
    pub reason: Option<String>,
}

/// An admin's order to make no new grants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Cordon {
    /// Why.
    pub reason: Option<String>,
    /// Who gave it.
    pub by: String,
    /// When.
    pub since: Timestamp,
}

/// What a device was doing when it was last asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DeviceUsage {
    /// Without the driver's own reserve.
    pub memory_used_mib: Option<u64>,
    /// The share of recent time in which a kernel ran.
    pub utilization_percent: Option<u32>,
    /// Of the GPU's die.
    pub temperature_c: Option<u32>,
    /// Of the whole board.
    pub power_w: Option<f64>,
    /// The processes that the driver lists.
    pub processes: Vec<Process>,
    /// When it was asked.
    pub sampled_at: Timestamp,
}

/// A process on a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Process {
    /// As the driver numbers it, which may be in another PID namespace.
    pub pid: u32,
    /// Whose it is.
    pub user: Option<String>,
    /// The program's name, never its arguments.
    pub command: Option<String>,
    /// What it holds on this device.
    pub memory_mib: Option<u64>,
    /// It draws and does not compute.
    pub graphics: bool,
    /// The lease on this device that it runs under, where that can be known.
    pub lease_id: Option<String>,
    /// It is known to belong to none of the device's holders.
    pub foreign: bool,
}

/// A CUDA attribute's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum AttributeValue {
    /// Yes or no.
    Flag(bool),
    /// A count, size, mask or enumeration.
    Number(i64),
}

/// Every attribute that the driver answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct AttributeList {
    /// By CUDA's name, in lower case and without `CU_DEVICE_ATTRIBUTE_`.
    pub attributes: BTreeMap<String, AttributeValue>,
}

/// One attribute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Attribute {
    /// CUDA's name, in lower case and without `CU_DEVICE_ATTRIBUTE_`.
    pub name: String,
    /// The driver's answer.
    pub value: AttributeValue,
}

/// What a device's architecture allows, under CUDA's attribute names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Architecture {
    /// False if this release has no table for it, and the traits come from the attributes.
    pub known: bool,
    /// Such as `Hopper`.
    pub family: Option<String>,
    /// The limits and abilities.
    #[serde(flatten)]
    pub traits: BTreeMap<String, AttributeValue>,
}
