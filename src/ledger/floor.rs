//! The devices as the ledger sees them: who is on each, and whether it can be given.

use std::sync::Arc;

use super::footprint::Footprint;
use super::{Lease, LeaseId};
use crate::limits;
use crate::machine::{DeviceSet, Machine, Slot};
use crate::time::Uptime;
use crate::vocabulary::{DeviceState, RejectionCode};

/// What the world outside the ledger says of a device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Condition {
    pub trouble: Option<Trouble>,
    /// When the sample began. None on a device that cannot be sampled, which is never `clearing`.
    pub sampled: Option<Uptime>,
    pub in_use: bool,
    pub used_mib: u64,
    /// The part of that which no job is known to have.
    pub background_mib: u64,
    pub single_process: bool,
}

/// A fault or a cordon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trouble {
    pub code: RejectionCode,
    /// Completes "device 3 …".
    pub detail: String,
}

#[derive(Clone, Default)]
struct Bay {
    memory_mib: u64,
    holders: Vec<LeaseId>,
    promised_mib: u64,
    vacated: Option<(Uptime, Arc<Lease>)>,
    condition: Condition,
    footprint: Footprint,
}

impl Bay {
    fn state(&self) -> DeviceState {
        match self.holders.is_empty() {
            false if self.promised_mib > 0 => DeviceState::Shared,
            false => DeviceState::Leased,
            true if self.vacated.is_some() => DeviceState::Clearing,
            true if self.condition.in_use => DeviceState::Occupied,
            true => DeviceState::Free,
        }
    }

    fn room_mib(&self, used_mib: u64, leavers: usize, freed_mib: u64) -> u64 {
        if self.holders.len() - leavers >= limits::SHARES_PER_DEVICE {
            return 0;
        }
        self.memory_mib.saturating_sub(self.promised_mib.max(used_mib) - freed_mib)
    }
}

#[derive(Clone, Default)]
pub struct Floor {
    bays: Arc<Vec<Arc<Bay>>>,
    // The same facts as sets, which is how the queue asks for them.
    free: DeviceSet,
    shared: DeviceSet,
    clearing: DeviceSet,
    troubled: DeviceSet,
    single_process: DeviceSet,
}

impl Floor {
    /// An empty floor for another machine, on which devices go on clearing, or being occupied.
    pub fn moved(&self, from: &Machine, to: &Machine) -> Self {
        let bays = to.devices.iter().map(|device| {
            let before = from.slot_of(&device.uuid).map(|slot| &self.bays[slot]);
            Arc::new(Bay {
                memory_mib: device.memory_mib.unwrap_or(0),
                vacated: before.and_then(|bay| bay.vacated.clone()),
                condition: before.map(|bay| bay.condition.clone()).unwrap_or_default(),
                footprint: before.map(|bay| bay.footprint).unwrap_or_default(),
                ..Bay::default()
            })
        });
        let mut floor = Self { bays: Arc::new(bays.collect()), ..Self::default() };
        to.all().iter().for_each(|slot| floor.edit(slot, |_| {}));
        floor
    }

    pub fn seat(&mut self, lease: &Lease) {
        for slot in lease.slots.iter() {
            self.edit(slot, |bay| {
                bay.holders.push(lease.id);
                bay.promised_mib += lease.share_mib().unwrap_or(0);
            });
        }
    }

    pub fn unseat(&mut self, lease: &Lease) {
        for slot in lease.slots.iter() {
            self.edit(slot, |bay| {
                bay.holders.retain(|&id| id != lease.id);
                bay.promised_mib -= lease.share_mib().unwrap_or(0);
            });
        }
    }

    /// Keeps the devices of an ended lease back until a later sample shows them unused.
    pub fn vacate(&mut self, lease: &Arc<Lease>, now: Uptime) {
        for slot in lease.slots.iter() {
            if self.bays[slot].condition.sampled.is_some() {
                self.edit(slot, |bay| match lease.share_mib() {
                    Some(mib) if !bay.holders.is_empty() => bay.footprint.share_ended(mib, now),
                    _ => bay.vacated = Some((now, lease.clone())),
                });
            }
        }
    }

    /// Tells whether the news could matter to a waiter.
    pub fn observe(&mut self, slot: Slot, condition: Condition) -> bool {
        let summary = |floor: &Self| {
            let rooms = [
                floor.room_mib(slot),
                floor.room_without_mib(slot, 0, 0),
                floor.idle_room_mib(slot),
            ];
            (floor.free, floor.clearing, floor.troubled, floor.single_process, rooms)
        };
        let before = summary(self);
        self.edit(slot, |bay| {
            let seen_unused =
                |since| !condition.in_use && condition.sampled.is_none_or(|began| began >= since);
            bay.vacated.take_if(|(since, _)| seen_unused(*since));
            bay.footprint.measure(&condition, bay.promised_mib);
            bay.condition = condition;
            if bay.state() == DeviceState::Free {
                bay.footprint.was_idle();
            }
        });
        summary(self) != before
    }

    pub fn state(&self, slot: Slot) -> DeviceState {
        self.bays[slot].state()
    }

    pub fn holders(&self, slot: Slot) -> &[LeaseId] {
        &self.bays[slot].holders
    }

    pub fn last_holder(&self, slot: Slot) -> Option<&Arc<Lease>> {
        self.bays[slot].vacated.as_ref().map(|(_, lease)| lease)
    }

    pub fn trouble(&self, slot: Slot) -> Option<&Trouble> {
        self.bays[slot].condition.trouble.as_ref()
    }

    /// Those that a lease could have now.
    pub fn free(&self) -> DeviceSet {
        self.free
    }

    pub fn shared(&self) -> DeviceSet {
        self.shared
    }

    pub fn clearing(&self) -> DeviceSet {
        self.clearing
    }

    pub fn single_process(&self) -> DeviceSet {
        self.single_process
    }

    /// When each clearing device starts to count as out of service.
    pub fn long_clearing_from(&self) -> impl Iterator<Item = (Slot, Uptime)> {
        self.clearing.iter().filter_map(|slot| {
            let (since, _) = self.bays[slot].vacated.as_ref()?;
            Some((slot, *since + limits::LONG_CLEARING))
        })
    }

    /// Those that no release will bring back.
    pub fn out_of_service(&self, now: Uptime) -> DeviceSet {
        let stuck = self.long_clearing_from().filter(|&(_, from)| from <= now);
        self.troubled | stuck.map(|(slot, _)| slot).collect()
    }

    /// The largest share that fits both the promises and the memory measured.
    pub fn room_mib(&self, slot: Slot) -> u64 {
        let bay = &self.bays[slot];
        match bay.state() {
            DeviceState::Free | DeviceState::Shared => bay.room_mib(bay.footprint.used_mib(), 0, 0),
            _ => 0,
        }
    }

    /// The same, once so many holders with so much promised have left, and their memory is back.
    pub fn room_without_mib(&self, slot: Slot, leavers: usize, freed_mib: u64) -> u64 {
        let bay = &self.bays[slot];
        match bay.state() {
            _ if bay.holders.len() == leavers => self.idle_room_mib(slot),
            DeviceState::Shared => bay.room_mib(bay.footprint.expected_mib(), leavers, freed_mib),
            _ => 0,
        }
    }

    /// The same, with nobody on the device.
    pub fn idle_room_mib(&self, slot: Slot) -> u64 {
        let bay = &self.bays[slot];
        bay.memory_mib.saturating_sub(bay.footprint.idle_mib())
    }

    fn edit(&mut self, slot: Slot, edit: impl FnOnce(&mut Bay)) {
        let bay = Arc::make_mut(&mut Arc::make_mut(&mut self.bays)[slot]);
        edit(bay);
        let (state, well) = (bay.state(), bay.condition.trouble.is_none());
        self.free.set(slot, well && state == DeviceState::Free);
        self.shared.set(slot, state == DeviceState::Shared);
        self.clearing.set(slot, state == DeviceState::Clearing);
        self.troubled.set(slot, !well || state == DeviceState::Occupied);
        self.single_process.set(slot, bay.condition.single_process);
    }
}
