//! What callers send.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::{Connectivity, IdForm, Mode};

/// A request for devices. Every field is optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LeaseRequest {
    /// How many devices; one unless `devices` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1)]
    pub count: Option<u32>,
    /// Exactly these devices. Excludes `count`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(min_items = 1, max_items = 128)]
    pub devices: Option<Vec<DeviceName>>,
    /// `safe` never gives a device that may time out. The server's mode if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Only devices with at least this much memory; the smallest such are preferred.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1)]
    pub min_memory_mib: Option<u32>,
    /// Only devices of at least this compute capability, such as `8.6`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_compute_capability: Option<String>,
    /// Only devices with this in their name, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(min_length = 1, max_length = 256)]
    pub model: Option<String>,
    /// How well the devices must be linked; `any` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connectivity: Option<Connectivity>,
    /// This much of one device, beside other shares. A promise: nothing enforces it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1)]
    pub share_mib: Option<u32>,
    /// A MIG slice of this profile, such as `1g.10gb`, or `any`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(min_length = 1, max_length = 256)]
    pub mig: Option<String>,
    /// The lease ends this long after its grant or last renewal. If absent: `max_duration_s` up to
    /// a week, else an hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 604_800)]
    pub ttl_s: Option<u32>,
    /// The lease ends this long after its grant, renewed or not. Short leases can start sooner.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 31_536_000)]
    pub max_duration_s: Option<u32>,
    /// The lease ends when its devices have stood idle this long.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 31_536_000)]
    pub idle_timeout_s: Option<u32>,
    /// Hold the reply this long for a grant. Hanging up cancels the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(maximum = 3600)]
    pub wait_s: Option<u32>,
    /// If not granted, answer 202 and keep a place in the queue. The place expires after the lesser
    /// of `ttl_s` and 60 s with no renewal and no open poll.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<bool>,
    /// Higher goes first; 0 if absent, which is also the most that a user has unless it is raised.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = -1_000_000, maximum = 1_000_000)]
    pub priority: Option<i32>,
    /// Take devices that would stand idle, and end at 30 s notice when a waiter needs them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemptible: Option<bool>,
    /// The form of `CUDA_VISIBLE_DEVICES` in `env`; `uuid` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<IdForm>,
    /// Who or what the lease is for, in up to 256 bytes of free text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 256)]
    pub holder: Option<String>,
    /// Up to 16 strings to find the lease by. A key has up to 63 bytes and no `=`, a value 256.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeMap<String, String>>,
}

/// A device's index, UUID or a unique prefix of it, PCI bus id, or `default`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a device is an index, or a string such as a UUID")]
pub enum DeviceName {
    /// An index.
    Index(u32),
    /// Any of the forms, as text.
    Text(String),
}

impl fmt::Display for DeviceName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// Changes to make while renewing. With none, the lease's own TTL starts afresh.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RenewRequest {
    /// The TTL from now on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 604_800)]
    pub ttl_s: Option<u32>,
    /// A longer duration, counted from the grant. Refused if it would delay a waiter's `starts_by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 31_536_000)]
    pub max_duration_s: Option<u32>,
}

/// The default mode to set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ModeRequest {
    /// For requests that name no mode.
    pub mode: Mode,
}

/// Why a device, or the machine, is taken out of service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReasonRequest {
    /// Up to 256 bytes, shown to those who wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 256)]
    pub reason: Option<String>,
}
