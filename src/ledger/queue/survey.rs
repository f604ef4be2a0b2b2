//! What a walk of the queue found.

use std::collections::BTreeSet;

use super::LineKey;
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
    pub(super) now: Uptime,
    pub(super) reservations: Reservations,
    /// Of the waiters that were looked at.
    pub(super) waits: Vec<(LeaseId, Wait)>,
    /// The leases that must make way.
    pub(super) victims: BTreeSet<LeaseId>,
    /// Waiters that are the first to reserve some device, and not yet at the front.
    pub(super) promotions: Vec<LeaseId>,
}

impl Survey {
    /// Why a queued lease waits.
    pub fn wait(&self, ledger: &Ledger, lease: &Lease) -> Wait {
        let key = LineKey::of(lease);
        let ahead_in_line = |id: &LeaseId| {
            let other = &ledger.leases[id];
            other.arrival <= lease.arrival
                && other.owner == lease.owner
                && LineKey::of(other) == key
        };
        match self.waits.iter().rfind(|(id, _)| ahead_in_line(id)) {
            Some(&(id, wait)) if id == lease.id => wait,
            Some(&(
                _,
                Wait {
                    code: code @ (WaitCode::Paused | WaitCode::OutOfService | WaitCode::Quota),
                    ..
                },
            )) => code.into(),
            _ => WaitCode::Turn.into(),
        }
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
        self.waits.iter().filter_map(|(id, wait)| Some((id, wait.starts_by?))).any(
            |(id, promised)| {
                let outcome = other.waits.iter().find(|(other, _)| other == id);
                outcome.and_then(|(_, wait)| wait.starts_by).is_none_or(|start| start > promised)
            },
        )
    }
}
