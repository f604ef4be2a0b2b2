//! The machine as a whole.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Cordon;
use crate::vocabulary::{Mode, Warning};

/// The machine that the server owns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Machine {
    /// Its name.
    pub name: String,
    /// Whether its devices are simulated.
    pub simulated: bool,
    /// Whether it was started with `--etcd`, so that the routes under `/cluster` answer.
    pub clustered: bool,
    /// The server's release.
    pub version: String,
    /// Such as `580.178.04`.
    pub driver_version: Option<String>,
    /// The newest CUDA that the driver runs, such as `13.0`.
    pub cuda_version: Option<String>,
    /// How many devices it offers.
    pub device_count: u32,
    /// How many leases wait.
    pub queue_length: u32,
    /// For requests that name no mode.
    pub mode: Mode,
    /// Present during maintenance.
    pub maintenance: Option<Cordon>,
    /// What an admin should know.
    pub warnings: Vec<Warning>,
}

/// The devices' indices, by whether their kernels may time out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Pools {
    /// The active pool.
    pub mode: Mode,
    /// Those with no kernel watchdog.
    pub safe: Vec<u32>,
    /// The safe ones, then those that may time out.
    pub r#unsafe: Vec<u32>,
    /// Those with a kernel watchdog.
    pub may_time_out: Vec<u32>,
}

/// Whether the machine is in maintenance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct MaintenanceStatus {
    /// Present during maintenance.
    pub maintenance: Option<Cordon>,
    /// Leases that still hold devices, whose jobs would block a reset.
    pub active_leases: u32,
}

/// The answer of a probe that passed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ProbeStatus {
    /// `ok`.
    pub status: String,
}
