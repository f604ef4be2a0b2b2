//! What the floor has for a group's demand.

use super::Group;
use crate::ledger::Ledger;
use crate::machine::DeviceSet;
use crate::placement::{Choice, Demand};

impl Ledger {
    pub(super) fn fits(&self, group: &Group, devices: DeviceSet) -> bool {
        self.placer.fits(&group.kind.demand, group.eligible, devices)
    }

    /// The devices on which waiting for a release would not help.
    pub(in crate::ledger) fn unfit(&self, demand: &Demand, out_of_service: DeviceSet) -> DeviceSet {
        let Some(share_mib) = demand.share_mib else { return out_of_service };
        let too_full =
            self.machine().all().filter(|slot| self.floor.idle_room_mib(slot) < share_mib);
        out_of_service | self.floor.single_process() | too_full
    }

    /// Those of the `usable` devices that have room now.
    pub(super) fn open(&self, group: &Group, usable: DeviceSet) -> DeviceSet {
        usable & self.floor.free() | self.shared_with_room(group, usable)
    }

    /// Shares are packed, so that whole devices stay free.
    pub(super) fn place(&self, group: &Group, allowed: DeviceSet) -> Option<Choice> {
        let free = self.floor.free();
        let choose =
            |devices| self.placer.choose(&group.kind.demand, group.eligible, devices, free);
        let devices = &self.machine().devices;
        let shared = self.shared_with_room(group, allowed).iter();
        match shared.min_by_key(|&slot| (devices[slot].may_time_out, self.floor.room_mib(slot))) {
            Some(slot) => {
                let mut choice = choose(DeviceSet::only(slot))?;
                let (index, room) = (devices[slot].index, self.floor.room_mib(slot));
                choice.placement.reason =
                    format!("Device {index} is the fullest shared device with room ({room} MiB).");
                Some(choice)
            }
            None if self.fits(group, allowed & free) => choose(allowed & free),
            None => None,
        }
    }

    fn shared_with_room(&self, group: &Group, usable: DeviceSet) -> DeviceSet {
        group.kind.demand.share_mib.map_or(DeviceSet::EMPTY, |share_mib| {
            (usable & self.floor.shared()).filter(|slot| self.floor.room_mib(slot) >= share_mib)
        })
    }
}
