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
        // Last, and one by one: the waiter may have lapsed, or may need no more than has ended.
        while let Some(&(preempt_at, id)) = self.notices.get_min()
            && preempt_at <= now.uptime
        {
            self.end(id, LeaseState::Preempted, "a waiter needed its devices".into());
            self.serve_queue();
        }
    }

    /// When [`Self::advance`] next has something to do.
    pub fn next_deadline(&self) -> Option<Uptime> {
        let stuck = self.floor.long_clearing_from().map(|(_, from)| from);
        let ends = self.deadlines.get_min().into_iter().chain(self.notices.get_min());
        stuck.filter(|&from| from > self.now.uptime).chain(ends.map(|&(end, _)| end)).min()
    }

    /// Gives holders time to renew after a spell in which they could not.
    pub fn grant_grace(&mut self, now: Now) {
        let now = now.uptime;
        // A longer notice can make another lease the better one to preempt.
        self.unsettled = true;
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
        let reason = if is_due(lease.reclaim_by) {
            return self.end_unanswered(id, "its caller hung up and did not retry");
        } else if is_due(lease.ends_by()) {
            "it reached its max_duration_s".into()
        } else if lease.is_hold() {
            "the cluster lease was not confirmed in time".into()
        } else if lease.state == LeaseState::Queued {
            format!("its place was neither renewed nor polled for {} s", lease.grace().as_secs())
        } else {
            format!("it was not renewed within {} s", lease.terms.ttl_s)
        };
        self.end(id, LeaseState::Expired, reason);
    }
}
