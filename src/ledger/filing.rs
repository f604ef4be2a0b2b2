//! The only code that changes a live lease, so that the indices over the leases stay true.

use std::sync::Arc;

use imbl::OrdSet;

use super::{Change, Lease, LeaseId, Ledger};
use crate::time::Uptime;
use crate::vocabulary::{EventKind, LeaseState};

/// How far an amendment must travel.
pub(super) enum Record {
    /// A restart makes it up again.
    InMemory,
    OnDisk,
    Event(EventKind),
    /// An event too, with what it is to say.
    Told(EventKind, String),
}

impl Ledger {
    /// Adds a live lease to every index.
    pub(super) fn enter(&mut self, lease: Arc<Lease>) {
        if let Some(key) = &lease.key {
            self.keys.insert((lease.owner.clone(), key.text.clone()), lease.id);
        }
        reschedule(&mut self.deadlines, lease.id, None, lease.lapses_at());
        reschedule(&mut self.notices, lease.id, None, lease.preempt_at);
        if lease.state == LeaseState::Queued {
            self.join_queue(&lease);
        } else {
            *self.held.entry(lease.owner.clone()).or_default() += lease.terms.demand.count;
            self.floor.seat(&lease);
        }
        self.leases.insert(lease.id, lease);
    }

    /// The inverse of [`Self::enter`].
    pub(super) fn withdraw(&mut self, id: LeaseId) -> Option<Lease> {
        let lease = self.leases.remove(&id)?;
        if let Some(key) = &lease.key {
            self.keys.remove(&(lease.owner.clone(), key.text.clone()));
        }
        reschedule(&mut self.deadlines, id, lease.lapses_at(), None);
        reschedule(&mut self.notices, id, lease.preempt_at, None);
        if lease.state == LeaseState::Queued {
            self.leave_queue(&lease);
        } else {
            match self.held_by(&lease.owner) - lease.terms.demand.count {
                0 => self.held.remove(&lease.owner),
                rest => self.held.insert(lease.owner.clone(), rest),
            };
            self.floor.unseat(&lease);
        }
        Some(Arc::unwrap_or_clone(lease))
    }

    /// Changes a live lease in a way that moves it neither in the queue nor on the floor.
    pub(super) fn amend(
        &mut self,
        id: LeaseId,
        record: Record,
        edit: impl FnOnce(&mut Lease),
    ) -> Option<Arc<Lease>> {
        let entry = self.leases.get_mut(&id)?;
        let (lapses_at, preempt_at) = (entry.lapses_at(), entry.preempt_at);
        edit(Arc::make_mut(entry));
        let lease = entry.clone();
        reschedule(&mut self.deadlines, id, lapses_at, lease.lapses_at());
        reschedule(&mut self.notices, id, preempt_at, lease.preempt_at);
        self.record(&lease, record);
        Some(lease)
    }

    /// Changes a live lease in any way that leaves it live.
    pub(super) fn refile(
        &mut self,
        id: LeaseId,
        record: Record,
        edit: impl FnOnce(&mut Lease),
    ) -> Option<Arc<Lease>> {
        let mut lease = self.withdraw(id)?;
        edit(&mut lease);
        Some(self.file(lease, record))
    }

    pub(super) fn file(&mut self, lease: Lease, record: Record) -> Arc<Lease> {
        let lease = Arc::new(lease);
        self.enter(lease.clone());
        self.record(&lease, record);
        lease
    }

    pub(super) fn record(&mut self, lease: &Arc<Lease>, record: Record) {
        let (event, detail) = match record {
            Record::InMemory => return,
            Record::OnDisk => (None, None),
            Record::Event(kind) => (Some(kind), None),
            Record::Told(kind, detail) => (Some(kind), Some(detail)),
        };
        self.changes.push(Change { lease: lease.clone(), event, detail });
    }
}

fn reschedule(
    schedule: &mut OrdSet<(Uptime, LeaseId)>,
    id: LeaseId,
    from: Option<Uptime>,
    to: Option<Uptime>,
) {
    if from != to {
        from.and_then(|from| schedule.remove(&(from, id)));
        schedule.extend(to.map(|to| (to, id)));
    }
}
