//! What a caller would do and see.

use std::sync::Arc;

use super::{Ask, Rig};
use crate::broker::{Command, Reply, View};
use crate::ledger::{Lease, LeaseId, Place, Refusal, Renewal};
use crate::limits;
use crate::machine::Slot;
use crate::time::Uptime;
use crate::vocabulary::{LeaseState, WaitCode};

impl Rig {
    pub fn try_ask(&mut self, ask: Ask) -> Result<Arc<Lease>, Refusal> {
        let request = self.request(ask);
        self.send(request).map(Option::unwrap)
    }

    #[track_caller]
    pub fn grants(&mut self, ask: Ask) -> LeaseId {
        self.answers(ask, LeaseState::Active)
    }

    #[track_caller]
    pub fn queues(&mut self, ask: Ask) -> LeaseId {
        self.answers(ask, LeaseState::Queued)
    }

    /// The detail of the refusal that it gets if it will not wait.
    #[track_caller]
    pub fn is_busy_for(&mut self, ask: Ask) -> String {
        match self.try_ask(ask.at_once()) {
            Err(Refusal::Busy { detail, .. }) => detail,
            other => panic!("not busy: {other:?}"),
        }
    }

    pub fn renew(&mut self, id: LeaseId) -> Reply {
        self.send(Command::Renew(id, Renewal::default()))
    }

    pub fn extend(&mut self, id: LeaseId, max_duration_s: u32) -> Reply {
        self.send(Command::Renew(id, Renewal { ttl_s: None, max_duration_s: Some(max_duration_s) }))
    }

    pub fn release(&mut self, id: LeaseId) {
        self.send(Command::Release(id)).unwrap();
    }

    pub fn view(&self) -> &View {
        self.broker().view()
    }

    /// Live or ended.
    #[track_caller]
    pub fn lease(&self, id: LeaseId) -> Arc<Lease> {
        let ended = || self.broker().store().ended_lease(id).unwrap().map(Arc::new);
        self.view().ledger.lease(id).cloned().or_else(ended).expect("no such lease")
    }

    #[track_caller]
    pub fn state(&self, id: LeaseId) -> LeaseState {
        self.lease(id).state
    }

    #[track_caller]
    pub fn slots(&self, id: LeaseId) -> Vec<Slot> {
        self.lease(id).slots.iter().collect()
    }

    #[track_caller]
    pub fn place(&self, id: LeaseId) -> Place {
        self.view().place(&self.lease(id)).expect("it is not queued")
    }

    /// Why, and for at most how many more seconds.
    #[track_caller]
    pub fn waits(&self, id: LeaseId) -> (WaitCode, Option<u64>) {
        let place = self.place(id);
        (place.code, self.seconds_to(place.starts_by))
    }

    #[track_caller]
    pub fn notice_s(&self, id: LeaseId) -> Option<u64> {
        self.seconds_to(self.lease(id).preempt_at)
    }

    /// The waiters, by the positions that they are told.
    pub fn queue(&self) -> Vec<LeaseId> {
        let leases = self.view().ledger.leases().values();
        let mut places: Vec<_> =
            leases.filter_map(|it| Some((self.view().place(it)?.position, it.id))).collect();
        places.sort_unstable();
        assert!(places.iter().map(|place| place.0).eq(1..=places.len()), "{places:?}");
        places.into_iter().map(|(_, id)| id).collect()
    }

    /// Fills the queue in batches, as the server would.
    pub fn queue_all(&mut self, asks: impl Iterator<Item = Ask>) {
        let requests: Vec<_> = asks.map(|ask| self.request(ask)).collect();
        for batch in requests.chunks(limits::BATCH) {
            for reply in self.step(batch.to_vec()).replies {
                assert_eq!(reply.unwrap().unwrap().state, LeaseState::Queued);
            }
        }
    }

    #[track_caller]
    fn answers(&mut self, ask: Ask, state: LeaseState) -> LeaseId {
        let lease = self.try_ask(ask).unwrap();
        assert_eq!(lease.state, state, "{:?}", self.view().place(&lease));
        lease.id
    }

    fn seconds_to(&self, moment: Option<Uptime>) -> Option<u64> {
        moment.map(|moment| moment.since(self.now.uptime).as_secs())
    }
}
