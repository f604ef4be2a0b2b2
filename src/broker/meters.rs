//! What is counted as it happens, for `/metrics`. All of it begins at zero with the process.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

use super::{Step, View};
use crate::ledger::Lease;
use crate::limits;
use crate::time::Uptime;
use crate::vocabulary::LeaseState;

const LATENCIES_S: [f64; 14] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];
const WAITS_S: [f64; 10] = [0.1, 1.0, 10.0, 60.0, 300.0, 900.0, 3600.0, 14400.0, 43200.0, 86400.0];
/// No token or Unix user can have this name.
const OTHER_OWNERS: &str = "(others)";

type Seconds = Counter<f64, AtomicU64>;
type Label<T> = [(&'static str, T); 1];

pub struct Meters {
    pub queue_wait: Histogram,
    pub grant_duration: Histogram,
    pub commit_duration: Histogram,
    pub leases_ended: Family<Label<&'static str>, Counter>,
    pub gpu_seconds: Family<Label<String>, Seconds>,
}

/// Moves the meters after each step.
pub(super) struct Metering {
    pub meters: Arc<Meters>,
    last_fence: u64,
    /// GPU time is booked up to here.
    booked: Uptime,
    accounts: BTreeMap<Arc<str>, Seconds>,
    endings: BTreeMap<LeaseState, Counter>,
}

impl Metering {
    pub fn new(view: &View, now: Uptime) -> Self {
        let meters = Meters {
            queue_wait: Histogram::new(WAITS_S),
            grant_duration: Histogram::new(LATENCIES_S),
            commit_duration: Histogram::new(LATENCIES_S),
            leases_ended: Family::default(),
            gpu_seconds: Family::default(),
        };
        // Made now, since Prometheus sees no increase in a series that is born at 1.
        let endings = LeaseState::KNOWN.iter().filter(|state| state.has_ended()).map(|&state| {
            (state, meters.leases_ended.get_or_create_owned(&[("state", state.as_str())]))
        });
        Self {
            endings: endings.collect(),
            meters: Arc::new(meters),
            last_fence: view.ledger.last_fence(),
            booked: now,
            accounts: BTreeMap::new(),
        }
    }

    pub fn record(&mut self, step: &Step, view: &View, began: Uptime, took: Duration) {
        if !step.events.is_empty() {
            self.meters.commit_duration.observe(took.as_secs_f64());
        }
        for lease in &step.leases {
            if let Some(grant) = lease.grant.as_ref().filter(|grant| grant.fence > self.last_fence)
            {
                self.last_fence = grant.fence;
                let waited = grant.at.wall.duration_since(lease.created_at);
                self.meters.queue_wait.observe(waited.as_secs_f64().max(0.0));
            }
            if let Some(count) = self.endings.get(&lease.state) {
                count.inc();
                self.book(lease, began);
            }
        }
        if began.since(self.booked) >= limits::TICK {
            view.ledger.leases().values().for_each(|lease| self.book(lease, began));
            self.booked = began;
        }
    }

    fn book(&mut self, lease: &Lease, now: Uptime) {
        let Some(grant) = &lease.grant else { return };
        let held = lease.held_until(now).since(self.booked.max(grant.at.uptime));
        let gpu_s = grant.gpus * held.as_secs_f64();
        let open = |owner: &str| {
            self.meters.gpu_seconds.get_or_create_owned(&[("owner", owner.to_owned())])
        };
        if let Some(account) = self.accounts.get(&lease.owner) {
            account.inc_by(gpu_s);
        } else if self.accounts.len() < limits::METERED_OWNERS {
            self.accounts.entry(lease.owner.clone()).or_insert(open(&lease.owner)).inc_by(gpu_s);
        } else {
            open(OTHER_OWNERS).inc_by(gpu_s);
        }
    }
}
