//! Who is calling.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::open_enum;

open_enum! {
    /// What a caller may do.
    Role {
        /// It sees everything, and changes nothing.
        Reader = "reader",
        /// It also takes leases, and renews and releases its own.
        User = "user",
        /// It also revokes leases, and takes devices in and out of service.
        Admin = "admin",
    }
}

/// A caller, as the server sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Caller {
    /// The owner of the leases that it takes: who was authenticated, else `anonymous`.
    pub owner: String,
    /// What it may do.
    pub role: Role,
}
