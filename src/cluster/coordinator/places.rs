//! When each waiter's caller was last heard of. Keeping a place writes nothing to etcd, and a new
//! coordinator gives every place its full time.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::{Call, Cluster, Result, unavailable};
use crate::ledger::LeaseId;

#[derive(Default)]
pub struct Places(Mutex<HashMap<LeaseId, Instant>>);

impl Places {
    /// The time starts with the first question.
    pub(super) fn silence(&self, id: LeaseId) -> Duration {
        self.lock().entry(id).or_insert_with(Instant::now).elapsed()
    }

    pub(super) fn retain(&self, is_waiting: impl Fn(&LeaseId) -> bool) {
        self.lock().retain(|id, _| is_waiting(id));
    }

    pub(super) fn clear(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<LeaseId, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cluster {
    pub(in crate::cluster) async fn keep_place(&self, id: LeaseId) -> Result<()> {
        let Some(coordinator) = self.coordinator() else { return Ok(()) };
        self.peers.call(&coordinator, &Call::KeepPlace(id)).await.map_err(|problem| {
            unavailable(format!("The queue is served by {}. {problem}", coordinator.machine))
        })
    }

    /// The coordinator's side of keeping a place.
    pub fn note_caller(&self, id: LeaseId) {
        self.places.lock().remove(&id);
    }
}
