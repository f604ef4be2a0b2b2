//! Reading the past, on a connection that the writer never waits for.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, named_params};

use super::{Result, Store, Usage, read_record, read_records};
use crate::ledger::{Lease, LeaseId, Terms};
use crate::vocabulary::{Event, LeaseState};

pub struct History(Connection);

/// Which leases to list, live or ended.
#[derive(Clone, Debug, Default)]
pub struct LeaseFilter {
    pub state: Option<LeaseState>,
    pub owner: Option<String>,
    pub holder: Option<String>,
    pub label: Option<(String, String)>,
    /// Only those that had not ended by then.
    pub since: Option<Timestamp>,
    pub newest_first: bool,
    pub after: Option<LeaseId>,
}

impl LeaseFilter {
    pub fn admits_live(&self, lease: &Lease) -> bool {
        self.admits(lease.state, &lease.owner, &lease.terms)
    }

    pub fn admits(&self, state: LeaseState, owner: &str, terms: &Terms) -> bool {
        self.state.is_none_or(|wanted| state == wanted)
            && self.owner.as_deref().is_none_or(|wanted| owner == wanted)
            && (self.holder.is_none() || terms.holder == self.holder)
            && self.label.as_ref().is_none_or(|(key, value)| terms.labels.get(key) == Some(value))
    }
}

impl History {
    pub fn open(folder: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Ok(Self(Connection::open_with_flags(Store::path(folder), flags)?))
    }

    /// No commit falls between the queries that `read` makes.
    pub fn at_one_moment<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = self.0.unchecked_transaction()?;
        read()
    }

    pub fn ended_lease(&self, id: LeaseId) -> Result<Option<Lease>> {
        ended_lease(&self.0, id)
    }

    pub fn ended_leases(&self, filter: &LeaseFilter, limit: usize) -> Result<Vec<Lease>> {
        let (beyond, direction, start) = if filter.newest_first {
            ("<", "DESC", LeaseId::max())
        } else {
            (">", "ASC", LeaseId::nil())
        };
        let sql = format!(
            "SELECT record FROM ended
             WHERE id {beyond} :after
               AND (:since IS NULL OR ended_at >= :since)
               AND (:state IS NULL OR state = :state)
               AND (:owner IS NULL OR owner = :owner)
               AND (:holder IS NULL OR record ->> '$.terms.holder' = :holder)
               AND (:key IS NULL OR EXISTS (
                   SELECT 1 FROM json_each(record, '$.terms.labels') AS label
                   WHERE label.key = :key AND label.value = :value))
             ORDER BY id {direction} LIMIT :limit"
        );
        let params = named_params! {
            ":after": filter.after.unwrap_or(start).into_bytes(),
            ":since": filter.since.map(Timestamp::as_microsecond),
            ":state": filter.state.map(LeaseState::as_str),
            ":owner": filter.owner,
            ":holder": filter.holder,
            ":key": filter.label.as_ref().map(|(key, _)| key),
            ":value": filter.label.as_ref().map(|(_, value)| value),
            ":limit": limit,
        };
        read_records(&self.0, &sql, params)
    }

    /// Ids rise by one, so a first id above `after + 1` shows that some were pruned.
    pub fn events(&self, after: u64, limit: usize) -> Result<Vec<Event>> {
        read_records(
            &self.0,
            "SELECT record FROM events WHERE id > ?1 ORDER BY id LIMIT ?2",
            (after, limit),
        )
    }

    pub fn usage(&self, from_hour: i64) -> Result<Usage> {
        Usage::read(&self.0, from_hour)
    }
}

pub(super) fn ended_lease(connection: &Connection, id: LeaseId) -> Result<Option<Lease>> {
    read_record(connection, "SELECT record FROM ended WHERE id = ?1", [id.as_bytes()])
}
