//! What a caller with no identity may do.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Role;

/// Never `user`: callers who share one name could not be kept to their own leases and quotas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Anonymous {
    None,
    Reader,
    Admin,
}

impl fmt::Display for Anonymous {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl From<Anonymous> for Option<Role> {
    fn from(anonymous: Anonymous) -> Self {
        match anonymous {
            Anonymous::None => None,
            Anonymous::Reader => Some(Role::Reader),
            Anonymous::Admin => Some(Role::Admin),
        }
    }
}

/// How the server can be reached.
pub struct Exposure {
    pub loopback: bool,
    pub socket: Option<PathBuf>,
}

impl Exposure {
    /// The default. Whoever has set up a way to tell callers apart does not want all to be admins.
    pub fn anonymous(&self, has_tokens: bool) -> Anonymous {
        match (self.loopback, has_tokens || self.socket.is_some()) {
            (true, false) => Anonymous::Admin,
            (true, true) => Anonymous::Reader,
            (false, _) => Anonymous::None,
        }
    }
}
