//! Keeps its own account of every lease, from what each step reports, and on its own clock.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::super::rig::{MEMORY_MIB, Rig};
use super::account::Account;
use super::promise::{Broken, Promise, require};
use crate::broker::{Command, Notice, Step, View};
use crate::ledger::{Grant, Lease, LeaseId};
use crate::time::seconds;
use crate::vocabulary::LeaseState;

#[derive(Default)]
pub struct Witness {
    pub time: Duration,
    quota: Option<usize>,
    live: BTreeMap<LeaseId, Account>,
    ended: BTreeSet<LeaseId>,
    keys: BTreeMap<LeaseId, (Arc<str>, Arc<str>)>,
    last_fence: u64,
}

impl Witness {
    pub fn new(quota: Option<usize>) -> Self {
        Self { quota, ..Self::default() }
    }

    pub fn live(&self, state: LeaseState) -> Vec<LeaseId> {
        self.live.values().filter(|it| it.lease.state == state).map(|it| it.lease.id).collect()
    }

    /// The live leases, and one that has ended.
    pub fn recent(&self) -> Vec<LeaseId> {
        self.live.keys().chain(self.ended.last()).copied().collect()
    }

    pub fn outage_ends(&mut self) {
        for account in self.live.values_mut() {
            account.safe_until = account.safe_until.max(self.time + account.grace());
        }
    }

    pub fn observe(
        &mut self,
        before: &View,
        commands: &[Command],
        step: &Step,
    ) -> Result<(), Broken> {
        let mut devices_changed = commands.iter().any(|command| {
            matches!(command, Command::Admin { .. } | Command::Notice(Notice::Driver(_)))
        });
        if before.store_failure.is_some() {
            self.outage_ends();
            devices_changed = true;
        }
        for lease in &step.leases {
            self.follow(lease, Some(before).filter(|_| !devices_changed))?;
        }
        for (command, reply) in commands.iter().zip(&step.replies) {
            let Ok(Some(Lease { id, .. })) = reply.as_ref().map(Option::as_deref) else { continue };
            let is_stored = self.live.contains_key(id) || self.ended.contains(id);
            require(is_stored, Promise::NothingIsLost, reply)?;
            if let (Command::Renew(..), Some(account)) = (command, self.live.get_mut(id)) {
                account.renew(self.time);
            }
        }
        Ok(())
    }

    /// Holds the published view against the account.
    pub fn compare(&self, view: &View) -> Result<(), Broken> {
        for lease in view.ledger.leases().values() {
            require(self.live.contains_key(&lease.id), Promise::NothingReturns, lease)?;
        }
        // While nothing can be stored, nothing may end.
        if view.store_failure.is_some() {
            return Ok(());
        }
        for (&id, account) in &self.live {
            let state = view.ledger.lease(id).map(|lease| lease.state);
            require(state == Some(account.lease.state), Promise::NothingIsLost, account)?;
            let is_late = account.granted.is_some() && account.is_due(self.time);
            require(!is_late, Promise::NothingEndsLate, account)?;
        }
        // A pause and its end make the ledger look at its queue afresh.
        let mut prodded = view.ledger.clone();
        prodded.set_pause(Some("".into()));
        prodded.set_pause(view.ledger.pause().map(Into::into));
        prodded.serve_queue();
        let overlooked = prodded.take_changes();
        require(overlooked.is_empty(), Promise::NobodyWaitsInVain, &overlooked)
    }

    /// Each waiter starts by the earliest time that it was ever told, plus `slack`.
    pub fn check_starts(&mut self, rig: &Rig, slack: Duration) -> Result<(), Broken> {
        for id in rig.queue() {
            let account = self.live.get_mut(&id).unwrap();
            let told = rig.place(id).starts_by.map(|start| self.time + start.since(rig.now.uptime));
            account.starts_by = account.starts_by.into_iter().chain(told).min();
            let in_time = account.starts_by.is_none_or(|start| self.time < start + slack);
            require(in_time, Promise::StartsByHolds, account)?;
        }
        Ok(())
    }

    fn follow(&mut self, lease: &Arc<Lease>, devices: Option<&View>) -> Result<(), Broken> {
        require(!self.ended.contains(&lease.id), Promise::NothingReturns, lease)?;
        let now = self.time;
        let mut account = self.live.remove(&lease.id).map_or_else(|| self.open(lease), Ok)?;
        account.lease = lease.clone();
        if lease.state.has_ended() {
            let is_fair = match lease.state {
                LeaseState::Expired => {
                    account.is_due(now) || account.has_run_for(lease.terms.idle_timeout_s, now)
                }
                LeaseState::Preempted => {
                    lease.terms.preemptible
                        && account.noticed.is_some_and(|noticed| now >= noticed + seconds(30))
                }
                _ => true,
            };
            if lease.key.is_none() {
                self.keys.remove(&lease.id);
            }
            self.ended.insert(lease.id);
            return require(is_fair, Promise::NothingEndsEarly, &account);
        }
        account.noticed = lease.preempt_at.map(|_| account.noticed.unwrap_or(now));
        if let (Some(grant), None) = (&lease.grant, account.granted) {
            account.devices = grant.devices.iter().map(|device| device.uuid.clone()).collect();
            account.granted = Some(now);
            account.renew(now);
            self.judge_grant(&account, grant)?;
            let is_fit = devices.is_none_or(|view| account.is_as_asked(view));
            require(is_fit, Promise::GrantsAreAsAsked, &account)?;
        }
        self.live.insert(lease.id, account);
        Ok(())
    }

    fn open(&mut self, lease: &Arc<Lease>) -> Result<Account, Broken> {
        if let Some(key) = &lease.key {
            let key = (lease.owner.clone(), key.text.clone());
            require(!self.keys.values().any(|used| *used == key), Promise::OneLeaseToAKey, lease)?;
            self.keys.insert(lease.id, key);
        }
        Ok(Account::open(lease, self.time))
    }

    fn judge_grant(&mut self, new: &Account, grant: &Grant) -> Result<(), Broken> {
        require(grant.fence > self.last_fence, Promise::FencesRise, new)?;
        self.last_fence = grant.fence;
        let all = || self.live.values().chain([new]);
        for device in &new.devices {
            let holders: Vec<_> = all().filter(|it| it.devices.contains(device)).collect();
            match holders.iter().map(|it| it.demand.share_mib).sum::<Option<u64>>() {
                Some(shared_mib) => {
                    require(shared_mib <= MEMORY_MIB, Promise::SharesFit, &holders)?
                }
                None => require(holders.len() == 1, Promise::ExclusiveIsExclusive, &holders)?,
            }
        }
        let owned = all().filter(|it| it.owner == new.owner);
        let held: usize = owned.map(|it| it.devices.len()).sum();
        require(self.quota.is_none_or(|quota| held <= quota), Promise::QuotasHold, new)
    }
}
