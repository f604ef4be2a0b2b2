//! A cluster lease in etcd: under `live/` while it waits or lasts, then under `ended/` or `refused/`.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::etcd::{Entry, Revision};
use super::{Cluster, Order, Result};
use crate::ledger::{LeaseId, Roster};
use crate::time::seconds;
use crate::vocabulary::{LeaseState, WaitCode};
use crate::wire::{Problem, Spread};
use crate::{clock, limits};

pub const LIVE: &str = "live/";
pub const ENDED: &str = "ended/";
/// Apart from the ended ones, or a caller that retries on `busy` would push out their keys.
pub const REFUSED: &str = "refused/";
pub const KEYS: &str = "keys/";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub order: Order,
    pub spread: Spread,
    /// It is not refused just because the devices are busy.
    pub may_wait: bool,
    pub key: Option<Key>,
    pub salt: String,
    pub token_hash: String,
    /// Set when the coordinator finds that it must wait.
    pub wait: Option<Wait>,
    pub roster: Option<Arc<Roster>>,
    pub ending: Option<Ending>,
}

/// An idempotency key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    /// The etcd key that leads to the lease's id.
    pub path: String,
    pub fingerprint: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub code: WaitCode,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub state: LeaseState,
    pub reason: String,
    pub at: Timestamp,
    /// The answer to a request that never got its lease. Its key is forgotten.
    pub refusal: Option<Problem>,
}

impl Ending {
    pub fn now(state: LeaseState, reason: impl Into<String>) -> Self {
        Self { state, reason: reason.into(), at: clock::now().wall, refusal: None }
    }

    pub fn refusing(problem: Problem) -> Self {
        let ending = Self::now(LeaseState::Cancelled, format!("it was refused: {problem}"));
        Self { refusal: Some(problem), ..ending }
    }
}

impl Spread {
    pub(super) fn machine_count(&self) -> usize {
        self.machines.unwrap_or(1) as usize
    }
}

impl Record {
    pub fn is_waiting(&self) -> bool {
        self.roster.is_none() && self.ending.is_none()
    }

    /// How long its place lasts with no sign of its caller.
    pub fn grace(&self) -> Duration {
        match self.order.terms.queue {
            true => seconds(self.order.terms.ttl_s).min(limits::GRACE),
            false => limits::RETRY_WINDOW,
        }
    }
}

/// The waiters, first to last.
pub fn queue<'a>(live: impl Iterator<Item = &'a Entry<Record>>) -> Vec<&'a Entry<Record>> {
    let mut waiters: Vec<_> = live.filter(|entry| entry.value.is_waiting()).collect();
    waiters.sort_by_key(|entry| (-entry.value.order.terms.priority, entry.created));
    waiters
}

pub fn live_key(id: LeaseId) -> String {
    format!("{LIVE}{id}")
}

impl Cluster {
    pub(super) async fn read_record(&self, id: LeaseId) -> Result<Option<Entry<Record>>> {
        for prefix in [LIVE, ENDED, REFUSED] {
            if let Some(entry) = self.etcd.get(&format!("{prefix}{id}")).await? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Ends a live record, unless it has changed since it was read.
    pub(super) async fn end_record(
        &self,
        entry: &Entry<Record>,
        ending: Ending,
    ) -> Result<Option<Revision>> {
        let (mut record, id) = (entry.value.clone(), entry.value.order.id);
        let live = live_key(id);
        let mut change = self.etcd.transaction().if_unchanged(&live, entry.modified).delete(&live);
        if let Some(key) = record.key.take_if(|_| ending.refusal.is_some()) {
            change = change.delete(&key.path);
        }
        let prefix = if ending.refusal.is_some() { REFUSED } else { ENDED };
        record.ending = Some(ending);
        change.put(&format!("{prefix}{id}"), &record).commit().await
    }
}
