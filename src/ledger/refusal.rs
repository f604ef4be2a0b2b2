//! Why a command changed nothing.

use std::sync::Arc;
use std::time::Duration;

use super::{Lease, LeaseId};
use crate::placement::Unsatisfiable;

/// Each text names the cause and the remedy.
#[derive(Clone, Debug)]
pub enum Refusal {
    Busy {
        detail: String,
        clears_in: Option<Duration>,
    },
    NoSafeDevices,
    Unsatisfiable(Unsatisfiable),
    OverLimit(String),
    Invalid(String),
    KeyConflict,
    /// The ledger knows only live leases; the broker looks further.
    NoSuchLease(LeaseId),
    Ended(Arc<Lease>),
    Unavailable(Arc<str>),
}
