//! What a walk of the queue found.

use std::collections::{BTreeMap, BTreeSet};

use super::hindrance::Hindrances;
use super::reservation::{Guest, Reservations};
use crate::ledger::{Lease, LeaseId, Ledger};
use crate::machine::DeviceSet;
use crate::time::Uptime;
use crate::vocabulary::WaitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub code: WaitCode,
    pub starts_by: Option<Uptime>,
}

impl From<WaitCode> for Wait {
    fn from(code: WaitCode) -> Self {
        Self { code, starts_by: None }
    }
}

pub struct Survey {
    now: Uptime,
    pub(super) reservations: Reservations,
    /// Of the waiters that reserved.
    pub(super) waits: BTreeMap<LeaseId, Wait>,
    /// The leases that must make way.
    pub(super) victims: BTreeSet<LeaseId>,
}

impl Survey {
    pub(super) fn new(ledger: &Ledger) -> Self {
        let now = ledger.now.uptime;
        let reservations = Reservations::new(now, ledger.policy.backfill_s);
        Self { now, reservations, waits: BTreeMap::new(), victims: BTreeSet::new() }
    }

    /// Why a queued lease waits.
    pub fn wait(&self, ledger: &Ledger, lease: &Lease) -> Wait {
        self.waits.get(&lease.id).copied().unwrap_or_else(|| {
            let (group, order) = (ledger.empty_group(lease), ledger.order_of(lease));
            Hindrances::new(ledger).of(&group, &lease.owner, order).unwrap_or(WaitCode::Turn).into()
        })
    }

    pub fn reserved(&self) -> DeviceSet {
        self.reservations.all()
    }

    /// Whether the reservations would let an active lease in for the time that it has left.
    pub fn admits(&self, lease: &Lease) -> bool {
        let left_s =
            lease.ends_by().and_then(|end| u32::try_from(end.since(self.now).as_secs()).ok());
        let guest = Guest { duration_s: left_s, preemptible: lease.terms.preemptible };
        !self.reservations.barred(guest).intersects(lease.slots)
    }

    /// Whether some waiter would start later than it has been told.
    pub fn is_broken_by(&self, other: &Self) -> bool {
        let mut promises = self.waits.iter().filter_map(|(id, wait)| Some((id, wait.starts_by?)));
        promises.any(|(id, promised)| {
            other.waits.get(id).and_then(|wait| wait.starts_by).is_none_or(|start| start > promised)
        })
    }
}
