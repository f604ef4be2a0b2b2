//! What a machine is made of: devices, and the links between them.

mod device;
mod link;
mod set;

use serde::{Deserialize, Serialize};

pub use self::device::{ComputeCapability, Device, MigSlice, PciBusId};
pub use self::link::Link;
pub use self::set::{DeviceSet, Slot};
use crate::vocabulary::Warning;

/// The facts that stay fixed until the machine is discovered again.
///
/// Matrices are indexed by [`Slot`], and a row is the side that a copy comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub simulated: bool,
    pub driver_version: Option<String>,
    pub cuda_version: Option<String>,
    /// In rising order of index. A GPU in MIG mode is absent; its slices follow the GPUs.
    pub devices: Vec<Device>,
    pub links: Vec<Vec<Option<Link>>>,
    pub access: Vec<Vec<bool>>,
    pub nics: Vec<String>,
    pub nic_links: Vec<Vec<Option<Link>>>,
    pub warnings: Vec<Warning>,
}

impl Machine {
    pub fn all(&self) -> DeviceSet {
        (0..self.devices.len()).collect()
    }

    pub fn slot_of(&self, uuid: &str) -> Option<Slot> {
        self.devices.iter().position(|device| device.uuid == uuid)
    }
}
