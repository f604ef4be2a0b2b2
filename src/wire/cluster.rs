//! Many machines, and leases over several of them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::{Device, LeaseRequest, LeaseTerms, LeasedDevice, QueuePlace};
use crate::vocabulary::{LeaseState, Placement, Warning};

/// A machine that has joined the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ClusterMachine {
    /// Its name.
    pub name: String,
    /// Where it serves.
    pub url: String,
    /// What it was started with as `--label`.
    pub labels: BTreeMap<String, String>,
    /// Whether it answered just now.
    pub reachable: bool,
    /// Why it is not reachable.
    pub trouble: Option<String>,
    /// Whether it is the one that serves the cluster's queue.
    pub coordinator: bool,
    /// How many devices it has; null if it is not reachable.
    pub device_count: Option<u32>,
    /// How many of them are available; null if it is not reachable.
    pub available_count: Option<u32>,
}

/// The cluster's machines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ClusterMachineList {
    /// By name.
    pub machines: Vec<ClusterMachine>,
    /// About the cluster.
    pub warnings: Vec<Warning>,
}

/// The devices of every machine that answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ClusterDeviceList {
    /// By machine, then index.
    pub devices: Vec<Device>,
    /// The names of the machines whose devices are missing.
    pub unreachable: Vec<String>,
}

/// A request for devices of one model on several machines: all of them, or none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClusterLeaseRequest {
    /// On which machines.
    #[serde(flatten)]
    pub spread: Spread,
    /// What each of them gives. It cannot name `devices`.
    #[serde(flatten)]
    pub each: LeaseRequest,
}

/// Which machines a cluster lease may have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Spread {
    /// How many machines, each with `count` devices; one if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 256)]
    pub machines: Option<u32>,
    /// Only machines that have all of these labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_labels: Option<BTreeMap<String, String>>,
    /// Only machines that agree in the value of this label, such as `rack`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(min_length = 1, max_length = 63)]
    pub same_label: Option<String>,
}

/// One object, since `allOf` cannot extend a schema that refuses unknown fields.
impl PartialSchema for ClusterLeaseRequest {
    fn schema() -> RefOr<Schema> {
        let (RefOr::T(Schema::Object(mut all)), RefOr::T(Schema::Object(spread))) =
            (LeaseRequest::schema(), Spread::schema())
        else {
            unreachable!("both are structs")
        };
        all.properties.retain(|name, _| name != "devices");
        all.properties.extend(spread.properties);
        all.description = Some(
            "A request for devices of one model on several machines: all of them, or none. \
             `count` is for each machine. Every field is optional."
                .into(),
        );
        all.into()
    }
}

impl ToSchema for ClusterLeaseRequest {}

/// A right to devices on several machines, or a place in the cluster's queue for one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ClusterLease {
    /// Each member's own lease has this id too.
    pub id: String,
    /// The secret that renews and releases it. Only the reply to its request carries it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_token: Option<String>,
    /// Where it stands. It ends when any member does.
    pub state: LeaseState,
    /// Who was authenticated, else `anonymous`.
    pub owner: String,
    /// The request's free text.
    pub holder: Option<String>,
    /// The request's labels.
    pub labels: BTreeMap<String, String>,
    /// How many machines were asked for.
    pub machines: u32,
    /// What was asked of each.
    pub request: LeaseTerms,
    /// By rank; empty until the grant.
    pub members: Vec<ClusterMember>,
    /// How long each renewal lasts.
    pub ttl_s: u32,
    /// The least time that a reachable member has left without a renewal.
    pub expires_in_s: Option<f64>,
    /// When that member ends without a renewal.
    pub expires_at: Option<Timestamp>,
    /// When it ends however often it is renewed.
    pub ends_by: Option<Timestamp>,
    /// When it was asked for.
    pub created_at: Timestamp,
    /// When it got its devices.
    pub granted_at: Option<Timestamp>,
    /// When it will be ended to make way for a waiter.
    pub preempt_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// Why it ended, and on which machine, for a person.
    pub end_reason: Option<String>,
    /// Its place, while it waits.
    pub queue: Option<QueuePlace>,
    /// The members' warnings, and one for each member that is not reachable.
    pub warnings: Vec<Warning>,
}

/// One machine's part of a cluster lease.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ClusterMember {
    /// From 0, in the order of the machines' names. It never changes.
    pub rank: u32,
    /// The machine's name.
    pub machine: String,
    /// Where the machine serves. It can read, renew and release the whole lease.
    pub url: String,
    /// Whether it answered just now. If not, what follows is null or empty.
    pub reachable: bool,
    /// Where its part stands.
    pub state: Option<LeaseState>,
    /// Rises with every grant on that machine.
    pub fence: Option<u64>,
    /// In ring order.
    pub devices: Vec<LeasedDevice>,
    /// The environment that confines a job to the devices, and tells torchrun of the others.
    pub env: Option<BTreeMap<String, String>>,
    /// Where the devices lie in the machine.
    pub placement: Option<Placement>,
}

/// One page of cluster leases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ClusterLeaseList {
    /// The leases.
    pub leases: Vec<ClusterLease>,
    /// Send this as `after` for the next page; null on the last.
    pub next: Option<String>,
}
