//! Leases, as the server reports them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::{LeaseState, Placement, Rejection, WaitCode, Warning};

/// A right to devices until a deadline, or a place in the queue for one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Lease {
    /// Ids sort by time.
    pub id: String,
    /// The secret that renews and releases it. Only the reply to its request carries it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_token: Option<String>,
    /// Where it stands.
    pub state: LeaseState,
    /// Rises when `state`, `preempt_at` or `warnings` change. A poll that names it misses nothing.
    pub revision: u32,
    /// The machine's name.
    pub machine: String,
    /// Whether the devices are simulated.
    pub simulated: bool,
    /// Rises with every grant on the machine, so that a store can refuse a stale holder.
    pub fence: Option<u64>,
    /// Who was authenticated, else `anonymous`.
    pub owner: String,
    /// The request's free text.
    pub holder: Option<String>,
    /// The request's labels.
    pub labels: BTreeMap<String, String>,
    /// What was asked for.
    pub request: LeaseTerms,
    /// In ring order; empty until the grant.
    pub devices: Vec<LeasedDevice>,
    /// The environment that confines a job to the devices.
    pub env: Option<BTreeMap<String, String>>,
    /// Where the devices lie, and why they were chosen.
    pub placement: Option<Placement>,
    /// How long each renewal lasts.
    pub ttl_s: u32,
    /// Time left without a renewal. Unlike `expires_at`, it needs no agreement between clocks.
    pub expires_in_s: Option<f64>,
    /// When it ends without a renewal.
    pub expires_at: Option<Timestamp>,
    /// When it ends however often it is renewed.
    pub ends_by: Option<Timestamp>,
    /// How long its devices have stood idle; null if their use is not known.
    pub idle_s: Option<f64>,
    /// When it was asked for.
    pub created_at: Timestamp,
    /// When it got its devices.
    pub granted_at: Option<Timestamp>,
    /// When it will be ended to make way for a waiter.
    pub preempt_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// Why it ended, for a person.
    pub end_reason: Option<String>,
    /// Its place, while it waits.
    pub queue: Option<QueuePlace>,
    /// What its holder should know. Faults and errors stay listed after it ends.
    pub warnings: Vec<Warning>,
}

/// The terms of a lease: its request, with devices resolved and limits applied. See `LeaseRequest`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct LeaseTerms {
    /// How many devices.
    pub count: u32,
    /// The UUIDs of the devices that were named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<Vec<String>>,
    /// The mode that was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// The least memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_memory_mib: Option<u64>,
    /// The least compute capability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_compute_capability: Option<String>,
    /// Part of the model's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The connectivity, unless it is `any`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connectivity: Option<String>,
    /// The size of the share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_mib: Option<u64>,
    /// The MIG profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mig: Option<String>,
    /// The TTL.
    pub ttl_s: u32,
    /// The longest that it lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_duration_s: Option<u32>,
    /// The longest that its devices may stand idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout_s: Option<u32>,
    /// The priority, unless it is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// Present if it is preemptible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemptible: Option<bool>,
}

/// A device in a lease.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct LeasedDevice {
    /// Today's index; null if the device is no longer in the machine.
    pub index: Option<u32>,
    /// Its identity.
    pub uuid: String,
    /// Its model.
    pub name: Option<String>,
    /// Whether it has a kernel watchdog.
    pub may_time_out: bool,
}

/// A waiter's place in the queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct QueuePlace {
    /// From 1.
    pub position: u32,
    /// What it waits for.
    pub code: WaitCode,
    /// The same for a person.
    pub reason: String,
    /// The latest that it will start, barring higher priorities and faults; null if unknown.
    pub starts_by: Option<Timestamp>,
}

/// One page of leases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct LeaseList {
    /// The leases.
    pub leases: Vec<Lease>,
    /// Send this as `after` for the next page; null on the last.
    pub next: Option<String>,
}

/// What a request would be given now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PlacementPreview {
    /// In ring order.
    pub devices: Vec<LeasedDevice>,
    /// Where they lie, and why they were chosen.
    pub placement: Placement,
    /// Why each other device was left out.
    pub rejected: Vec<Rejection>,
}
