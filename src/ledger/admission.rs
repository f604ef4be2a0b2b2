//! A new request: granted, queued or refused.

use std::sync::Arc;

use super::policy::within;
use super::queue::{Verdict, Walk};
use super::{IdempotencyKey, Lease, LeaseId, Ledger, Owner, Record, Refusal, Standing, Terms};
use crate::limits;
use crate::vocabulary::{EventKind, LeaseState, Mode};

#[derive(Clone, Debug)]
pub struct Request {
    pub id: LeaseId,
    pub owner: Owner,
    pub terms: Terms,
    pub key: Option<IdempotencyKey>,
    /// The caller stays on the line, which counts as an open poll.
    pub waits: bool,
}

impl Ledger {
    pub fn request(&mut self, request: Request) -> Result<Arc<Lease>, Refusal> {
        if let Some(earlier) = self.live_repeat(&request) {
            return self.repeat(&earlier, &request);
        }
        let lease = self.draft(request.clone())?;
        let lease = match Walk::new(self).judge_newcomer(&lease) {
            Verdict::Start(start) => self.grant(lease, start),
            Verdict::Wait(_) if request.waits || lease.terms.queue => self.enqueue(lease)?,
            Verdict::Wait(wait) => return Err(self.busy(&lease, wait)),
        };
        self.serve_queue();
        Ok(self.lease(lease.id).cloned().unwrap_or(lease))
    }

    /// The live lease that a request's key has already made.
    pub fn live_repeat(&self, request: &Request) -> Option<Arc<Lease>> {
        let key = (request.owner.name.clone(), request.key.as_ref()?.text.clone());
        self.lease(*self.keys.get(&key)?).cloned()
    }

    /// Answers a request whose key made `earlier`, which may have ended since.
    pub fn repeat(
        &mut self,
        earlier: &Arc<Lease>,
        request: &Request,
    ) -> Result<Arc<Lease>, Refusal> {
        if earlier.key != request.key {
            return Err(Refusal::KeyConflict);
        }
        let now = self.now.uptime;
        let record = if earlier.reclaim_by.is_some() { Record::OnDisk } else { Record::InMemory };
        let reclaimed = self.amend(earlier.id, record, |lease| {
            lease.attempt += 1;
            lease.reclaim_by = None;
            if lease.state == LeaseState::Queued {
                lease.polls += u32::from(request.waits);
                lease.restart_ttl(now);
            }
        });
        Ok(reclaimed.unwrap_or_else(|| earlier.clone()))
    }

    /// The lease that a request would be, unless waiting could never help it.
    pub(super) fn draft(&self, request: Request) -> Result<Lease, Refusal> {
        let Request { id, owner, terms, key, waits } = request;
        if let Some(cause) = &self.pause {
            return Err(Refusal::Unavailable(cause.clone()));
        }
        let demand = &terms.demand;
        if demand.mode == Some(Mode::Safe)
            && self.machine().devices.iter().all(|device| device.may_time_out)
        {
            return Err(Refusal::NoSafeDevices);
        }
        if let Some(unsatisfiable) = self.placer.unsatisfiable(demand, self.mode) {
            return Err(Refusal::Unsatisfiable(unsatisfiable));
        }
        let mut lease = Lease {
            id,
            terms: Arc::new(self.apply_policy(terms, &owner)?),
            owner: owner.name,
            owner_uid: owner.uid,
            key,
            created_at: self.now.wall,
            arrival: self.last_ticket + 1,
            front: None,
            state: LeaseState::Queued,
            revision: 0,
            renew_by: self.now.uptime,
            reclaim_by: None,
            preempt_at: None,
            grant: None,
            idle_total: Default::default(),
            warnings: Vec::new(),
            ending: None,
            slots: Default::default(),
            polls: u32::from(waits),
            attempt: 0,
            activity: None,
        };
        lease.restart_ttl(self.now.uptime);
        Ok(lease)
    }

    fn apply_policy(&self, mut terms: Terms, owner: &Owner) -> Result<Terms, Refusal> {
        let quota = self.policy.quota(&owner.name);
        within("count", terms.demand.count, quota.max_devices, &owner.name)?;
        if owner.standing == Standing::User {
            within("priority", terms.priority, quota.max_priority.or(Some(0)), &owner.name)?;
        }
        terms.max_duration_s = terms.max_duration_s.or(quota.max_duration_s);
        within(
            "max_duration_s",
            terms.max_duration_s.unwrap_or(0),
            quota.max_duration_s,
            &owner.name,
        )?;
        if &*owner.name != Owner::SERVER {
            terms.idle_timeout_s =
                terms.idle_timeout_s.into_iter().chain(self.policy.idle_timeout_s).min();
        }
        Ok(terms)
    }

    fn enqueue(&mut self, mut lease: Lease) -> Result<Arc<Lease>, Refusal> {
        if self.queue.len() >= limits::QUEUE_LENGTH {
            let length = limits::QUEUE_LENGTH;
            return Err(Refusal::OverLimit(format!(
                "The queue is full at {length} requests. Try again later."
            )));
        }
        let owner = &lease.owner;
        if let Some(limit) = self.policy.quota(owner).max_queued
            && self.queue.len_of(owner) >= limit
        {
            return Err(Refusal::OverLimit(format!(
                "{owner} may have {limit} requests queued. Try again when one has started, or ask an admin to raise the quota."
            )));
        }
        lease.arrival = self.next_ticket();
        self.unsettled = true;
        Ok(self.file(lease, Record::Event(EventKind::LeaseQueued)))
    }
}
