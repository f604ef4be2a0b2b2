//! Changes, as `/events` sends them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::{EventKind, LeaseState};

/// One change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Event {
    /// Rises by one with each event, across restarts.
    pub id: u64,
    /// When it happened.
    pub at: Timestamp,
    /// What happened.
    pub kind: EventKind,
    /// The lease concerned.
    pub lease_id: Option<String>,
    /// That lease's state afterwards.
    pub state: Option<LeaseState>,
    /// That lease's owner.
    pub owner: Option<String>,
    /// That lease's holder.
    pub holder: Option<String>,
    /// The UUIDs of the devices concerned.
    pub devices: Vec<String>,
    /// The admin who caused it.
    pub by: Option<String>,
    /// More, for a person.
    pub detail: Option<String>,
}
