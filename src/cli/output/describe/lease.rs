//! Leases.

use std::time::Duration;

use super::{count, list, until};
use crate::cli::output::{Cell, style, translate};
use crate::cli::units::{Size, Span};
use crate::wire::{Lease, LeaseState, LeasedDevice, Warning};

/// The end of a lease's id, since ids made on the same day begin alike.
pub fn short_id(id: &str) -> &str {
    id.get(id.len().saturating_sub(8)..).unwrap_or(id)
}

/// Such as `0,1`.
pub fn indices(devices: &[LeasedDevice]) -> String {
    let name = |device: &LeasedDevice| device.index.map_or(device.uuid.clone(), |n| n.to_string());
    list(devices.iter().map(name), ",")
}

/// Such as `GPUs 0,1`.
pub fn gpus(devices: &[LeasedDevice]) -> String {
    format!("GPU{} {}", if devices.len() == 1 { "" } else { "s" }, indices(devices))
}

pub fn lease_state(state: LeaseState) -> Cell {
    let style = match state {
        LeaseState::Active => style::BUSY,
        LeaseState::Released | LeaseState::Cancelled => style::FAINT,
        LeaseState::Queued => style::PLAIN,
        _ => style::CAUTION,
    };
    Cell::new(style, state)
}

/// What a lease asked for, such as `4 GPUs` or `10G share`.
pub fn wants(lease: &Lease) -> String {
    match (lease.request.share_mib, &lease.request.mig) {
        (Some(mib), _) => format!("{} share", Size(mib)),
        (None, Some(profile)) => format!("MIG {profile}"),
        (None, None) => count(lease.request.count, "GPU"),
    }
}

pub fn expires_in(lease: &Lease) -> Option<Span> {
    span(lease.expires_in_s)
}

pub(super) fn span(seconds: Option<f64>) -> Option<Span> {
    Duration::try_from_secs_f64(seconds?.round()).ok().map(Span)
}

/// How long others should expect an active lease to last.
pub fn time_left(lease: &Lease) -> Cell {
    /// A program is behind a TTL this short, and the countdown to its next renewal would mislead.
    const HEARTBEAT_S: u32 = 300;
    let is_kept_up = lease.ttl_s <= HEARTBEAT_S
        && lease.expires_in_s.is_some_and(|left| left > f64::from(lease.ttl_s) / 2.0);
    match (lease.preempt_at, lease.ends_by) {
        _ if lease.state != LeaseState::Active => Cell::maybe(None::<Span>),
        (Some(preemption), _) => Cell::new(style::CAUTION, until(preemption)),
        (None, Some(end)) if is_kept_up => Cell::plain(until(end)),
        (None, None) if is_kept_up => Cell::new(style::FAINT, "open"),
        _ => Cell::maybe(expires_in(lease)),
    }
}

/// Such as `lease 6c2d34f0 has GPUs 0,1 for 8h`.
pub fn tenure(lease: &Lease) -> String {
    let what = match &lease.queue {
        Some(place) => format!("place {} in the queue", place.position),
        None => gpus(&lease.devices),
    };
    let time = expires_in(lease).map(|left| format!(" for {left}")).unwrap_or_default();
    format!("lease {} has {what}{time}", short_id(&lease.id))
}

pub fn warning(lease: &Lease, warning: &Warning) -> String {
    let when = lease.preempt_at.map_or("soon".to_owned(), |end| format!("in {}", until(end)));
    warning.detail.replace("at `preempt_at`", &when)
}

/// What follows "the lease", such as `was revoked by root`.
pub fn ending(lease: &Lease) -> String {
    how_it_ended(lease.state, lease.end_reason.as_deref())
}

pub(super) fn how_it_ended(state: LeaseState, reason: Option<&str>) -> String {
    let verb = if state == LeaseState::Expired { "has" } else { "was" };
    match reason {
        Some(reason) if reason.starts_with(state.as_str()) => format!("{verb} {reason}"),
        Some(reason) => format!("{verb} {state}: {}", translate(reason)),
        None => format!("{verb} {state}"),
    }
}
