//! The tokens in force. Requests keep them current, so an idle server never looks at the file.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::{PoisonError, RwLock};
use std::time::Instant;

use subtle::ConstantTimeEq;

use super::token_file::{self, Hash};
use super::{Caller, TokenFile};
use crate::limits;

pub struct Tokens {
    file: TokenFile,
    loaded: RwLock<Loaded>,
}

struct Loaded {
    holders: Holders,
    /// Of the file when it was last read well.
    stamp: Option<Stamp>,
    checked: Instant,
    /// Whether the file has since become unreadable.
    broken: bool,
}

/// By the first bytes of the hash, so that only those can show in the time of a look-up.
type Holders = HashMap<[u8; 8], (Hash, Caller)>;
/// The inode, and the time of its last change.
type Stamp = (u64, i64, i64);

impl Tokens {
    pub fn open(file: TokenFile) -> anyhow::Result<Self> {
        let (checked, stamp) = (Instant::now(), stamp(&file));
        let loaded = Loaded { holders: holders(&file)?, stamp, checked, broken: false };
        Ok(Self { file, loaded: loaded.into() })
    }

    /// A file that cannot be read counts, since someone meant to close the server.
    pub fn exist(&self) -> bool {
        self.current(|loaded| loaded.broken || !loaded.holders.is_empty())
    }

    pub(super) fn holder(&self, token: &str) -> Option<Caller> {
        let shown = token_file::hash(token);
        self.current(|loaded| {
            let (known, caller) = loaded.holders.get(&key(&shown))?;
            bool::from(known.ct_eq(&shown)).then(|| caller.clone())
        })
    }

    fn current<T>(&self, look: impl FnOnce(&Loaded) -> T) -> T {
        let is_fresh = |loaded: &Loaded| loaded.checked.elapsed() < limits::TOKEN_FILE_AGE;
        let loaded = self.loaded.read().unwrap_or_else(PoisonError::into_inner);
        if is_fresh(&loaded) {
            return look(&loaded);
        }
        drop(loaded);
        let mut loaded = self.loaded.write().unwrap_or_else(PoisonError::into_inner);
        if !is_fresh(&loaded) {
            loaded.refresh(&self.file);
        }
        look(&loaded)
    }
}

impl Loaded {
    fn refresh(&mut self, file: &TokenFile) {
        self.checked = Instant::now();
        let stamp = stamp(file);
        if stamp == self.stamp && !self.broken {
            return;
        }
        match holders(file) {
            Ok(holders) => {
                tracing::info!(count = holders.len(), "the tokens have changed");
                *self = Self { holders, stamp, broken: false, ..*self };
            }
            // Dropping them all would cost every running job its lease.
            Err(error) if !self.broken => {
                tracing::error!("{error:#}; those read before stay in force");
                self.broken = true;
            }
            Err(_) => {}
        }
    }
}

fn stamp(file: &TokenFile) -> Option<Stamp> {
    fs::metadata(&file.path).ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}

fn holders(file: &TokenFile) -> anyhow::Result<Holders> {
    let entries = file.read()?.into_iter().map(|token| {
        let hash = token.hash()?;
        Ok((key(&hash), (hash, Caller::new(token.name.into(), None, Some(token.role)))))
    });
    entries.collect()
}

fn key(hash: &Hash) -> [u8; 8] {
    *hash.first_chunk().expect("a hash has 32 bytes")
}
