//! SQLite: leases, settings, events and usage.
//!
//! Outcomes are stored, not commands, so a better placement rule never rewrites the past.

mod commit;
mod file;
mod history;
mod recovery;
mod settings;
mod usage;

use std::fs::File;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::commit::Batch;
pub use self::history::{History, LeaseFilter};
pub use self::recovery::Identity;
pub use self::settings::{Order, Settings, StoredCheck};
pub use self::usage::Usage;
use crate::ledger::{Lease, LeaseId};
use crate::time::Now;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another server is using it; stop that one, or give this one its own --state-dir")]
    Locked,
    #[error(
        "it has format version {0}, and this release reads up to {max}; run the newer release",
        max = file::FORMAT_VERSION
    )]
    Newer(u32),
    #[error(
        "it is damaged ({0}), and was left as it is; restore a copy, or move it away once no job \
         holds a lease"
    )]
    Damaged(String),
    #[error("it belongs to a {0} machine; give this one its own --state-dir")]
    OtherKind(&'static str),
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        match error.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Sqlite(error),
        }
    }
}

/// The one connection that writes.
pub struct Store {
    connection: Connection,
    /// Both clocks as last stored, which is what carries deadlines across a reboot.
    clocks: Option<Now>,
    last_fence: u64,
    /// Held for as long as the store is open.
    _lock: Option<File>,
}

impl Store {
    /// Opens the store in a state folder, making both if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let lock = file::lock(folder)?;
        Ok(Self::on(file::open(&Self::path(folder))?, Some(lock)))
    }

    /// The same tables with no disk, for simulations.
    #[cfg(any(test, feature = "unstable"))]
    pub fn in_memory() -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        file::make_tables(&connection)?;
        Ok(Self::on(connection, None))
    }

    /// Makes every write fail, as a full disk does.
    #[cfg(any(test, feature = "unstable"))]
    pub fn refuse_writes(&self, refuse: bool) -> Result<()> {
        Ok(self.connection.pragma_update(None, "query_only", refuse)?)
    }

    pub fn path(folder: &Path) -> PathBuf {
        folder.join("lessor.db")
    }

    pub fn ended_lease(&self, id: LeaseId) -> Result<Option<Lease>> {
        history::ended_lease(&self.connection, id)
    }

    pub fn ended_with_key(&self, owner: &str, key: &str) -> Result<Option<Lease>> {
        read_record(
            &self.connection,
            "SELECT record FROM ended WHERE key = ?1 AND owner = ?2",
            (key, owner),
        )
    }

    fn on(connection: Connection, lock: Option<File>) -> Self {
        Self { connection, clocks: None, last_fence: 0, _lock: lock }
    }
}

fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records have only strings as keys")
}

fn decode<T: DeserializeOwned>(record: &str) -> Result<T> {
    serde_json::from_str(record).map_err(|error| StoreError::Damaged(format!("a record: {error}")))
}

fn read_record<T: DeserializeOwned>(
    connection: &Connection,
    sql: &str,
    params: impl rusqlite::Params,
) -> Result<Option<T>> {
    let record: Option<String> =
        connection.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?;
    record.as_deref().map(decode).transpose()
}

fn read_records<T: DeserializeOwned>(
    connection: &Connection,
    sql: &str,
    params: impl rusqlite::Params,
) -> Result<Vec<T>> {
    let mut statement = connection.prepare_cached(sql)?;
    statement.query_and_then(params, |row| decode(&row.get::<_, String>(0)?))?.collect()
}

fn read_fact<T: DeserializeOwned>(connection: &Connection, name: &str) -> Result<Option<T>> {
    read_record(connection, "SELECT record FROM facts WHERE name = ?1", [name])
}

fn write_fact(connection: &Connection, name: &str, value: &impl Serialize) -> Result<()> {
    let sql = "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2";
    connection.prepare_cached(sql)?.execute((name, encode(value)))?;
    Ok(())
}
