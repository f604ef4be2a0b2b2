//! Warnings.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::open_enum;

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
        /// The lease only holds devices for a cluster lease that waits for its other machines.
        ClusterHold = "cluster_hold",
        /// A member of a cluster lease does not answer. Its part ends unless a renewal reaches it.
        MemberUnreachable = "member_unreachable",
        /// etcd does not answer, so no cluster lease is granted, and machines are listed as last known.
        NoEtcd = "no_etcd",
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
