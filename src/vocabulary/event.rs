//! Changes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{LeaseState, open_enum};

open_enum! {
    /// What happened.
    EventKind {
        /// A lease got its devices.
        LeaseGranted = "lease_granted",
        /// A lease joined the queue.
        LeaseQueued = "lease_queued",
        /// A lease was renewed.
        LeaseRenewed = "lease_renewed",
        /// A lease's warnings or its `preempt_at` changed.
        LeaseWarned = "lease_warned",
        /// A lease ended; `state` says how.
        LeaseEnded = "lease_ended",
        /// A device's state changed with no lease beginning or ending; `detail` is the new state.
        DeviceState = "device_state",
        /// A device turned faulty, or its fault is now another.
        DeviceFaulty = "device_faulty",
        /// A faulty device is healthy again.
        DeviceHealthy = "device_healthy",
        /// An admin cleared a device's recorded faults. One that the driver still reports stays.
        FaultCleared = "fault_cleared",
        /// The driver reported an XID.
        DeviceXid = "device_xid",
        /// A device was cordoned.
        DeviceCordoned = "device_cordoned",
        /// A device's cordon was lifted.
        DeviceUncordoned = "device_uncordoned",
        /// The links were checked.
        LinksChecked = "links_checked",
        /// The default mode was set; `detail` is the new mode.
        ModeChanged = "mode_changed",
        /// Maintenance began.
        MaintenanceBegan = "maintenance_began",
        /// Maintenance ended.
        MaintenanceEnded = "maintenance_ended",
        /// The driver answers.
        DriverUp = "driver_up",
        /// The driver has failed, or is closed for maintenance.
        DriverDown = "driver_down",
        /// The machine's devices or links are other than they were.
        DevicesChanged = "devices_changed",
        /// The events asked for are no longer kept: read the present state afresh.
        Gap = "gap",
    }
}

/// One change, as it is stored and as `/events` sends it.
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

#[cfg(feature = "server")]
impl Event {
    /// About nothing in particular yet.
    pub(crate) fn new(id: u64, at: Timestamp, kind: EventKind) -> Self {
        Self {
            id,
            at,
            kind,
            lease_id: None,
            state: None,
            owner: None,
            holder: None,
            devices: Vec::new(),
            by: None,
            detail: None,
        }
    }
}
