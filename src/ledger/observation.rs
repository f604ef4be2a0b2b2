//! What the hardware's samples mean for leases.

use std::time::Duration;

use super::lease::Activity;
use super::{Condition, Lease, LeaseId, Ledger, Record};
use crate::health::Process;
use crate::limits;
use crate::machine::{DeviceSet, Slot};
use crate::time::seconds;
use crate::vocabulary::{EventKind, LeaseState, Warning, WarningCode};

/// Whose a process on a leased device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    Holder(LeaseId),
    Foreign,
    Unknown,
}

impl Ledger {
    /// Call [`Self::serve_queue`] once every device has been reported.
    pub fn set_condition(&mut self, slot: Slot, condition: Condition) {
        self.unsettled |= self.floor.observe(slot, condition);
    }

    /// By the lease in its environment, else by its user. `all` are the processes on the device.
    pub fn tie(&self, slot: Slot, process: &Process, all: &[&Process]) -> Tie {
        let holders = self.floor.holders(slot);
        // A lease that was taken over TCP has no uid, but a job that names it shows one.
        let user_of = |lease: &Lease| {
            let its_job = all.iter().find(|process| process.lease_id == Some(lease.id));
            lease.owner_uid.or_else(|| its_job?.uid.filter(|&uid| uid != 0))
        };
        match (process.lease_id, process.uid) {
            _ if holders.is_empty() || process.graphics => Tie::Unknown,
            (Some(id), _) if holders.contains(&id) => Tie::Holder(id),
            (Some(id), _) if self.leases.contains_key(&id) => Tie::Foreign,
            // Containers run as root for any user.
            (_, None | Some(0)) => Tie::Unknown,
            (_, Some(uid)) => {
                let mut possible = self
                    .holders(slot)
                    .filter(|lease| user_of(lease).is_none_or(|user| user == uid));
                match (possible.next(), possible.next()) {
                    (None, _) => Tie::Foreign,
                    (Some(only), None) if user_of(only).is_some() => Tie::Holder(only.id),
                    _ => Tie::Unknown,
                }
            }
        }
    }

    /// Tells a device's holders of processes that are none of theirs, and of exceeded shares.
    pub fn inspect_processes(&mut self, slot: Slot, processes: &[&Process]) {
        let machine = self.machine().clone();
        let device = &machine.devices[slot];
        let ties: Vec<_> = processes
            .iter()
            .map(|&process| (self.tie(slot, process, processes), process))
            .collect();
        let tied =
            |wanted| ties.iter().filter(move |(tie, _)| *tie == wanted).map(|(_, process)| process);
        let foreign = tied(Tie::Foreign).next().map(|process| {
            let user = process.user.as_deref().unwrap_or("an unknown user");
            format!(
                "Process {} of {user} runs on device {} with no lease on it.",
                process.pid, device.index
            )
        });
        for lease in self.holders(slot).cloned().collect::<Vec<_>>() {
            let used_mib: u64 =
                tied(Tie::Holder(lease.id)).filter_map(|process| process.memory_mib).sum();
            let over = lease.share_mib().filter(|&share| used_mib > share).map(|share| {
                format!(
                    "Lease {} uses more than its share of {share} MiB on device {}.",
                    lease.id, device.index
                )
            });
            self.set_warning(
                lease.id,
                WarningCode::ForeignProcess,
                Some(&device.uuid),
                foreign.clone(),
            );
            self.set_warning(lease.id, WarningCode::OverShare, Some(&device.uuid), over);
        }
    }

    /// The warning stays for good, so that a job's verdict can be read after it.
    pub fn warn_holders(&mut self, slot: Slot, code: WarningCode, detail: &str) {
        let uuid = self.machine().devices[slot].uuid.clone();
        for id in self.floor.holders(slot).to_vec() {
            let warnings = &self.leases[&id].warnings;
            if !warnings.iter().any(|warning| warning.detail == detail) {
                self.rewrite_warnings(id, detail.into(), |warnings| {
                    warnings.push(Warning::about(&uuid, code, detail))
                });
            }
        }
    }

    /// Counts idle time for the leases on the `sampled` devices, and ends forgotten ones.
    pub fn observe_work(&mut self, sampled: DeviceSet, working: DeviceSet) {
        let mut ids: Vec<_> =
            sampled.iter().flat_map(|slot| self.floor.holders(slot)).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        for id in ids {
            let now = self.now.uptime;
            let lease = &self.leases[&id];
            let watched = lease.activity.map(|last| (now.since(last.sampled), last.idle));
            let (step, idle) = match watched {
                Some((step, idle))
                    if step <= limits::SAMPLE_GAP && !lease.slots.intersects(working) =>
                {
                    (step, idle + step)
                }
                _ => (Duration::ZERO, Duration::ZERO),
            };
            // A crash then loses at most a minute of the account.
            let minutes = |total: Duration| total.as_secs() / 60;
            let new_minute = minutes(lease.idle_total + step) > minutes(lease.idle_total);
            let record = if new_minute { Record::OnDisk } else { Record::InMemory };
            let amended = self.amend(id, record, |lease| {
                lease.activity = Some(Activity { sampled: now, idle });
                lease.idle_total += step;
            });
            amended.inspect(|lease| self.enforce_idle_timeout(lease, idle));
        }
    }

    fn enforce_idle_timeout(&mut self, lease: &Lease, idle: Duration) {
        let Some(timeout_s) = lease.terms.idle_timeout_s.filter(|_| !lease.is_hold()) else {
            return;
        };
        let timeout = seconds(timeout_s);
        let warned = lease.warnings.iter().any(|warning| warning.code == WarningCode::Idle);
        if warned && idle >= timeout {
            self.end(
                lease.id,
                LeaseState::Expired,
                format!("its devices stood idle for {timeout_s} s"),
            );
        } else {
            let near = idle >= timeout - (timeout / 2).min(limits::IDLE_NOTICE);
            let detail = near.then(|| {
                format!(
                    "The devices are idle. The lease ends when they have been for {timeout_s} s."
                )
            });
            self.set_warning(lease.id, WarningCode::Idle, None, detail);
        }
    }

    /// Sets, or with no `detail` withdraws, a warning that holds only while its cause does.
    pub(super) fn set_warning(
        &mut self,
        id: LeaseId,
        code: WarningCode,
        device: Option<&str>,
        detail: Option<String>,
    ) {
        let is_it = |warning: &Warning| warning.code == code && warning.device.as_deref() == device;
        let present = self.leases[&id].warnings.iter().find(|warning| is_it(warning));
        let news = match (present.map(|warning| &warning.detail), &detail) {
            (Some(old), None) => format!("No longer so: {old}"),
            (old, Some(new)) if old != Some(new) => new.clone(),
            _ => return,
        };
        self.rewrite_warnings(id, news, |warnings| {
            warnings.retain(|warning| !is_it(warning));
            let device = device.map(str::to_owned);
            warnings.extend(detail.map(|detail| Warning { code, detail, device }));
        });
    }

    fn rewrite_warnings(
        &mut self,
        id: LeaseId,
        news: String,
        rewrite: impl FnOnce(&mut Vec<Warning>),
    ) {
        self.amend(id, Record::Told(EventKind::LeaseWarned, news), |lease| {
            rewrite(&mut lease.warnings);
            // Only this kind is not bounded by the number of devices.
            let is_error = |warning: &Warning| warning.code == WarningCode::ApplicationError;
            if lease.warnings.len() > limits::WARNINGS_PER_LEASE
                && let Some(oldest) = lease.warnings.iter().position(is_error)
            {
                lease.warnings.remove(oldest);
            }
            lease.revision += 1;
        });
    }
}
