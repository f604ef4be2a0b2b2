//! The words that the server's insides and its clients share.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An enum that travels as a string, and to which later releases may add values.
macro_rules! open_enum {
    (
        #[doc = $doc:literal]
        $name:ident { $(#[doc = $meaning:literal] $variant:ident = $text:literal,)+ }
    ) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = $meaning] #[serde(rename = $text)] $variant,)+
            /// A value from a later release.
            #[serde(other, rename = "unrecognized")]
            Unrecognized,
        }

        impl $name {
            /// Every value that this release knows.
            pub const KNOWN: &[Self] = &[$(Self::$variant),+];

            /// The value as it is written in JSON.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                    Self::Unrecognized => "unrecognized",
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let description = concat!(
                    $doc, " Later releases may add values. Today's:\n",
                    $("\n- `", $text, "`:", $meaning,)+
                );
                utoipa::openapi::ObjectBuilder::new()
                    .schema_type(utoipa::openapi::Type::String)
                    .description(Some(description.trim_start()))
                    .examples([Self::KNOWN[0].as_str()])
                    .into()
            }
        }

        impl utoipa::ToSchema for $name {}
    };
}
pub(crate) use open_enum;

/// Whether devices whose kernels may time out can be given.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Only devices with no kernel watchdog.
    Safe,
    /// The safe devices, then those whose kernels may time out.
    Unsafe,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Safe => "safe",
            Self::Unsafe => "unsafe",
        })
    }
}

/// How well the devices of one lease must be linked.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Connectivity {
    /// The best that is free now.
    #[default]
    Any,
    /// Every pair has peer access.
    Peer,
    /// A ring of NVLinks.
    Nvlink,
    /// As wide a ring as the idle machine offers.
    Best,
}

/// How `CUDA_VISIBLE_DEVICES` names devices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IdForm {
    /// By UUID, which means the same device in every container.
    #[default]
    Uuid,
    /// By the server's index, for programs that cannot parse a UUID.
    Index,
}

open_enum! {
    /// Where a lease stands.
    LeaseState {
        /// It holds its devices.
        Active = "active",
        /// It waits for devices.
        Queued = "queued",
        /// Its holder gave it back.
        Released = "released",
        /// A deadline passed.
        Expired = "expired",
        /// An admin ended it.
        Revoked = "revoked",
        /// It made way for a waiter.
        Preempted = "preempted",
        /// It was withdrawn while it waited.
        Cancelled = "cancelled",
    }
}

impl LeaseState {
    /// Whether the lease is known to be over, for good.
    pub const fn has_ended(self) -> bool {
        !matches!(self, Self::Active | Self::Queued | Self::Unrecognized)
    }
}

open_enum! {
    /// Who is on a device.
    DeviceState {
        /// No lease, and not in use.
        Free = "free",
        /// One lease has all of it.
        Leased = "leased",
        /// Leases have shares of its memory.
        Shared = "shared",
        /// Its last lease ended, and no sample begun since shows it unused.
        Clearing = "clearing",
        /// In use with no lease.
        Occupied = "occupied",
    }
}

open_enum! {
    /// Whether a device works.
    HealthStatus {
        /// No fault is known.
        Healthy = "healthy",
        /// It is not granted until the fault ends.
        Faulty = "faulty",
        /// The driver is not answering.
        Unknown = "unknown",
    }
}

open_enum! {
    /// What a warning is about.
    WarningCode {
        /// The device has a kernel watchdog.
        MayTimeOut = "may_time_out",
        /// Every device may time out, so the server runs in unsafe mode.
        NoSafeDevices = "no_safe_devices",
        /// A device that was here before is gone.
        DeviceMissing = "device_missing",
        /// The device turned faulty: suspect the card, not the code.
        DeviceFaulty = "device_faulty",
        /// The driver reported an error that is the application's.
        ApplicationError = "application_error",
        /// A process that is not the holder's runs on a leased device.
        ForeignProcess = "foreign_process",
        /// A lease uses more memory than its share.
        OverShare = "over_share",
        /// The lease will soon end because its devices stand idle.
        Idle = "idle",
        /// The lease ends at `preempt_at`.
        Preemption = "preemption",
        /// Part of the driver could not be used, so some facts are unknown.
        DriverIncomplete = "driver_incomplete",
        /// The driver is not answering, so nothing is granted.
        DriverUnavailable = "driver_unavailable",
        /// The machine is in maintenance, so nothing is granted.
        Maintenance = "maintenance",
        /// A GPU is in MIG mode and has no slices to lease.
        NoMigSlices = "no_mig_slices",
        /// A setting has no effect.
        SettingIgnored = "setting_ignored",
    }
}

/// Something that the reader should know, and that stops nothing by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about.
    pub code: WarningCode,
    /// The same for a person.
    pub detail: String,
    /// The UUID of the device concerned.
    pub device: Option<String>,
}

#[cfg(feature = "server")]
impl Warning {
    pub(crate) fn new(code: WarningCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), device: None }
    }

    pub(crate) fn about(device: &str, code: WarningCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), device: Some(device.to_owned()) }
    }
}

open_enum! {
    /// Why a device was left out.
    RejectionCode {
        /// Others suit the request better.
        Outranked = "outranked",
        /// The request names other devices.
        NotRequested = "not_requested",
        /// It may time out, and the mode is safe.
        MayTimeOut = "may_time_out",
        /// Its memory is too small, or unknown.
        Memory = "memory",
        /// Its compute capability is too low, or unknown.
        ComputeCapability = "compute_capability",
        /// It is another model.
        Model = "model",
        /// It is a MIG slice and none was asked for, or the reverse, or has another profile.
        Mig = "mig",
        /// It is not linked well enough to enough others.
        Connectivity = "connectivity",
        /// Its compute mode allows one process, so it cannot be shared.
        ComputeMode = "compute_mode",
        /// A lease holds it.
        Leased = "leased",
        /// Shares hold it.
        Shared = "shared",
        /// Its last job has not let go yet.
        Clearing = "clearing",
        /// It is in use with no lease.
        Occupied = "occupied",
        /// It has a fault.
        Faulty = "faulty",
        /// An admin cordoned it.
        Cordoned = "cordoned",
        /// It is kept for a waiter.
        Reserved = "reserved",
    }
}

/// A device that was left out, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Rejection {
    /// The device's index.
    pub index: u32,
    /// The device's UUID.
    pub uuid: String,
    /// Why.
    pub code: RejectionCode,
    /// The same for a person.
    pub detail: String,
}

/// Where a set of devices lies in the machine, and why it was chosen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Placement {
    /// The estimated slowest hop of the ring, one way. Null for one device.
    pub ring_gb_per_s: Option<f64>,
    /// The known NUMA nodes of the devices.
    pub numa_nodes: Vec<u32>,
    /// The CPUs nearest to the devices, such as `0-15,32-47`.
    pub cpus: Option<String>,
    /// The RDMA NICs nearest to the devices.
    pub nics: Vec<String>,
    /// Why these devices, in a sentence.
    pub reason: String,
    /// False when a bounded search chose among too many devices to rank every set.
    pub exact: bool,
}

open_enum! {
    /// How a copy of real data over a link went.
    CheckStatus {
        /// The data arrived intact.
        Passed = "passed",
        /// The copy was refused, came back wrong or did not end.
        Failed = "failed",
    }
}

/// The result of copying real data over one link, one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct LinkCheck {
    /// How it went.
    pub status: CheckStatus,
    /// The measured speed. It changes no ranking.
    pub gb_per_s: Option<f64>,
    /// What went wrong.
    pub detail: Option<String>,
    /// When the copy ran.
    pub checked_at: jiff::Timestamp,
}

open_enum! {
    /// What a queued lease waits for.
    WaitCode {
        /// Leases hold the devices that it needs.
        Devices = "devices",
        /// Waiters ahead of it come first.
        Turn = "turn",
        /// Its owner holds, or awaits, as much as the quota allows.
        Quota = "quota",
        /// It cannot fit without devices that are out of service.
        OutOfService = "out_of_service",
        /// Preemptible leases have been told to make way for it.
        Preemption = "preemption",
        /// The last job on its devices is letting go.
        Clearing = "clearing",
        /// The machine grants nothing now.
        Paused = "paused",
    }
}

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
        /// A device's state changed with no lease beginning or ending.
        DeviceState = "device_state",
        /// A device became faulty or healthy.
        DeviceHealth = "device_health",
        /// The driver reported an XID.
        DeviceXid = "device_xid",
        /// A device was cordoned.
        DeviceCordoned = "device_cordoned",
        /// A device's cordon was lifted.
        DeviceUncordoned = "device_uncordoned",
        /// The links were checked.
        LinksChecked = "links_checked",
        /// The default mode was set.
        ModeChanged = "mode_changed",
        /// Maintenance began or ended.
        Maintenance = "maintenance",
        /// The driver began or ceased to answer.
        Driver = "driver",
        /// The events asked for are no longer kept: read the present state afresh.
        Gap = "gap",
    }
}
