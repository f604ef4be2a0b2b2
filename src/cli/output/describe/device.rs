//! Devices, and why they were chosen.

use super::{list, since, who};
use crate::cli::output::{Cell, Table, style, translate};
use crate::cli::units::Size;
use crate::wire::{Cordon, Device, DeviceState, HealthStatus, Placement, Process, Rejection};

pub fn model(name: Option<&str>) -> Cell {
    Cell::maybe(name.map(|name| name.trim_start_matches("NVIDIA ")))
}

/// The most pressing thing to know of a device.
pub fn device_state(device: &Device) -> Cell {
    match (device.health.status, device.state) {
        (HealthStatus::Faulty, _) => Cell::new(style::BAD, "faulty"),
        (HealthStatus::Unknown, _) => Cell::new(style::CAUTION, "unknown"),
        (_, DeviceState::Free) if device.cordon.is_some() => Cell::new(style::CAUTION, "cordoned"),
        (_, DeviceState::Free) if device.available && device.reserved => Cell::plain("reserved"),
        (_, DeviceState::Free) if device.available => Cell::new(style::GOOD, "free"),
        (_, DeviceState::Free) if device.may_time_out => Cell::new(style::FAINT, "unsafe"),
        (_, state @ DeviceState::Free) => Cell::plain(state),
        (_, state @ (DeviceState::Leased | DeviceState::Shared)) => Cell::new(style::BUSY, state),
        (_, state) => Cell::new(style::CAUTION, state),
    }
}

pub fn speed(gb_per_s: Option<f64>) -> Cell {
    Cell::maybe(gb_per_s.map(|speed| format!("{speed:.0}")))
}

/// Each reason once, after the devices that it applies to, such as `GPUs 0,1`.
pub fn by_reason(rejected: &[Rejection]) -> Vec<(String, String)> {
    let mut groups = Vec::<(Vec<u32>, String)>::new();
    for Rejection { index, detail, .. } in rejected {
        let detail = translate(&detail.replace(&format!("Device {index} "), "It "));
        match groups.iter_mut().find(|(_, reason)| *reason == detail) {
            Some((indices, _)) => indices.push(*index),
            None => groups.push((vec![*index], detail)),
        }
    }
    let name = |indices: Vec<u32>| {
        format!("GPU{} {}", if indices.len() == 1 { "" } else { "s" }, list(indices, ","))
    };
    groups.into_iter().map(|(indices, reason)| (name(indices), reason)).collect()
}

pub fn placement(facts: &mut Table, placement: &Placement) {
    let any = |text: String| Some(text).filter(|text| !text.is_empty());
    facts.fact("Why", Some(&placement.reason));

    facts.fact("NUMA nodes", any(list(&placement.numa_nodes, ",")));
    facts.fact("Nearest CPUs", placement.cpus.as_ref());
    facts.fact("Nearest NICs", any(list(&placement.nics, ",")));
}

/// `GPU 0`, or with no index the host.
pub fn node(index: Option<u32>) -> String {
    index.map_or("host".to_owned(), |index| format!("GPU {index}"))
}

/// Such as `12G/80G`.
pub fn memory(device: &Device) -> Cell {
    let used = device.usage.as_ref().and_then(|usage| usage.memory_used_mib);
    let sizes = list(used.into_iter().chain(device.memory_mib).map(Size), "/");
    Cell::maybe(Some(sizes).filter(|sizes| !sizes.is_empty()))
}

/// Such as `pid 4242 (ann, python, 20G)`.
pub fn process(process: &Process) -> String {
    let size = process.memory_mib.map(|mib| Size(mib).to_string());
    match list([&process.user, &process.command, &size].into_iter().flatten(), ", ") {
        facts if facts.is_empty() => format!("pid {}", process.pid),
        facts => format!("pid {} ({facts})", process.pid),
    }
}

/// Such as `by root 5m ago: new fan`.
pub fn order(order: &Cordon) -> String {
    let reason = order.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("by {} {} ago{reason}", order.by, since(order.since))
}

/// Whatever keeps a device from its work.
pub fn troubles(device: &Device) -> Vec<String> {
    let computing =
        device.usage.iter().flat_map(|usage| &usage.processes).filter(|it| !it.graphics);
    let users = match list(computing.map(process), ", ") {
        users if users.is_empty() => users,
        users => format!(" by {users}"),
    };
    let squatter = match (device.state, &device.last_lease) {
        (DeviceState::Occupied, _) => Some(format!("in use with no lease{users}")),
        (DeviceState::Clearing, Some(last)) => Some(format!(
            "still in use{users} after the lease of {}",
            who(&last.owner, last.holder.as_deref())
        )),
        _ => None,
    };
    let fault =
        device.health.reason.as_ref().filter(|_| device.health.status == HealthStatus::Faulty);
    let known = [
        fault.map(|reason| format!("faulty: {reason}")),
        device.cordon.as_ref().map(|cordon| format!("cordoned {}", order(cordon))),
        squatter,
    ];
    known
        .into_iter()
        .flatten()
        .chain(device.warnings.iter().map(|warning| warning.detail.clone()))
        .collect()
}
