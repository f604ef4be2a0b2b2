//! Putting together what NVML, CUDA and sysfs say. Each numbers devices in its own way.

use std::collections::BTreeMap;

use super::survey::{Survey, Surveyed};
use super::sysfs::Sysfs;
use crate::health::Sample;
use crate::limits;
use crate::machine::{ComputeCapability, Device, Link, Machine, MigSlice};

/// The machine of a driver that has no NVML.
pub fn from_cuda(survey: &Survey) -> Machine {
    let mut listed: Vec<&Surveyed> = survey.devices.iter().collect();
    listed.sort_by_key(|device| device.pci_bus_id);
    let describe = |(index, surveyed): (u32, &Surveyed)| {
        let profile = surveyed.name.as_deref().and_then(mig_profile);
        Device {
            index,
            uuid: format!("{}-{}", if profile.is_some() { "MIG" } else { "GPU" }, surveyed.uuid),
            pci_bus_id: surveyed.pci_bus_id,
            mig: profile.map(|profile| MigSlice { profile, parent_uuid: None }),
            ..Device::default()
        }
    };
    let devices: Vec<Device> = (0..).zip(listed).map(describe).collect();
    let sysfs = Sysfs::new();
    let link = |from: &Device, to: &Device| match from.index == to.index {
        true => Some(Link::Same),
        false => Some(sysfs.place_of(from.pci_bus_id?)?.link_to(&sysfs.place_of(to.pci_bus_id?)?)),
    };
    let mut machine = Machine {
        links: devices.iter().map(|a| devices.iter().map(|b| link(a, b)).collect()).collect(),
        access: vec![vec![false; devices.len()]; devices.len()],
        devices,
        ..Machine::default()
    };
    add(&mut machine, survey);
    machine
}

/// The end of a name such as `NVIDIA A100-SXM4-40GB MIG 1g.5gb`.
pub fn mig_profile(name: &str) -> Option<String> {
    name.rsplit_once("MIG ").map(|(_, profile)| profile.trim().to_owned())
}

/// Adds what CUDA says of the devices that it listed, which outranks NVML.
pub fn add(machine: &mut Machine, survey: &Survey) {
    machine.cuda_version = survey.version.clone().or(machine.cuda_version.take());
    let slot_of = |surveyed: &Surveyed| {
        let uuid = surveyed.uuid.to_string();
        machine.devices.iter().position(|device| device.uuid.ends_with(&uuid))
    };
    let slots: Vec<_> = survey.devices.iter().map(slot_of).collect();
    for (surveyed, from) in survey.devices.iter().zip(&slots) {
        let Some(from) = *from else { continue };
        // Slices of one profile on one GPU are alike, which saves a process for each.
        let slice = machine.devices[from].mig.clone();
        for (slot, device) in machine.devices.iter_mut().enumerate() {
            if slot == from || (slice.is_some() && device.mig == slice) {
                fill(device, surveyed);
            }
        }
        for (&access, to) in surveyed.access.iter().zip(&slots) {
            if let Some(to) = *to {
                machine.access[from][to] = access;
            }
        }
    }
}

fn fill(device: &mut Device, surveyed: &Surveyed) {
    let number = |name: &str| u32::try_from(*surveyed.attributes.get(name)?).ok();
    let capability = number("compute_capability_major").zip(number("compute_capability_minor"));
    let capability = capability.map(|(major, minor)| ComputeCapability { major, minor });
    device.name = surveyed.name.clone().or(device.name.take());
    device.compute_capability = capability.or(device.compute_capability);
    device.multiprocessors = number("multiprocessor_count").or(device.multiprocessors);
    device.clock_mhz = number("clock_rate").map(|khz| khz / 1000).or(device.clock_mhz);
    device.memory_mib = surveyed.memory_bytes.map(mib).or(device.memory_mib);
    device.may_time_out = number("kernel_exec_timeout").map_or(device.may_time_out, |on| on != 0);
    device.attributes = surveyed.attributes.clone();
}

/// To the nearest, as nvidia-smi shows it.
pub const fn mib(bytes: u64) -> u64 {
    bytes.saturating_add(1 << 19) >> 20
}

/// The values of `CUDA_VISIBLE_DEVICES` under which CUDA should list what it has not yet.
pub fn unsurveyed(machine: &Machine, samples: &[Sample]) -> Vec<String> {
    let answers = |device: &&Device| {
        let sample = samples.iter().find(|sample| sample.uuid == device.uuid);
        sample.and_then(|s| s.vitals.as_ref()).is_some_and(|v| !v.lost && v.error.is_none())
    };
    // All whole GPUs go together, since peer access is a matter of pairs.
    let mut groups: BTreeMap<_, Vec<&Device>> = BTreeMap::new();
    for device in machine.devices.iter().filter(answers) {
        let kind = device.mig.as_ref().map(|slice| (&slice.parent_uuid, &slice.profile));
        let group = groups.entry(kind).or_default();
        if kind.is_none() || group.is_empty() {
            group.push(device);
        }
    }
    let wanting = groups.into_values().filter(|g| g.iter().any(|d| d.attributes.is_empty()));
    wanting.map(|g| g.iter().map(|d| d.uuid.as_str()).collect::<Vec<_>>().join(",")).collect()
}

/// Adds what sysfs knows, and refuses a machine that cannot be served.
pub fn finish(mut machine: Machine) -> Result<Machine, String> {
    // A GPU that waits for its MIG slices is still a GPU, and has a warning that says so.
    if machine.devices.is_empty() && !machine.warnings.iter().any(|w| w.device.is_some()) {
        return Err("the NVIDIA driver lists no GPU; see what `nvidia-smi` says".into());
    }
    if machine.devices.len() > limits::DEVICES {
        let count = machine.devices.len();
        return Err(format!("the driver lists {count} devices; the limit is {}", limits::DEVICES));
    }
    let sysfs = Sysfs::new();
    let nics = sysfs.rdma_nics();
    for device in &mut machine.devices {
        let place = device.pci_bus_id.and_then(|id| sysfs.place_of(id));
        let told_by_cuda = || u32::try_from(*device.attributes.get("host_numa_id")?).ok();
        let node = place.as_ref().map_or_else(told_by_cuda, |place| place.numa_node);
        device.numa_node = device.numa_node.or(node);
        device.cpus = device.cpus.take().or_else(|| place.as_ref()?.cpus.clone());
        let to_nics = nics.iter().map(|(_, nic)| Some(place.as_ref()?.link_to(nic)));
        machine.nic_links.push(to_nics.collect());
    }
    machine.nics = nics.into_iter().map(|(name, _)| name).collect();
    Ok(machine)
}
