//! What a waiter that only other leases hold up keeps for itself, and what it is promised.

use super::forecast::{Claim, Forecast};
use super::reservation::{Reservation, Window};
use super::{Group, Wait, Walk};
use crate::ledger::Lease;
use crate::limits;
use crate::machine::DeviceSet;
use crate::time::Uptime;
use crate::vocabulary::WaitCode;

impl Walk<'_> {
    /// Only a waiter `at_front` is promised a start, since any other can still be passed.
    pub(super) fn reserve(&mut self, group: &Group, usable: DeviceSet, at_front: bool) -> Wait {
        let kind = &group.kind;
        // It is sure of what nobody ahead wants, and may hope for what they would lend it.
        let own = usable - self.wanted;
        let open = usable - self.survey.reservations.barred_later(kind);
        let (sure, hoped) =
            (Forecast::new(self.ledger, group, own), Forecast::new(self.ledger, group, open));
        self.wanted |= usable;

        let lacks_room = || !self.ledger.fits(group, self.ledger.open(group, usable));
        let mut code =
            if sure.is_some() && lacks_room() { WaitCode::Devices } else { WaitCode::Turn };
        // One that cannot start before those ahead loses nothing by their windows.
        let mut devices = if hoped.is_some() { usable } else { open };
        let may_join_a_share = kind.demand.share_mib.is_some() && usable.intersects(self.opening);
        let claimant = hoped.as_ref().filter(|_| sure.is_some() || !may_join_a_share);
        if let Some(claim) = claimant.and_then(|hoped| hoped.claim(&self.survey.victims)) {
            code = if claim.victims.is_empty() { WaitCode::Clearing } else { WaitCode::Preemption };
            let starts_by = self.stake(group, &claim).filter(|_| at_front);
            if claim.devices.is_subset(own) {
                return Wait { code, starts_by };
            }
            // A waiter ahead may yet take what it has claimed.
            devices = own;
        }

        let ready = sure.as_ref().or(hoped.as_ref()).and_then(Forecast::start_by_preempting);
        self.survey.reservations.add(Reservation {
            devices,
            window: ready.map_or(Window::ShortLeases, Window::Until),
            admits_preemptible: !kind.preemptible,
        });
        let starts_by = sure.filter(|_| at_front).and_then(|sure| {
            let after_notice = ready.map(|ready| ready + limits::PREEMPTION_NOTICE);
            sure.start(Lease::ends_by).into_iter().chain(after_notice).min()
        });
        Wait { code, starts_by }
    }

    /// Closes the claimed devices to everyone else, and tells when the last victim leaves.
    fn stake(&mut self, group: &Group, claim: &Claim) -> Option<Uptime> {
        self.survey.victims.extend(claim.victims.iter().map(|victim| victim.id));
        self.survey.reservations.add(Reservation {
            devices: claim.devices,
            window: Window::Closed,
            admits_preemptible: false,
        });
        if group.kind.demand.share_mib.is_some() {
            self.opening |= claim.devices;
        }
        let leaves = |victim: &&Lease| {
            let preempt_at = self.ledger.notice_for(victim);
            victim.ends_by().map_or(preempt_at, |end| end.min(preempt_at))
        };
        claim.victims.iter().map(leaves).max()
    }
}
