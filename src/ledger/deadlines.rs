//! The passing of time.

use super::{LeaseId, Ledger, Record};
use crate::limits;
use crate::time::{Now, Uptime};
use crate::vocabulary::LeaseState;

impl Ledger {
    /// Ends all that is overdue, and only then serves the queue: what lapsed is never granted.
    pub fn advance(&mut self, now: Now) {
        let before = std::mem::replace(&mut self.now, now).uptime;
        while let Some(&(deadline, id)) = self.deadlines.get_min()
            && deadline <= now.uptime
        {
            self.lapse(id, deadline);
        }
        self.unsettled |=
            self.floor.long_clearing_from().any(|(_, from)| before < from && from <= now.uptime);
        self.serve_queue();
    }

    /// When [`Self::advance`] next has something to do.
    pub fn next_deadline(&self) -> Option<Uptime> {
        let stuck = self.floor.long_clearing_from().map(|(_, from)| from);
        let lapse = self.deadlines.get_min().map(|&(deadline, _)| deadline);
        stuck.filter(|&from| from > self.now.uptime).chain(lapse).min()
    }

    /// Gives holders time to renew after a spell in which they could not.
    pub fn grant_grace(&mut self, now: Now) {
        let now = now.uptime;
        for id in self.leases.keys().copied().collect::<Vec<_>>() {
            self.amend(id, Record::InMemory, |lease| {
                let grace = lease.grace();
                let extend = |deadline: Uptime, least| deadline.max(now + least);
                lease.renew_by = extend(lease.renew_by, grace);
                lease.reclaim_by =
                    lease.reclaim_by.map(|by| extend(by, grace.max(limits::RETRY_WINDOW)));
                lease.preempt_at =
                    lease.preempt_at.map(|at| extend(at, grace.min(limits::PREEMPTION_NOTICE)));
            });
        }
    }

    fn lapse(&mut self, id: LeaseId, deadline: Uptime) {
        let lease = &self.leases[&id];
        let is_due = |moment| moment == Some(deadline);
        let (state, reason) = if is_due(lease.reclaim_by) {
            return self.end_unanswered(id, "its caller hung up and did not retry");
        } else if is_due(lease.ends_by()) {
            (LeaseState::Expired, "it reached its max_duration_s".into())
        } else if is_due(lease.preempt_at) {
            (LeaseState::Preempted, "a waiter needed its devices".into())
        } else if lease.is_hold() {
            (LeaseState::Expired, "the cluster lease was not confirmed in time".into())
        } else if lease.state == LeaseState::Queued {
            (
                LeaseState::Expired,
                format!(
                    "its place was neither renewed nor polled for {} s",
                    lease.grace().as_secs()
                ),
            )
        } else {
            (LeaseState::Expired, format!("it was not renewed within {} s", lease.terms.ttl_s))
        };
        self.end(id, state, reason);
    }
}
