//! Commands about leases. The ledger knows the live ones; for the others the broker asks the store.

use std::sync::Arc;

use super::Broker;
use crate::ledger::{Lease, LeaseId, Owner, Refusal, Renewal, Request};
use crate::store::{Store, StoreError};
use crate::vocabulary::LeaseState;

type Outcome = Result<Arc<Lease>, Refusal>;

impl Broker {
    pub(super) fn request(&mut self, request: Request) -> Outcome {
        if let Some(key) = &request.key
            && self.draft.ledger.live_repeat(&request).is_none()
        {
            let owner = &request.owner.name;
            let has_key = |lease: &Lease| {
                lease.owner == *owner && lease.key.as_ref().is_some_and(|its| its.text == key.text)
            };
            if let Some(earlier) =
                self.find_ended(has_key, |store| store.ended_with_key(owner, &key.text))?
            {
                return self.draft.ledger.repeat(&earlier, &request);
            }
        }
        self.draft.ledger.request(request)
    }

    pub(super) fn renew(&mut self, id: LeaseId, renewal: Renewal) -> Outcome {
        match self.draft.ledger.renew(id, renewal) {
            Err(Refusal::NoSuchLease(id)) => Err(Refusal::Ended(self.ended(id)?)),
            outcome => outcome,
        }
    }

    pub(super) fn release(&mut self, id: LeaseId, admin: Option<Arc<str>>) -> Outcome {
        let ledger = &mut self.draft.ledger;
        let outcome = match &admin {
            Some(admin) => ledger.revoke(id, admin),
            None => ledger.release(id),
        };
        let first_new = self.journal.events.len();
        self.collect_changes();
        let mut new = self.journal.events[first_new..].iter_mut();
        if let Some(revocation) = new.find(|event| event.state == Some(LeaseState::Revoked)) {
            revocation.by = admin.map(|admin| admin.to_string());
        }
        outcome.or_else(|_| self.ended(id))
    }

    /// The link check that the server leased devices for ended with the last run.
    pub(super) fn release_own_leases(&mut self) {
        let ledger = &mut self.draft.ledger;
        let own = ledger.leases().values().filter(|lease| &*lease.owner == Owner::SERVER);
        for id in own.map(|lease| lease.id).collect::<Vec<_>>() {
            ledger.end_and_serve(id, LeaseState::Released, "the server stopped".into()).ok();
        }
    }

    pub(super) fn give_up(&mut self, id: LeaseId, attempt: u32) -> Outcome {
        match self.draft.ledger.give_up(id, attempt) {
            Err(Refusal::NoSuchLease(id)) => self.ended(id),
            outcome => outcome,
        }
    }

    pub(super) fn ended(&mut self, id: LeaseId) -> Outcome {
        self.find_ended(|lease| lease.id == id, |store| store.ended_lease(id))?
            .ok_or(Refusal::NoSuchLease(id))
    }

    /// A lease that ended in this very step is not in the store yet.
    fn find_ended(
        &mut self,
        is_it: impl Fn(&Lease) -> bool,
        look_up: impl FnOnce(&Store) -> Result<Option<Lease>, StoreError>,
    ) -> Result<Option<Arc<Lease>>, Refusal> {
        self.collect_changes();
        if let Some(lease) =
            self.journal.leases.iter().find(|lease| lease.ending.is_some() && is_it(lease))
        {
            return Ok(Some(lease.clone()));
        }
        let unreadable =
            |error| Refusal::Unavailable(format!("The state file cannot be read: {error}.").into());
        Ok(look_up(&self.store).map_err(unreadable)?.map(Arc::new))
    }
}
