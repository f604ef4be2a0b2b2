//! A lease. Its serialized form is the store's record, so a new field needs a default.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Part;
use crate::limits;
use crate::machine::DeviceSet;
use crate::placement::Demand;
use crate::time::{Now, Uptime, seconds};
use crate::vocabulary::{IdForm, LeaseState, Placement, Warning};

pub type LeaseId = uuid::Uuid;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub id: LeaseId,
    pub owner: Arc<str>,
    /// Known when the owner is a Unix user of this machine.
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner_uid: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<IdempotencyKey>,
    pub terms: Arc<Terms>,
    pub created_at: Timestamp,
    pub arrival: u64,
    /// When it reached the front, on the same count as `arrival`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub front: Option<u64>,

    pub state: LeaseState,
    pub revision: u32,
    /// When the TTL, or the place in the queue, runs out.
    pub renew_by: Uptime,
    /// Its caller hung up, and has until then to come back with the key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reclaim_by: Option<Uptime>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub preempt_at: Option<Uptime>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub grant: Option<Arc<Grant>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_total: Duration,
    #[serde(default, skip_serializing_if = "is_default")]
    pub warnings: Vec<Warning>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ending: Option<Ending>,

    /// Where its devices are on today's machine.
    #[serde(skip)]
    pub slots: DeviceSet,
    /// Open polls, which keep its place.
    #[serde(skip)]
    pub polls: u32,
    /// Counts the repeats of its request: only the latest caller may abandon it.
    #[serde(skip)]
    pub attempt: u32,
    #[serde(skip)]
    pub activity: Option<Activity>,
}

/// A valid request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub demand: Arc<Demand>,
    pub ttl_s: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub max_duration_s: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub idle_timeout_s: Option<u32>,
    /// It keeps its place with no caller on the line.
    #[serde(skip_serializing_if = "is_default")]
    pub queue: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub priority: i32,
    #[serde(skip_serializing_if = "is_default")]
    pub preemptible: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub ids: IdForm,
    #[serde(skip_serializing_if = "is_default")]
    pub holder: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub part: Option<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdempotencyKey {
    pub text: Arc<str>,
    /// Of the body, to tell a repeat from a reuse.
    pub fingerprint: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub fence: u64,
    pub at: Now,
    /// In ring order.
    pub devices: Vec<GrantedDevice>,
    pub placement: Placement,
    /// What an hour of it counts for in usage: a share is a fraction of a GPU.
    pub gpus: f64,
    /// It was let onto devices that a waiter had reserved.
    #[serde(default, skip_serializing_if = "is_default")]
    pub backfilled: bool,
}

/// Enough to describe a device that has since left the machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantedDevice {
    pub uuid: String,
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_time_out: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub at: Timestamp,
    pub reason: String,
    /// From grant to end, on the clock that nobody can set.
    pub held: Duration,
}

/// What the samples have shown of a lease's devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    pub sampled: Uptime,
    /// For how long, up to that sample.
    pub idle: Duration,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Lease {
    /// When `max_duration_s` runs out.
    pub fn ends_by(&self) -> Option<Uptime> {
        // A hold does not age, unless its short duration is what let it pass a waiter.
        let grant = self.grant.as_ref().filter(|grant| grant.backfilled || !self.is_hold())?;
        Some(grant.at.uptime + seconds(self.terms.max_duration_s?))
    }

    /// `now`, unless `max_duration_s` ran out before, while the server could not end it.
    pub fn held_until(&self, now: Uptime) -> Uptime {
        self.ends_by().map_or(now, |end| end.min(now))
    }

    /// When it ends unless something intervenes.
    pub fn deadline(&self) -> Option<Uptime> {
        self.lapses_at().into_iter().chain(self.preempt_at).min()
    }

    /// The same, preemption aside.
    pub(super) fn lapses_at(&self) -> Option<Uptime> {
        let awaits_caller = self.polls > 0 || self.reclaim_by.is_some();
        let renew_by =
            (self.state != LeaseState::Queued || !awaits_caller).then_some(self.renew_by);
        [renew_by, self.ends_by(), self.reclaim_by].into_iter().flatten().min()
    }

    /// What a place in the queue lasts, and what any lease has left after a start or a sleep.
    pub fn grace(&self) -> Duration {
        if self.is_hold() { limits::HOLD } else { seconds(self.terms.ttl_s).min(limits::GRACE) }
    }

    pub(super) fn restart_ttl(&mut self, now: Uptime) {
        let brief = self.state == LeaseState::Queued || self.is_hold();
        self.renew_by = now + if brief { self.grace() } else { seconds(self.terms.ttl_s) };
    }

    pub(super) fn share_mib(&self) -> Option<u64> {
        self.terms.demand.share_mib
    }
}
