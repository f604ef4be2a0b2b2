//! Cluster leases.

use super::lease::{how_it_ended, span};
use super::{count, list, short_id};
use crate::wire::{ClusterLease, ClusterMember};

/// Such as `gpu-01, gpu-02 (unreachable)`.
pub fn members(lease: &ClusterLease) -> String {
    let name = |member: &ClusterMember| {
        format!("{}{}", member.machine, if member.reachable { "" } else { " (unreachable)" })
    };
    list(lease.members.iter().map(name), ", ")
}

/// Such as `lease 6c2d34f0 has 8 GPUs on each of gpu-01, gpu-02 for 8h`.
pub fn cluster_tenure(lease: &ClusterLease) -> String {
    let what = match &lease.queue {
        Some(place) => format!("place {} in the cluster's queue", place.position),
        None => format!("{} on each of {}", count(lease.request.count, "GPU"), members(lease)),
    };
    let time = span(lease.expires_in_s).map(|left| format!(" for {left}")).unwrap_or_default();
    format!("lease {} has {what}{time}", short_id(&lease.id))
}

/// What follows "the lease".
pub fn cluster_ending(lease: &ClusterLease) -> String {
    how_it_ended(lease.state, lease.end_reason.as_deref())
}
