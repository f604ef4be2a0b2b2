//! Making, locking and vetting the state file. A doubtful file must never read as "all free".

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::{Result, StoreError};
use crate::limits;

/// Raise it, with a migration, whenever an earlier release would misread the file.
pub const FORMAT_VERSION: u32 = 1;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"LESR");

pub fn lock(folder: &Path) -> Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let lock = create_private(&folder.join("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(StoreError::Locked),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

pub fn open(path: &Path) -> Result<Connection> {
    if !path.try_exists()? {
        create(path)?;
    }
    // SQLite would take an empty file for a new database, and delete its log.
    if fs::metadata(path)?.len() == 0 {
        return Err(StoreError::Damaged("it is empty".into()));
    }
    let connection =
        Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    vet(&connection)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
    connection.pragma_update(None, "wal_autocheckpoint", limits::WAL_PAGES)?;
    Ok(connection)
}

pub fn make_tables(connection: &Connection) -> Result<()> {
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    connection.pragma_update(None, "user_version", FORMAT_VERSION)?;
    Ok(connection.execute_batch(include_str!("schema.sql"))?)
}

/// Under another name first, so that a file under the real name is never half made.
fn create(path: &Path) -> Result<()> {
    if path.with_extension("db-wal").try_exists()? {
        return Err(StoreError::Damaged("it is missing, but its -wal file is there".into()));
    }
    let draft = path.with_extension("new");
    let file = create_private(&draft)?;
    let connection = Connection::open(&draft)?;
    connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")?;
    make_tables(&connection)?;
    drop(connection);
    file.sync_all()?;
    fs::rename(&draft, path)?;
    Ok(File::open(path.with_file_name("."))?.sync_all()?)
}

/// The store holds the secret behind every lease's token.
fn create_private(path: &Path) -> std::io::Result<File> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}

fn vet(connection: &Connection) -> Result<()> {
    if connection.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))?
        != APPLICATION_ID
    {
        return Err(StoreError::Damaged("it is not a lessor store".into()));
    }
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > FORMAT_VERSION {
        return Err(StoreError::Newer(version));
    }
    // History is left out: it decides no grant, and reading it all would slow every start.
    for table in ["facts", "live"] {
        let finding: String =
            connection.query_row(&format!("PRAGMA quick_check({table})"), [], |row| row.get(0))?;
        if finding != "ok" {
            return Err(StoreError::Damaged(finding.replace('\n', " ")));
        }
    }
    Ok(())
}
