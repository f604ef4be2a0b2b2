//! What a waiter could have if certain leases ended.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Group;
use crate::ledger::{Lease, LeaseId, Ledger};
use crate::machine::{DeviceSet, Slot};
use crate::time::Uptime;

/// One waiter's prospects on one set of devices.
pub struct Forecast<'a> {
    ledger: &'a Ledger,
    group: &'a Group,
    devices: DeviceSet,
    holders: Vec<&'a Lease>,
}

/// The devices that a waiter gets once they are cleared and its victims, if any, have ended.
pub struct Claim<'a> {
    pub devices: DeviceSet,
    pub victims: Vec<&'a Lease>,
}

/// The floor with some leases gone.
struct Future<'a> {
    forecast: &'a Forecast<'a>,
    /// By slot: how many holders have left, and what was promised to them.
    gone: Vec<(usize, u64)>,
    usable: DeviceSet,
}

impl<'a> Forecast<'a> {
    /// `None` if the waiter would not fit even with all of `devices` free.
    pub(super) fn new(ledger: &'a Ledger, group: &'a Group, devices: DeviceSet) -> Option<Self> {
        if !ledger.fits(group, devices) {
            return None;
        }
        let mut holders: Vec<&Lease> =
            devices.iter().flat_map(|slot| ledger.holders(slot)).map(|lease| &**lease).collect();
        holders.sort_unstable_by_key(|lease| lease.id);
        holders.dedup_by_key(|lease| lease.id);
        Some(Self { ledger, group, devices, holders })
    }

    fn may_preempt(&self, holder: &Lease) -> bool {
        !self.group.kind.preemptible
            && holder.terms.preemptible
            && holder.terms.priority <= self.group.kind.priority
    }

    /// When the waiter fits, if each holder leaves when `leaves` says.
    pub fn start(&self, leaves: impl Fn(&Lease) -> Option<Uptime>) -> Option<Uptime> {
        let mut departures: Vec<_> =
            self.holders.iter().filter_map(|&lease| Some((leaves(lease)?, lease))).collect();
        departures.sort_unstable_by_key(|&(time, _)| time);
        let mut future = self.without([]);
        if future.fits() {
            return Some(self.ledger.now.uptime);
        }
        departures.into_iter().find_map(|(time, lease)| {
            future.end(lease);
            future.fits().then_some(time)
        })
    }

    /// When the waiter fits, but for the leases that it may preempt.
    pub fn start_by_preempting(&self) -> Option<Uptime> {
        let now = self.ledger.now.uptime;
        self.start(|holder| if self.may_preempt(holder) { Some(now) } else { holder.ends_by() })
    }

    /// The least that must end for the waiter to start, beyond the leases already `doomed`.
    pub fn claim(&self, doomed: &BTreeSet<LeaseId>) -> Option<Claim<'a>> {
        let is_doomed = |lease: &Lease| doomed.contains(&lease.id);
        let mut victims: Vec<_> = self
            .holders
            .iter()
            .copied()
            .filter(|lease| is_doomed(lease) || self.may_preempt(lease))
            .collect();
        if !self.without(victims.iter().copied()).fits() {
            return None;
        }
        // Spare those first that would leave last, rank highest, and have run longest. Giving the
        // notice then changes no lease's place, so that the next walk chooses the same.
        victims.sort_unstable_by_key(|lease| {
            let fence = lease.grant.as_ref().map(|grant| grant.fence);
            (
                is_doomed(lease),
                Reverse((self.ledger.notice_for(lease), lease.terms.priority)),
                fence,
            )
        });
        let mut next = 0;
        while next < victims.len() {
            let spared = victims.remove(next);
            if !self.without(victims.iter().copied()).fits() {
                victims.insert(next, spared);
                next += 1;
            }
        }
        let usable = self.without(victims.iter().copied()).usable;
        let choice = self.ledger.placer.choose(
            &self.group.kind.demand,
            self.group.eligible,
            usable,
            usable,
        )?;
        // The free ones too, in case a device that it chose is slow to clear.
        let devices =
            choice.ring.into_iter().collect::<DeviceSet>() | (usable & self.ledger.floor.free());
        Some(Claim { devices, victims })
    }

    fn without(&self, leavers: impl IntoIterator<Item = &'a Lease>) -> Future<'_> {
        let gone = vec![(0, 0); self.ledger.machine().devices.len()];
        let mut future = Future { forecast: self, gone, usable: DeviceSet::EMPTY };
        future.usable = self.devices.filter(|slot| future.can_use(slot));
        leavers.into_iter().for_each(|lease| future.end(lease));
        future
    }
}

impl Future<'_> {
    fn end(&mut self, lease: &Lease) {
        for slot in (lease.slots & self.forecast.devices).iter() {
            self.gone[slot].0 += 1;
            self.gone[slot].1 += lease.share_mib().unwrap_or(0);
            self.usable.set(slot, self.can_use(slot));
        }
    }

    fn can_use(&self, slot: Slot) -> bool {
        let floor = &self.forecast.ledger.floor;
        let (leavers, freed_mib) = self.gone[slot];
        match self.forecast.group.kind.demand.share_mib {
            Some(share_mib) => floor.room_without_mib(slot, leavers, freed_mib) >= share_mib,
            None => floor.holders(slot).len() == leavers,
        }
    }

    fn fits(&self) -> bool {
        self.forecast.ledger.fits(self.forecast.group, self.usable)
    }
}
