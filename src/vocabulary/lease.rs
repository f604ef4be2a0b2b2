//! What is asked for, and where a lease stands.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::open_enum;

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

/// The holder is free text, so the owner, who is vouched for, is never hidden behind it.
#[cfg(feature = "server")]
pub fn who(owner: &str, holder: Option<&str>) -> String {
    match holder {
        None => owner.to_owned(),
        Some(holder) if owner == "anonymous" || holder.split('@').next() == Some(owner) => {
            holder.to_owned()
        }
        Some(holder) => format!("{owner}: {holder}"),
    }
}
