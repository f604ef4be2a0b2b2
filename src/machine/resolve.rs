//! From what a person calls a device to the device.

use super::{DeviceSet, Machine, PciBusId, Slot};

/// Each holds a whole sentence, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResolveError {
    #[error("{0}")]
    Unknown(String),
    #[error("{0}")]
    Ambiguous(String),
}

impl Machine {
    /// Finds a device by index, PCI bus id, UUID or unique prefix of a UUID.
    pub fn resolve(&self, name: &str) -> Result<Slot, ResolveError> {
        let matches = self.called(name.trim());
        match (matches.first(), matches.len()) {
            (Some(slot), 1) => Ok(slot),
            (None, _) => Err(ResolveError::Unknown(format!(
                "No device is called {name:?}; give an index, a UUID or a PCI bus id \
                 that GET /devices lists."
            ))),
            _ => Err(ResolveError::Ambiguous(format!(
                "{name:?} fits devices {}; give an index or a whole UUID.",
                self.indices(matches.iter())
            ))),
        }
    }

    fn called(&self, name: &str) -> DeviceSet {
        let all = self.all();
        // Were digits also tried as a prefix, a wrong index would quietly mean another device.
        if name.bytes().all(|byte| byte.is_ascii_digit()) {
            let index = name.parse().ok();
            return all.filter(|slot| Some(self.devices[slot].index) == index);
        }
        if let Ok(bus_id) = name.parse::<PciBusId>() {
            return all.filter(|slot| self.devices[slot].pci_bus_id == Some(bus_id));
        }
        let spellings = |slot: Slot| {
            let uuid = self.devices[slot].uuid.as_str();
            [uuid, uuid.split_once('-').map_or(uuid, |(_kind, bare)| bare)].into_iter()
        };
        let whole = all.filter(|slot| spellings(slot).any(|uuid| uuid.eq_ignore_ascii_case(name)));
        if !whole.is_empty() {
            return whole;
        }
        all.filter(|slot| {
            spellings(slot)
                .filter_map(|uuid| uuid.get(..name.len()))
                .any(|prefix| prefix.eq_ignore_ascii_case(name))
        })
    }
}
