//! Reading back what the last run left.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::commit::write_live;
use super::{Result, Settings, Store, StoreError, read_fact, read_records, write_fact};
use crate::ledger::Lease;
use crate::machine::Machine;
use crate::time::{Now, Uptime};

/// What makes a machine the same one from run to run.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub simulated: bool,
    /// Lease tokens are derived from it, so a repeat can be given its token again.
    pub secret: [u8; 32],
}

pub struct Stored {
    pub leases: Vec<Lease>,
    pub settings: Settings,
    /// As last discovered.
    pub machine: Option<Machine>,
    pub last_fence: u64,
    pub last_event_id: u64,
}

impl Store {
    /// The stored identity, or `fresh` in a new store. A `name` replaces the one remembered.
    pub fn identify(&mut self, fresh: Identity, name: Option<String>) -> Result<Identity> {
        let stored: Option<Identity> = read_fact(&self.connection, "identity")?;
        if stored.as_ref().is_some_and(|stored| stored.simulated != fresh.simulated) {
            return Err(StoreError::OtherKind(if fresh.simulated { "real" } else { "simulated" }));
        }
        let mut identity = stored.clone().unwrap_or(fresh);
        identity.name = name.unwrap_or(identity.name);
        if stored.as_ref() != Some(&identity) {
            write_fact(&self.connection, "identity", &identity)?;
        }
        Ok(identity)
    }

    /// After a reboot, faults are forgotten and deadlines move to the new boot's clock.
    pub fn recover(&mut self, boot_id: &str, now: Now) -> Result<Stored> {
        let transaction = self.connection.transaction()?;
        let mut stored = Stored {
            leases: read_records(&transaction, "SELECT record FROM live", [])?,
            settings: read_fact(&transaction, "settings")?.unwrap_or_default(),
            machine: read_fact(&transaction, "machine")?,
            last_fence: read_fact(&transaction, "fence")?.unwrap_or(0),
            last_event_id: transaction.query_row(
                "SELECT coalesce(max(id), 0) FROM events",
                [],
                |row| row.get(0),
            )?,
        };
        let mut clocks: Option<Now> = read_fact(&transaction, "clocks")?;
        if read_fact::<String>(&transaction, "boot")?.as_deref() != Some(boot_id) {
            if let Some(before) = clocks.replace(now) {
                // A clock that comes up in the past must not lengthen leases by years.
                let resumed = Now { wall: now.wall.max(before.wall), ..now };
                for lease in &mut stored.leases {
                    carry_over(lease, |moment| resumed.uptime_at(before.wall_at(moment)));
                    write_live(&transaction, lease)?;
                }
            }
            stored.settings.faults.clear();
            write_fact(&transaction, "settings", &stored.settings)?;
            write_fact(&transaction, "boot", &boot_id)?;
            write_fact(&transaction, "clocks", &now)?;
        }
        transaction.commit()?;
        self.clocks = clocks;
        self.last_fence = stored.last_fence;
        Ok(stored)
    }
}

fn carry_over(lease: &mut Lease, translate: impl Fn(Uptime) -> Uptime) {
    let granted_at = lease.grant.as_mut().map(|grant| &mut Arc::make_mut(grant).at.uptime);
    let moments = [
        Some(&mut lease.renew_by),
        lease.reclaim_by.as_mut(),
        lease.preempt_at.as_mut(),
        granted_at,
    ];
    for moment in moments.into_iter().flatten() {
        *moment = translate(*moment);
    }
}
