//! Keeping a lease, or a place in the queue.

use std::sync::Arc;

use super::policy::within;
use super::queue::Walk;
use super::{Lease, LeaseId, Ledger, Record, Refusal};
use crate::vocabulary::{EventKind, LeaseState};

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Renewal {
    pub ttl_s: Option<u32>,
    pub max_duration_s: Option<u32>,
}

impl Ledger {
    pub fn renew(&mut self, id: LeaseId, renewal: Renewal) -> Result<Arc<Lease>, Refusal> {
        let lease = self.lease(id).cloned().ok_or(Refusal::NoSuchLease(id))?;
        let longer =
            renewal.max_duration_s.filter(|&asked| Some(asked) != lease.terms.max_duration_s);
        if let Some(max_duration_s) = longer {
            *self = self.extended(&lease, max_duration_s)?;
        }
        let ttl_s = renewal.ttl_s.filter(|&asked| asked != lease.terms.ttl_s);
        // A start gives every place its full time anyway, so 10,000 waiters need cause no writes.
        let only_a_place = lease.state == LeaseState::Queued && lease.reclaim_by.is_none();
        let unchanged = only_a_place && ttl_s.is_none() && longer.is_none();
        let record =
            if unchanged { Record::InMemory } else { Record::Event(EventKind::LeaseRenewed) };
        let now = self.now.uptime;
        let renewed = self.amend(id, record, |lease| {
            if let Some(ttl_s) = ttl_s {
                Arc::make_mut(&mut lease.terms).ttl_s = ttl_s;
            }
            lease.reclaim_by = None;
            lease.restart_ttl(now);
        });
        self.serve_queue();
        renewed.ok_or(Refusal::NoSuchLease(id))
    }

    pub fn open_poll(&mut self, id: LeaseId) {
        self.amend(id, Record::InMemory, |lease| lease.polls += 1);
    }

    pub fn close_poll(&mut self, id: LeaseId) {
        let now = self.now.uptime;
        self.amend(id, Record::InMemory, |lease| {
            lease.polls = lease.polls.saturating_sub(1);
            if lease.state == LeaseState::Queued {
                lease.restart_ttl(now);
            }
        });
    }

    /// The ledger as it would be with a longer lease, if that breaks no promise to a waiter.
    fn extended(&self, lease: &Lease, max_duration_s: u32) -> Result<Self, Refusal> {
        if lease.terms.max_duration_s.is_none_or(|present| max_duration_s < present) {
            let present =
                lease.terms.max_duration_s.map_or("unlimited".into(), |limit| limit.to_string());
            return Err(Refusal::Invalid(format!(
                "`max_duration_s` can only grow, and is {present} now. To end sooner, release the lease."
            )));
        }
        let limit = self.policy.quota(&lease.owner).max_duration_s;
        within("max_duration_s", max_duration_s, limit, &lease.owner)?;

        let mut after = self.clone();
        after.unsettled = true;
        after.refile(lease.id, Record::InMemory, |lease| {
            Arc::make_mut(&mut lease.terms).max_duration_s = Some(max_duration_s);
        });
        let Some(grant) = &lease.grant else { return Ok(after) };
        let (promised, outcome) = (Walk::new(self).survey(), Walk::new(&after).survey());
        // Otherwise a long job could slip in as a short one.
        let outstays = grant.backfilled && !promised.admits(&after.leases[&lease.id]);
        if outstays || promised.is_broken_by(&outcome) {
            let detail = "A longer `max_duration_s` would delay a waiter. Renew without it, or ask again when the queue is empty.";
            return Err(Refusal::Busy { detail: detail.into(), clears_in: None });
        }
        Ok(after)
    }
}
