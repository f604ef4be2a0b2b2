//! Who used how much.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// GPU-hours by owner, live leases included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct UsageReport {
    /// The start of the period, rounded down to the hour; null for all time.
    pub since: Option<Timestamp>,
    /// The end of the period.
    pub until: Timestamp,
    /// The heaviest user first.
    pub owners: Vec<OwnerUsage>,
}

/// One owner's use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct OwnerUsage {
    /// Who.
    pub owner: String,
    /// Hours held times devices; a share counts as its fraction of the device's memory.
    pub gpu_hours: f64,
    /// The part of those in which the devices were seen to be idle.
    pub idle_gpu_hours: f64,
}
