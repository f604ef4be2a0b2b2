//! The machine, its devices, their trouble and the queue, on one screen.

use std::collections::HashMap;

use super::Overview;
use crate::cli::output::{Cell, Table, describe, paint, printable, style, translate};
use crate::cli::units::Size;
use crate::limits;
use crate::wire::{Device, DeviceState, Lease, Machine, WarningCode};

pub fn render(overview: &Overview) -> String {
    let Overview { machine, devices, leases } = overview;
    let parts = [
        heading(machine, devices),
        device_table(devices, leases).to_string(),
        trouble(overview),
        queue(leases),
    ];
    describe::list(parts.iter().filter(|part| !part.is_empty()), "\n")
}

fn heading(machine: &Machine, devices: &[Device]) -> String {
    let available = devices.iter().filter(|device| device.available).count();
    let facts = [
        Some(format!("{available} of {} free", describe::count(devices.len(), "GPU"))),
        machine.simulated.then(|| "simulated".to_owned()),
        Some(format!("{} mode", machine.mode)),
        machine.driver_version.as_ref().map(|version| format!("driver {version}")),
        machine.cuda_version.as_ref().map(|version| format!("CUDA {version}")),
    ];
    let facts = describe::list(facts.iter().flatten(), ", ");
    format!("{}: {}\n", paint(style::STRONG, &machine.name), printable(facts))
}

fn device_table(devices: &[Device], leases: &[Lease]) -> Table {
    let by_id: HashMap<_, _> = leases.iter().map(|lease| (&lease.id, lease)).collect();
    let mut table = Table::new([
        ">GPU", "~MODEL", "STATE", ">MEMORY", ">USE", "~HOLDER", "LEASE", ">HELD", ">LEFT",
    ]);
    for device in devices {
        let percent = device.usage.as_ref().and_then(|usage| usage.utilization_percent);
        let itself = [
            Cell::plain(device.index),
            describe::model(device.name.as_deref()),
            describe::device_state(device),
            describe::memory(device),
            Cell::maybe(percent.map(|percent| format!("{percent}%"))),
        ];
        let is_shared = device.state == DeviceState::Shared;
        if is_shared || device.leases.is_empty() {
            table.row(itself.clone());
        }
        for held in &device.leases {
            let lease = by_id.get(&held.id);
            let front = match held.share_mib {
                Some(mib) => {
                    let mut cells = <[Cell; 5]>::default();
                    cells[2..4].clone_from_slice(&[
                        Cell::new(style::FAINT, "share"),
                        Cell::plain(Size(mib)),
                    ]);
                    cells
                }
                None => itself.clone(),
            };
            table.row(front.into_iter().chain([
                Cell::plain(describe::who(&held.owner, held.holder.as_deref())),
                Cell::new(style::FAINT, describe::short_id(&held.id)),
                Cell::maybe(lease.and_then(|lease| lease.granted_at).map(describe::since)),
                lease.map(|lease| describe::time_left(lease)).unwrap_or_default(),
            ]));
        }
    }
    table
}

fn trouble(Overview { machine, devices, leases }: &Overview) -> String {
    let of_machine = machine.warnings.iter().map(|warning| translate(&warning.detail));
    let of_devices = devices.iter().flat_map(|device| {
        describe::troubles(device).into_iter().map(|text| format!("GPU {}: {text}", device.index))
    });
    // The others are their device's too, or concern the holder alone.
    let concerns_all = |code| {
        matches!(code, WarningCode::Idle | WarningCode::Preemption | WarningCode::ClusterHold)
    };
    let of_leases = leases.iter().flat_map(|lease| {
        let warnings = lease.warnings.iter().filter(|warning| concerns_all(warning.code));
        warnings.map(|warning| {
            format!(
                "Lease {}: {}",
                describe::short_id(&lease.id),
                describe::warning(lease, warning)
            )
        })
    });
    let lines = of_machine.chain(of_devices).chain(of_leases);
    lines.map(|line| format!("{} {}\n", paint(style::CAUTION, "!"), printable(line))).collect()
}

fn queue(leases: &[Lease]) -> String {
    let mut waiters =
        Vec::from_iter(leases.iter().filter_map(|lease| Some((lease.queue.as_ref()?, lease))));
    if waiters.is_empty() {
        return String::new();
    }
    waiters.sort_by_key(|(place, _)| place.position);
    let (shown, others) = waiters.split_at(waiters.len().min(limits::QUEUE_SHOWN));

    let mut table =
        Table::new([">QUEUE", "WANTS", "~HOLDER", "LEASE", ">WAITED", ">WITHIN", "+REASON"]);
    for (place, lease) in shown {
        table.row([
            Cell::plain(place.position),
            Cell::plain(describe::wants(lease)),
            Cell::plain(describe::who(&lease.owner, lease.holder.as_deref())),
            Cell::new(style::FAINT, describe::short_id(&lease.id)),
            Cell::plain(describe::since(lease.created_at)),
            Cell::maybe(place.starts_by.map(describe::until)),
            Cell::plain(&place.reason),
        ]);
    }
    if others.is_empty() {
        return table.to_string();
    }
    format!("{table}… and {} more: see `lessor leases --state queued`\n", others.len())
}
