//! Requests, in few words.

use std::sync::Arc;

use super::uuid;
use crate::ledger::{IdempotencyKey, LeaseId, Owner, Request, Standing, Terms};
use crate::limits;
use crate::machine::Slot;
use crate::placement::Demand;

#[derive(Clone)]
pub struct Ask(pub Request);

/// One device, with a TTL and a place in the queue that need no renewing.
pub fn ask(owner: &str) -> Ask {
    Ask(Request {
        id: LeaseId::nil(),
        owner: Owner { name: owner.into(), uid: None, standing: Standing::Admin },
        terms: Terms { ttl_s: limits::TTL_S, queue: true, ..Terms::default() },
        key: None,
        waits: true,
    })
}

impl Ask {
    pub fn count(self, count: usize) -> Self {
        self.demand(|demand| demand.count = count)
    }

    pub fn devices(self, slots: &[Slot]) -> Self {
        let named = slots.iter().copied().map(uuid).collect();
        self.count(slots.len()).demand(|demand| demand.devices = Some(named))
    }

    pub fn model(self, model: &str) -> Self {
        self.demand(|demand| demand.model = Some(model.into()))
    }

    pub fn share(self, mib: u64) -> Self {
        self.demand(|demand| demand.share_mib = Some(mib))
    }

    pub fn demand(self, edit: impl FnOnce(&mut Demand)) -> Self {
        self.edit(|request| edit(Arc::make_mut(&mut request.terms.demand)))
    }

    pub fn lasting(self, max_duration_s: u32) -> Self {
        self.edit(|request| request.terms.max_duration_s = Some(max_duration_s))
    }

    pub fn ttl(self, ttl_s: u32) -> Self {
        self.edit(|request| request.terms.ttl_s = ttl_s)
    }

    pub fn priority(self, priority: i32) -> Self {
        self.edit(|request| request.terms.priority = priority)
    }

    pub fn preemptible(self) -> Self {
        self.edit(|request| request.terms.preemptible = true)
    }

    pub fn holder(self, holder: &str) -> Self {
        self.edit(|request| request.terms.holder = Some(holder.into()))
    }

    pub fn key(self, text: &str) -> Self {
        self.edit(|request| {
            request.key = Some(IdempotencyKey { text: text.into(), fingerprint: 0 })
        })
    }

    pub fn no_admin(self) -> Self {
        self.edit(|request| request.owner.standing = Standing::User)
    }

    /// With `wait_s` alone.
    pub fn on_the_line(self) -> Self {
        self.edit(|request| request.terms.queue = false)
    }

    /// With `queue` alone.
    pub fn unpolled(self) -> Self {
        self.edit(|request| request.waits = false)
    }

    /// With neither.
    pub fn at_once(self) -> Self {
        self.on_the_line().unpolled()
    }

    fn edit(mut self, edit: impl FnOnce(&mut Request)) -> Self {
        edit(&mut self.0);
        self
    }
}
