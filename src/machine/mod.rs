//! What a machine is made of: devices, and the links between them.

mod architecture;
mod attribute;
mod closest;
mod cpus;
mod device;
mod link;
mod resolve;
mod set;
mod speed;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::attribute::AttributeValue;
pub use self::closest::{ClosestPolicy, Node};
pub use self::cpus::CpuList;
pub use self::device::{ComputeCapability, Device, MigSlice, PciBusId};
pub use self::link::Link;
pub use self::resolve::ResolveError;
pub use self::set::{DeviceSet, Slot};
pub use self::speed::Speed;
use crate::vocabulary::{Mode, Warning, WarningCode};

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

    /// Whether that GPU is here: whole, in slices, or waiting for some.
    pub fn has_card(&self, uuid: &str) -> bool {
        self.devices.iter().any(|device| device.card_uuid() == uuid)
            || self.uncut_cards().any(|warning| warning.device.as_deref() == Some(uuid))
    }

    /// GPUs in MIG mode with no slices, of which there is only a warning.
    pub fn uncut_cards(&self) -> impl Iterator<Item = &Warning> {
        self.warnings.iter().filter(|warning| warning.code == WarningCode::NoMigSlices)
    }

    /// Takes away a device's links to the others.
    pub fn cut_off(&mut self, slot: Slot) {
        for other in (self.all() - DeviceSet::only(slot)).iter() {
            for (from, to) in [(slot, other), (other, slot)] {
                (self.links[from][to], self.access[from][to]) = (None, false);
            }
        }
    }

    /// The safe devices, and in unsafe mode then those that may time out.
    pub fn pool(&self, mode: Mode) -> Vec<Slot> {
        let safe = self.all().filter(|slot| !self.devices[slot].may_time_out);
        let rest = if mode == Mode::Unsafe { self.all() - safe } else { DeviceSet::EMPTY };
        safe.iter().chain(rest.iter()).collect()
    }

    /// Such as `0, 2, 3`, for a message.
    pub fn indices(&self, slots: impl Iterator<Item = Slot>) -> String {
        slots.map(|slot| self.devices[slot].index.to_string()).collect::<Vec<_>>().join(", ")
    }
}
