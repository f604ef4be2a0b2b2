//! From what a caller sent to what the ledger takes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ring::digest;

use super::ApiError;
use crate::broker::View;
use crate::ledger::{IdempotencyKey, Renewal, Terms};
use crate::limits;
use crate::machine::Slot;
use crate::placement::Demand;
use crate::wire::{DeviceName, LeaseRequest, LeaseState, RenewRequest};

pub fn terms(request: LeaseRequest, view: &View) -> Result<Terms, ApiError> {
    check_durations(request.ttl_s, request.max_duration_s)?;
    check_range("idle_timeout_s", request.idle_timeout_s, 1..=limits::DURATION_S)?;
    check_range("wait_s", request.wait_s, 0..=limits::WAIT_S)?;
    check_range("priority", request.priority, -limits::PRIORITY..=limits::PRIORITY)?;
    check_text("holder", request.holder.as_deref(), 0..=limits::TEXT_BYTES)?;
    request.labels.iter().try_for_each(check_labels)?;
    let default_ttl_s =
        request.max_duration_s.map_or(limits::DEFAULT_TTL_S, |all| all.min(limits::TTL_S));
    Ok(Terms {
        demand: Arc::new(demand(&request, view)?),
        ttl_s: request.ttl_s.unwrap_or(default_ttl_s),
        max_duration_s: request.max_duration_s,
        idle_timeout_s: request.idle_timeout_s,
        queue: request.queue.unwrap_or(false),
        priority: request.priority.unwrap_or(0),
        preemptible: request.preemptible.unwrap_or(false),
        ids: request.ids.unwrap_or_default(),
        holder: request.holder,
        labels: request.labels.unwrap_or_default(),
        part: None,
    })
}

pub fn renewal(request: &RenewRequest) -> Result<Renewal, ApiError> {
    check_durations(request.ttl_s, request.max_duration_s)?;
    Ok(Renewal { ttl_s: request.ttl_s, max_duration_s: request.max_duration_s })
}

/// A retry may wait for less than the first try did, so `wait_s` is no part of the fingerprint.
pub fn idempotency_key(text: &str, request: &LeaseRequest) -> Result<IdempotencyKey, ApiError> {
    key_for(text, &LeaseRequest { wait_s: None, ..request.clone() })
}

pub fn key_for(text: &str, request: &impl serde::Serialize) -> Result<IdempotencyKey, ApiError> {
    check_text("Idempotency-Key", Some(text), 1..=limits::TEXT_BYTES)?;
    let body = serde_json::to_vec(request).expect("it came from JSON");
    let hash = digest::digest(&digest::SHA256, &body);
    let fingerprint =
        u64::from_be_bytes(*hash.as_ref().first_chunk().expect("SHA-256 has 32 bytes"));
    Ok(IdempotencyKey { text: text.into(), fingerprint })
}

/// A device by any of its names, `default` included.
pub fn resolve(view: &View, name: &str) -> Result<Slot, ApiError> {
    let default =
        name.eq_ignore_ascii_case("default").then(|| view.machine().pool(view.ledger.mode()));
    match default.as_deref() {
        Some([first, ..]) => Ok(*first),
        _ => Ok(view.machine().resolve(name)?),
    }
}

fn demand(request: &LeaseRequest, view: &View) -> Result<Demand, ApiError> {
    check_range("count", request.count, 1..=u32::MAX)?;
    check_range("min_memory_mib", request.min_memory_mib, 1..=u32::MAX)?;
    check_range("share_mib", request.share_mib, 1..=u32::MAX)?;
    check_text("model", request.model.as_deref(), 1..=limits::TEXT_BYTES)?;
    check_text("mig", request.mig.as_deref(), 1..=limits::TEXT_BYTES)?;
    if request.count.is_some() && request.devices.is_some() {
        return Err(ApiError::invalid(
            "`count` and `devices` exclude each other. Send one of them.",
        ));
    }
    let count = request.devices.as_ref().map_or(request.count.unwrap_or(1) as usize, Vec::len);
    if count > 1 && request.share_mib.is_some() {
        return Err(ApiError::invalid(
            "`share_mib` is a share of one device. Leave out `count`, or name one device.",
        ));
    }
    if count > 1 && request.mig.is_some() {
        return Err(ApiError::invalid(
            "`mig` gives one slice to a lease. Leave out `count`, and take a lease for each.",
        ));
    }
    let capability = request.min_compute_capability.as_deref().map(str::parse).transpose();
    Ok(Demand {
        count,
        mode: request.mode,
        min_memory_mib: request.min_memory_mib.map(u64::from),
        min_compute_capability: capability
            .map_err(|why| ApiError::invalid(format!("`min_compute_capability`: {why}.")))?,
        model: request.model.clone(),
        connectivity: request.connectivity.unwrap_or_default(),
        share_mib: request.share_mib.map(u64::from),
        mig: request.mig.clone(),
        devices: request.devices.as_deref().map(|names| uuids(names, view)).transpose()?,
    })
}

fn uuids(names: &[DeviceName], view: &View) -> Result<Vec<String>, ApiError> {
    check_range("the length of `devices`", Some(names.len()), 1..=limits::DEVICES)?;
    let mut uuids = Vec::new();
    for name in names {
        let device = &view.machine().devices[resolve(view, &name.to_string())?];
        if uuids.contains(&device.uuid) {
            return Err(ApiError::invalid(format!(
                "`devices` names device {} twice. Name it once.",
                device.index
            )));
        }
        uuids.push(device.uuid.clone());
    }
    Ok(uuids)
}

fn check_durations(ttl_s: Option<u32>, max_duration_s: Option<u32>) -> Result<(), ApiError> {
    check_range("ttl_s", ttl_s, 1..=limits::TTL_S)?;
    check_range("max_duration_s", max_duration_s, 1..=limits::DURATION_S)
}

pub fn check_labels(labels: &BTreeMap<String, String>) -> Result<(), ApiError> {
    check_range("the number of `labels`", Some(labels.len()), 0..=limits::LABELS)?;
    for (key, value) in labels {
        check_range(
            "the bytes of a key in `labels`",
            Some(key.len()),
            1..=limits::LABEL_KEY_BYTES,
        )?;
        check_text(&format!("labels.{key}"), Some(value), 0..=limits::TEXT_BYTES)?;
        if key.contains('=') {
            return Err(ApiError::invalid(format!(
                "The key {key:?} in `labels` has a `=`, which `?label=` could not find. Rename it."
            )));
        }
    }
    Ok(())
}

pub fn check_state(state: Option<LeaseState>) -> Result<(), ApiError> {
    if state == Some(LeaseState::Unrecognized) {
        let states: Vec<_> = LeaseState::KNOWN.iter().map(|state| state.as_str()).collect();
        return Err(ApiError::invalid(format!("`state` must be one of {}.", states.join(", "))));
    }
    Ok(())
}

pub fn check_text(
    field: &str,
    text: Option<&str>,
    bytes: RangeInclusive<usize>,
) -> Result<(), ApiError> {
    match text.map(str::len) {
        Some(length) if !bytes.contains(&length) => Err(ApiError::invalid(format!(
            "`{field}` must have {} to {} bytes, and has {length}.",
            bytes.start(),
            bytes.end()
        ))),
        _ => Ok(()),
    }
}

/// `subject` is a field's name, or a phrase that has one in backticks.
pub fn check_range<T: PartialOrd + Display>(
    subject: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), ApiError> {
    let Some(value) = value.filter(|value| !range.contains(value)) else { return Ok(()) };
    let tick = if subject.contains('`') { "" } else { "`" };
    let (least, most) = range.into_inner();
    Err(ApiError::invalid(format!(
        "Out of range: {tick}{subject}{tick} must be from {least} to {most}, and is {value}."
    )))
}
