//! A lease, as it is now.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cluster::{hold_warning, rendezvous};
use super::count;
use crate::api::App;
use crate::broker::View;
use crate::clock;
use crate::ledger::{Grant, Lease, Terms};
use crate::machine::{Device, Machine};
use crate::wire::{self, Connectivity, IdForm};

pub fn lease(app: &App, view: &View, lease: &Lease) -> wire::Lease {
    let now = clock::now();
    let grant = lease.grant.as_deref();
    let devices = grant.map_or_else(Vec::new, |grant| devices(grant, view.machine()));
    let live = lease.ending.is_none();
    // An open poll keeps a place, so that it has its full time left.
    let deadline = live.then(|| lease.deadline().unwrap_or(now.uptime + lease.grace()));
    wire::Lease {
        id: lease.id.to_string(),
        lease_token: None,
        state: lease.state,
        revision: lease.revision,
        machine: app.name.clone(),
        simulated: app.simulated,
        fence: grant.map(|grant| grant.fence),
        owner: lease.owner.to_string(),
        holder: lease.terms.holder.clone(),
        labels: lease.terms.labels.clone(),
        request: terms(&lease.terms),
        env: grant.map(|_| {
            let others = lease.roster().map(|roster| rendezvous(roster, &app.name, devices.len()));
            env(&devices, lease.terms.ids, view)
                .into_iter()
                .chain(others.unwrap_or_default())
                .collect()
        }),
        devices,
        placement: grant.map(|grant| grant.placement.clone()),
        ttl_s: lease.terms.ttl_s,
        expires_in_s: deadline.map(|deadline| in_seconds(deadline.since(now.uptime))),
        expires_at: deadline.map(|deadline| now.wall_at(deadline)),
        ends_by: lease.ends_by().filter(|_| live).map(|end| now.wall_at(end)),
        idle_s: lease.activity.filter(|_| live).map(|activity| in_seconds(activity.idle)),
        created_at: lease.created_at,
        granted_at: grant.map(|grant| grant.at.wall),
        preempt_at: lease.preempt_at.map(|at| now.wall_at(at)),
        ended_at: lease.ending.as_ref().map(|ending| ending.at),
        end_reason: lease.ending.as_ref().map(|ending| ending.reason.clone()),
        queue: (lease.state == wire::LeaseState::Queued).then(|| match view.place(lease) {
            Some(place) => wire::QueuePlace {
                position: count(place.position),
                code: place.code,
                reason: place.reason,
                starts_by: place.starts_by.map(|start| now.wall_at(start)),
            },
            None => wire::QueuePlace {
                position: 1,
                code: wire::WaitCode::Turn,
                reason: "It has just left the queue. Read the lease again.".into(),
                starts_by: None,
            },
        }),
        warnings: lease
            .warnings
            .iter()
            .cloned()
            .chain(lease.is_hold().then(hold_warning))
            .collect(),
    }
}

pub fn leased_device(device: &Device) -> wire::LeasedDevice {
    wire::LeasedDevice {
        index: Some(device.index),
        uuid: device.uuid.clone(),
        name: device.name.clone(),
        may_time_out: device.may_time_out,
    }
}

fn devices(grant: &Grant, machine: &Machine) -> Vec<wire::LeasedDevice> {
    let today = grant.devices.iter().map(|device| wire::LeasedDevice {
        index: machine.slot_of(&device.uuid).map(|slot| machine.devices[slot].index),
        uuid: device.uuid.clone(),
        name: device.name.clone(),
        may_time_out: device.may_time_out,
    });
    today.collect()
}

fn env(devices: &[wire::LeasedDevice], ids: IdForm, view: &View) -> BTreeMap<String, String> {
    let uuids = devices.iter().map(|device| device.uuid.as_str()).collect::<Vec<_>>().join(",");
    // CUDA has no index for a MIG slice, and a missing device's old index is now another's.
    let index = |device: &wire::LeasedDevice| {
        let is_whole = !device.uuid.starts_with("MIG-");
        device.index.filter(|&index| is_whole && !view.is_behind_lost_gpu(index))
    };
    let indices = match ids {
        IdForm::Index => devices
            .iter()
            .map(|device| Some(index(device)?.to_string()))
            .collect::<Option<Vec<_>>>(),
        IdForm::Uuid => None,
    };
    BTreeMap::from([
        (
            "CUDA_VISIBLE_DEVICES".into(),
            indices.map_or_else(|| uuids.clone(), |indices| indices.join(",")),
        ),
        ("NVIDIA_VISIBLE_DEVICES".into(), uuids),
        ("CUDA_DEVICE_ORDER".into(), "PCI_BUS_ID".into()),
    ])
}

pub fn terms(terms: &Terms) -> wire::LeaseTerms {
    let demand = &terms.demand;
    let connectivity = match demand.connectivity {
        Connectivity::Any => None,
        Connectivity::Peer => Some("peer"),
        Connectivity::Nvlink => Some("nvlink"),
        Connectivity::Best => Some("best"),
    };
    wire::LeaseTerms {
        count: count(demand.count),
        devices: demand.devices.clone(),
        mode: demand.mode.map(|mode| mode.to_string()),
        min_memory_mib: demand.min_memory_mib,
        min_compute_capability: demand.min_compute_capability.map(String::from),
        model: demand.model.clone(),
        connectivity: connectivity.map(str::to_owned),
        share_mib: demand.share_mib,
        mig: demand.mig.clone(),
        ttl_s: terms.ttl_s,
        max_duration_s: terms.max_duration_s,
        idle_timeout_s: terms.idle_timeout_s,
        priority: (terms.priority != 0).then_some(terms.priority),
        preemptible: terms.preemptible.then_some(true),
    }
}

/// To the millisecond.
fn in_seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
