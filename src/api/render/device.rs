//! A device, with what is on it.

use crate::api::App;
use crate::broker::{DriverState, View};
use crate::health::Sample;
use crate::ledger::{Lease, Tie};
use crate::machine::{AttributeValue, Device, Slot};
use crate::store::Order;
use crate::wire::{self, HealthStatus, WarningCode};

pub fn device(app: &App, view: &View, slot: Slot) -> wire::Device {
    let (ledger, device) = (&view.ledger, &view.machine().devices[slot]);
    let health = &view.health[&device.uuid];
    let (status, reason) = match (&view.driver, health.fault()) {
        (DriverState::Running, None) => (HealthStatus::Healthy, None),
        (_, Some(fault))
            if view.driver == DriverState::Running || health.lasting_fault().is_some() =>
        {
            (HealthStatus::Faulty, Some(fault))
        }
        (driver, _) => (HealthStatus::Unknown, driver.trouble().map(|cause| cause.to_string())),
    };
    let about_processes = |warning: &&wire::Warning| {
        matches!(warning.code, WarningCode::ForeignProcess | WarningCode::OverShare)
            && warning.device.as_ref() == Some(&device.uuid)
    };
    let mut warnings = Vec::new();
    for warning in ledger.holders(slot).flat_map(|lease| &lease.warnings).filter(about_processes) {
        if !warnings.contains(warning) {
            warnings.push(warning.clone());
        }
    }
    let state = ledger.device_state(slot);
    wire::Device {
        index: device.index,
        uuid: device.uuid.clone(),
        machine: app.name.clone(),
        name: device.name.clone(),
        pci_bus_id: device.pci_bus_id.map(String::from),
        compute_capability: device.compute_capability.map(String::from),
        multiprocessors: device.multiprocessors,
        clock_mhz: device.clock_mhz,
        memory_mib: device.memory_mib,
        may_time_out: device.may_time_out,
        numa_node: device.numa_node,
        cpus: device.cpus.clone(),
        mig: device
            .mig
            .clone()
            .map(|slice| wire::MigSlice { profile: slice.profile, parent_uuid: slice.parent_uuid }),
        available: ledger.is_available(slot),
        reserved: view.places().reserved().contains(slot),
        state,
        leases: ledger.holders(slot).map(|lease| device_lease(lease)).collect(),
        last_lease: ledger
            .last_holder(slot)
            .filter(|_| state == wire::DeviceState::Clearing)
            .map(|lease| device_lease(lease)),
        health: wire::Health { status, reason },
        cordon: view.settings.cordons.get(&device.uuid).map(order),
        usage: health.sample().map(|sample| usage(view, slot, sample)),
        warnings,
    }
}

pub fn device_id(device: &Device) -> wire::DeviceId {
    wire::DeviceId { index: device.index, uuid: device.uuid.clone() }
}

pub fn order(order: &Order) -> wire::Cordon {
    wire::Cordon { reason: order.reason.clone(), by: order.by.clone(), since: order.since }
}

pub fn attribute((name, value): (&str, AttributeValue)) -> (String, wire::AttributeValue) {
    let value = match value {
        AttributeValue::Flag(flag) => wire::AttributeValue::Flag(flag),
        AttributeValue::Number(number) => wire::AttributeValue::Number(number),
    };
    (name.to_owned(), value)
}

fn device_lease(lease: &Lease) -> wire::DeviceLease {
    wire::DeviceLease {
        id: lease.id.to_string(),
        owner: lease.owner.to_string(),
        holder: lease.terms.holder.clone(),
        share_mib: lease.terms.demand.share_mib,
    }
}

fn usage(view: &View, slot: Slot, sample: &Sample) -> wire::DeviceUsage {
    let vitals = sample.vitals.as_ref();
    let all: Vec<_> = sample.processes.iter().collect();
    let processes = all.iter().map(|process| {
        let tie = if view.config.health.tolerates(process) {
            Tie::Unknown
        } else {
            view.ledger.tie(slot, process, &all)
        };
        wire::Process {
            pid: process.pid,
            user: process.user.clone(),
            command: process.command.clone(),
            memory_mib: process.memory_mib,
            graphics: process.graphics,
            lease_id: if let Tie::Holder(id) = tie { Some(id.to_string()) } else { None },
            foreign: tie == Tie::Foreign,
        }
    });
    wire::DeviceUsage {
        memory_used_mib: sample.memory_used_mib,
        utilization_percent: vitals.and_then(|vitals| vitals.utilization_percent),
        temperature_c: vitals.and_then(|vitals| vitals.temperature_c),
        power_w: vitals.and_then(|vitals| vitals.power_w),
        processes: processes.collect(),
        sampled_at: sample.began.wall,
    }
}
