//! Grants and endings.

use std::sync::Arc;
use std::time::Duration;

use super::queue::{Start, Walk};
use super::{Ending, Grant, GrantedDevice, Lease, LeaseId, Ledger, Record, Refusal};
use crate::limits;
use crate::machine::DeviceSet;
use crate::vocabulary::{EventKind, LeaseState, Warning, WarningCode};

impl Ledger {
    /// By its holder.
    pub fn release(&mut self, id: LeaseId) -> Result<Arc<Lease>, Refusal> {
        match self.lease(id).map(|lease| lease.state) {
            Some(LeaseState::Queued) => {
                self.end_and_serve(id, LeaseState::Cancelled, "cancelled by its holder".into())
            }
            _ => self.end_and_serve(id, LeaseState::Released, "released by its holder".into()),
        }
    }

    pub fn revoke(&mut self, id: LeaseId, admin: &str) -> Result<Arc<Lease>, Refusal> {
        self.end_and_serve(id, LeaseState::Revoked, format!("revoked by {admin}"))
    }

    /// The caller's `wait_s` ran out. Unless it was granted or asked to queue, it is refused.
    pub fn give_up(&mut self, id: LeaseId, attempt: u32) -> Result<Arc<Lease>, Refusal> {
        let lease = self.lease(id).cloned().ok_or(Refusal::NoSuchLease(id))?;
        if lease.state != LeaseState::Queued || lease.terms.queue {
            return Ok(lease);
        }
        let refusal = self.busy(&lease, Walk::new(self).survey().wait(self, &lease));
        if lease.attempt == attempt {
            self.end_unanswered(id, "its wait_s ran out");
            self.serve_queue();
        }
        Err(refusal)
    }

    /// The caller left before its reply, so nobody knows the lease's token.
    pub fn hang_up(&mut self, id: LeaseId, attempt: u32) {
        if self.lease(id).is_some_and(|lease| lease.attempt == attempt) {
            self.abandon(id);
            self.serve_queue();
        }
    }

    /// No connection outlives the process.
    pub(super) fn hang_up_on_waiting_callers(&mut self) {
        for id in self.ids_in(LeaseState::Queued) {
            if !self.leases[&id].terms.queue {
                self.abandon(id);
            }
        }
    }

    fn abandon(&mut self, id: LeaseId) {
        if self.leases[&id].key.is_some() {
            let reclaim_by = self.now.uptime + limits::RETRY_WINDOW;
            self.amend(id, Record::OnDisk, |lease| lease.reclaim_by = Some(reclaim_by));
        } else {
            self.end_unanswered(id, "its caller hung up");
        }
    }

    /// Forgets the key, so that a later retry is a new request.
    pub(super) fn end_unanswered(&mut self, id: LeaseId, reason: &str) {
        if let Some(lease) = self.withdraw(id) {
            let queued = lease.state == LeaseState::Queued;
            let state = if queued { LeaseState::Cancelled } else { LeaseState::Released };
            self.close(Lease { key: None, ..lease }, state, reason.into());
        }
    }

    pub fn end_and_serve(
        &mut self,
        id: LeaseId,
        state: LeaseState,
        reason: String,
    ) -> Result<Arc<Lease>, Refusal> {
        let ended = self.end(id, state, reason).ok_or(Refusal::NoSuchLease(id))?;
        self.serve_queue();
        Ok(ended)
    }

    pub(super) fn end(
        &mut self,
        id: LeaseId,
        state: LeaseState,
        reason: String,
    ) -> Option<Arc<Lease>> {
        let lease = self.withdraw(id)?;
        Some(self.close(lease, state, reason))
    }

    fn close(&mut self, mut lease: Lease, state: LeaseState, reason: String) -> Arc<Lease> {
        let until = lease.held_until(self.now.uptime);
        let held =
            lease.grant.as_ref().map_or(Duration::ZERO, |grant| until.since(grant.at.uptime));
        lease.state = state;
        lease.revision += 1;
        lease.preempt_at = None;
        lease.ending = Some(Ending { at: self.now.wall_at(until), reason: reason.clone(), held });
        lease
            .warnings
            .retain(|warning| !matches!(warning.code, WarningCode::Idle | WarningCode::Preemption));
        let lease = Arc::new(lease);
        self.floor.vacate(&lease, self.now.uptime);
        self.record(&lease, Record::Told(EventKind::LeaseEnded, reason));
        self.unsettled = true;
        lease
    }

    pub(super) fn grant(&mut self, mut lease: Lease, start: Start) -> Arc<Lease> {
        let Start { choice, backfilled } = start;
        let chosen = || choice.ring.iter().map(|&slot| &self.placer.machine().devices[slot]);
        let gpus = chosen().map(|device| match (lease.share_mib(), device.memory_mib) {
            (Some(share), Some(memory)) => share as f64 / memory as f64,
            _ => 1.0,
        });
        let gpus = gpus.sum();
        let devices = chosen().map(|device| GrantedDevice {
            uuid: device.uuid.clone(),
            name: device.name.clone(),
            may_time_out: device.may_time_out,
        });
        let devices = devices.collect();
        lease.warnings.extend(chosen().filter(|device| device.may_time_out).map(|device| {
            let detail = format!(
                "Device {} has a watchdog, which ends kernels that run for seconds.",
                device.index
            );
            Warning::about(&device.uuid, WarningCode::MayTimeOut, detail)
        }));
        self.last_fence += 1;
        lease.slots = choice.ring.iter().copied().collect();
        lease.grant = Some(Arc::new(Grant {
            fence: self.last_fence,
            at: self.now,
            devices,
            placement: choice.placement,
            gpus,
            backfilled,
        }));
        lease.state = LeaseState::Active;
        lease.revision += 1;
        lease.restart_ttl(self.now.uptime);
        self.unsettled = true;
        self.file(lease, Record::Event(EventKind::LeaseGranted))
    }

    /// Finds an active lease's devices on a machine that was just set.
    pub(super) fn take_up_devices(&mut self, id: LeaseId) {
        let Some(grant) = self.leases[&id].grant.clone() else { return };
        let mut slots = DeviceSet::EMPTY;
        for GrantedDevice { uuid, .. } in &grant.devices {
            let slot = self.machine().slot_of(uuid);
            slots |= slot.into_iter().collect();
            let missing = slot
                .is_none()
                .then(|| format!("{uuid} is no longer among this machine's devices."));
            self.set_warning(id, WarningCode::DeviceMissing, Some(uuid), missing);
        }
        if let Some(lease) = self.amend(id, Record::InMemory, |lease| lease.slots = slots) {
            self.floor.seat(&lease);
        }
    }
}
