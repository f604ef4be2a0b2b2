//! Writing: all of a batch, synced, or none of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::Connection;

use super::{Result, Settings, Store, Usage, encode, write_fact};
use crate::ledger::Lease;
use crate::limits;
use crate::machine::Machine;
use crate::time::Now;
use crate::vocabulary::Event;

pub struct Batch<'a> {
    pub now: Now,
    /// In the order of their changes.
    pub leases: &'a [Arc<Lease>],
    pub events: &'a [Event],
    pub settings: Option<&'a Settings>,
    pub machine: Option<&'a Machine>,
    pub last_fence: u64,
}

impl Store {
    pub fn commit(&mut self, batch: &Batch) -> Result<()> {
        let now = batch.now;
        let clocks_agree = self.clocks.is_some_and(|stored| {
            stored.wall_at(now.uptime).duration_since(now.wall).unsigned_abs() < limits::CLOCK_STEP
                && now.uptime.since(stored.uptime) < limits::GRACE
        });
        let transaction = self.connection.transaction()?;
        let latest: BTreeMap<_, _> = batch.leases.iter().map(|lease| (lease.id, lease)).collect();
        let mut usage = Usage::default();
        for lease in latest.into_values() {
            match &lease.ending {
                None => write_live(&transaction, lease)?,
                // Its id may come again.
                Some(_) if lease.is_hold() => delete_live(&transaction, lease)?,
                Some(ending) => {
                    write_ended(&transaction, lease, ending.at)?;
                    usage.add(lease, ending.at, ending.held);
                }
            }
        }
        usage.write(&transaction)?;
        for event in batch.events {
            let mut insert =
                transaction.prepare_cached("INSERT INTO events VALUES (?1, ?2, ?3)")?;
            insert.execute((event.id, event.at.as_microsecond(), encode(event)))?;
        }
        if let Some(settings) = batch.settings {
            write_fact(&transaction, "settings", settings)?;
        }
        if let Some(machine) = batch.machine {
            write_fact(&transaction, "machine", machine)?;
        }
        if batch.last_fence != self.last_fence {
            write_fact(&transaction, "fence", &batch.last_fence)?;
        }
        if !clocks_agree {
            write_fact(&transaction, "clocks", &now)?;
        }
        transaction.commit()?;
        if !clocks_agree {
            self.clocks = Some(now);
        }
        self.last_fence = batch.last_fence;
        Ok(())
    }

    /// Makes the next commit write something, to learn whether the disk takes writes again.
    pub fn doubt(&mut self) {
        self.clocks = None;
    }

    /// Deletes some of the leases and events from before `cutoff`, and tells whether more remain.
    pub fn prune(&mut self, cutoff: Timestamp) -> Result<bool> {
        let millis = u64::try_from(cutoff.as_millisecond()).unwrap_or(0);
        let first_younger_id =
            uuid::Builder::from_unix_timestamp_millis(millis + 1, &[0; 10]).into_uuid();
        let transaction = self.connection.transaction()?;
        let leases = transaction.execute(
            "DELETE FROM ended WHERE rowid IN (SELECT rowid FROM ended WHERE id < ?1 AND ended_at < ?2 LIMIT ?3)",
            (first_younger_id.as_bytes(), cutoff.as_microsecond(), limits::PRUNE_BATCH),
        )?;
        // Only from the oldest end, so that no gap opens; and never the newest, which keeps the count.
        let events = transaction.execute(
            "DELETE FROM events WHERE id < (
                 SELECT coalesce(min(id) FILTER (WHERE at >= ?1), max(id))
                 FROM (SELECT id, at FROM events ORDER BY id LIMIT ?2 + 1))",
            (cutoff.as_microsecond(), limits::PRUNE_BATCH),
        )?;
        transaction.commit()?;
        Ok(leases.max(events) == limits::PRUNE_BATCH)
    }
}

pub(super) fn write_live(connection: &Connection, lease: &Lease) -> Result<()> {
    let sql = "INSERT INTO live VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2";
    connection.prepare_cached(sql)?.execute((lease.id.as_bytes(), encode(lease)))?;
    Ok(())
}

fn delete_live(connection: &Connection, lease: &Lease) -> Result<()> {
    connection.prepare_cached("DELETE FROM live WHERE id = ?1")?.execute([lease.id.as_bytes()])?;
    Ok(())
}

fn write_ended(connection: &Connection, lease: &Lease, at: Timestamp) -> Result<()> {
    let id = lease.id.as_bytes();
    let key = lease.key.as_ref().map(|key| &*key.text);
    delete_live(connection, lease)?;
    let mut insert =
        connection.prepare_cached("INSERT INTO ended VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?;
    insert.execute((
        id,
        at.as_microsecond(),
        lease.state.as_str(),
        &*lease.owner,
        key,
        encode(lease),
    ))?;
    Ok(())
}
