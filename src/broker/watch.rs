//! Waking those who wait on one lease, and nobody else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::ledger::{Lease, LeaseId};

type Latest = Option<Arc<Lease>>;

#[derive(Default)]
pub struct Watchers(Mutex<HashMap<LeaseId, watch::Sender<Latest>>>);

pub struct Subscription {
    watchers: Arc<Watchers>,
    id: LeaseId,
    changes: watch::Receiver<Latest>,
}

impl Watchers {
    pub fn subscribe(self: &Arc<Self>, id: LeaseId) -> Subscription {
        let changes = self.lock().entry(id).or_default().subscribe();
        Subscription { watchers: self.clone(), id, changes }
    }

    pub fn notify(&self, leases: &[Arc<Lease>]) {
        let watchers = self.lock();
        for lease in leases {
            if let Some(sender) = watchers.get(&lease.id) {
                sender.send_replace(Some(lease.clone()));
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<LeaseId, watch::Sender<Latest>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Subscription {
    /// The lease, once a change made since subscribing satisfies `is_news`.
    pub async fn until(&mut self, is_news: impl Fn(&Lease) -> bool) -> Arc<Lease> {
        let latest = self.changes.wait_for(|latest| latest.as_deref().is_some_and(&is_news)).await;
        latest
            .ok()
            .and_then(|latest| latest.clone())
            .expect("the sender outlives its subscriptions")
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut watchers = self.watchers.lock();
        // Let go under the lock, or two that leave at once would each count the other.
        self.changes = watch::channel(None).1;
        if watchers.get(&self.id).is_some_and(|sender| sender.receiver_count() == 0) {
            watchers.remove(&self.id);
        }
    }
}
