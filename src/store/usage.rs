//! GPU time by owner and hour.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;

use super::Result;
use crate::ledger::Lease;

const HOUR_US: i64 = 3_600_000_000;

/// GPU-seconds held and idle, by hour since 1970 and owner.
#[derive(Debug, Default)]
pub struct Usage(BTreeMap<(i64, Arc<str>), (f64, f64)>);

impl Usage {
    pub fn hour_of(moment: Timestamp) -> i64 {
        moment.as_microsecond().div_euclid(HOUR_US)
    }

    /// Spreads a lease, and its idle time evenly, over the hours in which it was held.
    pub fn add(&mut self, lease: &Lease, until: Timestamp, held: Duration) {
        let (Some(grant), Ok(since)) = (&lease.grant, until.checked_sub(held)) else { return };
        let idle_fraction = lease.idle_total.div_duration_f64(held).min(1.0);
        for hour in Self::hour_of(since)..=Self::hour_of(until) {
            let micros = until.as_microsecond().min((hour + 1) * HOUR_US)
                - since.as_microsecond().max(hour * HOUR_US);
            let gpu_s = grant.gpus * micros as f64 / 1e6;
            let (held_s, idle_s) = self.0.entry((hour, lease.owner.clone())).or_default();
            *held_s += gpu_s;
            *idle_s += gpu_s * idle_fraction;
        }
    }

    /// Each owner's GPU-seconds held and idle, from the start of an hour on.
    pub fn totals(&self, from_hour: i64) -> BTreeMap<Arc<str>, (f64, f64)> {
        let mut totals: BTreeMap<_, (f64, f64)> = BTreeMap::new();
        for ((_, owner), (held_s, idle_s)) in
            self.0.iter().filter(|((hour, _), _)| *hour >= from_hour)
        {
            let total = totals.entry(owner.clone()).or_default();
            *total = (total.0 + held_s, total.1 + idle_s);
        }
        totals
    }

    /// Of the ended leases, with each owner's sum booked on `from_hour`.
    pub(super) fn read(connection: &Connection, from_hour: i64) -> Result<Self> {
        let sql =
            "SELECT owner, sum(held_s), sum(idle_s) FROM usage WHERE hour >= ?1 GROUP BY owner";
        let mut select = connection.prepare_cached(sql)?;
        let rows = select.query_map([from_hour], |row| {
            Ok(((from_hour, row.get(0)?), (row.get(1)?, row.get(2)?)))
        })?;
        Ok(Self(rows.collect::<Result<_, _>>()?))
    }

    pub(super) fn write(&self, connection: &Connection) -> Result<()> {
        let sql = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET held_s = held_s + ?3, idle_s = idle_s + ?4";
        for ((hour, owner), (held_s, idle_s)) in &self.0 {
            connection.prepare_cached(sql)?.execute((hour, &**owner, held_s, idle_s))?;
        }
        Ok(())
    }
}
