//! The state of devices and their links.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::open_enum;

open_enum! {
    /// Who is on a device.
    DeviceState {
        /// No lease, and not in use.
        Free = "free",
        /// One lease has all of it.
        Leased = "leased",
        /// Leases have shares of its memory.
        Shared = "shared",
        /// Its last lease ended, and no sample begun since shows it unused.
        Clearing = "clearing",
        /// In use with no lease.
        Occupied = "occupied",
    }
}

open_enum! {
    /// Whether a device works.
    HealthStatus {
        /// No fault is known.
        Healthy = "healthy",
        /// It is not granted until the fault ends.
        Faulty = "faulty",
        /// The driver is not answering.
        Unknown = "unknown",
    }
}

open_enum! {
    /// How a copy of real data over a link went.
    CheckStatus {
        /// The data arrived intact.
        Passed = "passed",
        /// The copy was refused, came back wrong or did not end.
        Failed = "failed",
    }
}

/// The result of copying real data over one link, one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct LinkCheck {
    /// How it went.
    pub status: CheckStatus,
    /// The measured speed. It changes no ranking.
    pub gb_per_s: Option<f64>,
    /// What went wrong.
    pub detail: Option<String>,
    /// When the copy ran.
    pub checked_at: jiff::Timestamp,
}

/// A device's memory and use at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Reading {
    /// When it was asked.
    pub sampled_at: jiff::Timestamp,
    /// Without the driver's own reserve.
    pub memory_used_mib: Option<u64>,
    /// The share of recent time in which a kernel ran.
    pub utilization_percent: Option<u32>,
}
