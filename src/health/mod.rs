//! What samples and driver events say of a device.

mod sample;
#[cfg(test)]
mod tests;
mod usage;
mod verdict;
mod xid;

use std::collections::BTreeMap;

pub use self::sample::{ComputeMode, Process, Recovery, Sample, Vitals};
pub use self::verdict::{DeviceHealth, Fault};
pub use self::xid::XidClass;

/// What an admin can set about the judging of devices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthPolicy {
    /// Memory that no ignored process explains makes a device "in use" above this.
    pub occupied_above_mib: u64,
    /// Command names that may sit on a free device.
    pub ignore_processes: Vec<String>,
    /// Overrides of the built-in table.
    pub xid_classes: BTreeMap<u64, XidClass>,
}

impl Default for HealthPolicy {
    fn default() -> Self {
        Self {
            // Above a desktop's share, and below one CUDA context on a current card.
            occupied_above_mib: 256,
            ignore_processes: vec!["nvidia-cuda-mps-server".into(), "nv-hostengine".into()],
            xid_classes: BTreeMap::new(),
        }
    }
}
