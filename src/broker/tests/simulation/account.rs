//! What the witness knows of one lease. Times are on its own clock.

use std::sync::Arc;
use std::time::Duration;

use super::super::rig::MEMORY_MIB;
use crate::broker::View;
use crate::ledger::Lease;
use crate::placement::Demand;
use crate::time::seconds;

#[derive(Debug)]
pub struct Account {
    /// As last stored.
    pub lease: Arc<Lease>,
    /// These three as first seen, whatever the store makes of them later.
    pub owner: Arc<str>,
    pub demand: Arc<Demand>,
    pub devices: Vec<String>,
    pub safe_until: Duration,
    pub granted: Option<Duration>,
    pub noticed: Option<Duration>,
    pub starts_by: Option<Duration>,
}

impl Account {
    pub fn open(lease: &Arc<Lease>, now: Duration) -> Self {
        let mut account = Self {
            lease: lease.clone(),
            owner: lease.owner.clone(),
            demand: lease.terms.demand.clone(),
            devices: Vec::new(),
            safe_until: now,
            granted: None,
            noticed: None,
            starts_by: None,
        };
        account.renew(now);
        account
    }

    pub fn grace(&self) -> Duration {
        seconds(self.lease.terms.ttl_s.min(60))
    }

    pub fn renew(&mut self, now: Duration) {
        let ttl = self.granted.map_or(self.grace(), |_| seconds(self.lease.terms.ttl_s));
        self.safe_until = now + ttl;
    }

    pub fn has_run_for(&self, time_s: Option<u32>, now: Duration) -> bool {
        self.granted.zip(time_s).is_some_and(|(granted, time_s)| now >= granted + seconds(time_s))
    }

    pub fn is_due(&self, now: Duration) -> bool {
        now >= self.safe_until || self.has_run_for(self.lease.terms.max_duration_s, now)
    }

    /// So many devices, each of which passes the filters, and is well and unused.
    pub fn is_as_asked(&self, view: &View) -> bool {
        let (demand, machine) = (&self.demand, view.machine());
        let eligible = demand.eligible(machine, view.ledger.mode());
        let is_fit = |uuid: &String| {
            let health = &view.health[uuid];
            let used_mib = health.sample().and_then(|sample| sample.memory_used_mib).unwrap_or(0);
            let room_mib = demand.share_mib.map_or(256, |share_mib| MEMORY_MIB - share_mib);
            machine.slot_of(uuid).is_some_and(|slot| eligible.contains(slot))
                && health.fault().is_none()
                && !view.settings.cordons.contains_key(uuid)
                && used_mib <= room_mib
        };
        view.unready().is_none()
            && self.devices.len() == demand.count
            && self.devices.iter().all(is_fit)
    }
}
