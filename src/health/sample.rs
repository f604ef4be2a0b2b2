//! What the driver says of a device at one moment. Whatever it cannot say is `None`.

use serde::{Deserialize, Serialize};

use crate::time::Now;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub uuid: String,
    /// Taken before the first query, so that the sample proves something about all later time.
    pub began: Now,
    /// Without the driver's own reserve.
    pub memory_used_mib: Option<u64>,
    pub processes: Vec<Process>,
    /// Absent from a probe, which asks for memory and processes alone.
    pub vitals: Option<Vitals>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// As the driver numbers it, which may be in another PID namespace.
    pub pid: u32,
    /// It draws and does not compute.
    pub graphics: bool,
    pub memory_mib: Option<u64>,
    /// This and what follows are known only if `pid` is seen here to have the GPU open.
    pub uid: Option<u32>,
    pub user: Option<String>,
    /// The program's name, never its arguments.
    pub command: Option<String>,
    /// `LESSOR_LEASE_ID` in its environment.
    pub lease_id: Option<uuid::Uuid>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vitals {
    pub utilization_percent: Option<u32>,
    pub temperature_c: Option<u32>,
    pub power_w: Option<f64>,
    pub compute_mode: Option<ComputeMode>,
    /// The driver answers that the GPU is lost, or needs a reset before it can be asked.
    pub lost: bool,
    /// An unexpected error from a query that normally works.
    pub error: Option<String>,
    /// Since the driver loaded; lifetime counts say nothing of today.
    pub uncorrected_ecc_errors: Option<u64>,
    pub row_remap_failed: bool,
    /// A row with an uncorrectable error awaits the reset that will retire it.
    pub row_remap_pending: bool,
    /// The GPU belongs to a fabric that has not finished, or has failed, its set-up.
    pub fabric_unfinished: bool,
    pub recovery: Option<Recovery>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ComputeMode {
    Default,
    ExclusiveProcess,
    Prohibited,
}

/// The action that the driver itself asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recovery {
    None,
    ResetGpu,
    RebootNode,
    DrainPeerTraffic,
    DrainAndReset,
    Other(u64),
}
