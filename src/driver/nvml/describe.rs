//! The fixed facts of the machine, as far as NVML knows them.

use std::ffi::c_ulong;

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper_sys::bindings::NVML_AFFINITY_SCOPE_NODE;

use super::links::Wiring;
use super::{Roster, Unit};
use crate::driver::{join, survey};
use crate::limits;
use crate::machine::{ComputeCapability, Device, Machine, MigSlice};
use crate::vocabulary::{Warning, WarningCode};

pub fn machine(nvml: &Nvml, roster: &Roster) -> Machine {
    let wiring = Wiring::trace(roster);
    let units: Vec<Unit> = roster.units().collect();
    let mut next_index = roster.gpus.last().map_or(0, |gpu| gpu.index);
    let describe = |&unit: &Unit| {
        let whole = Device { host_nvlinks: wiring.to_host(unit.gpu), ..gpu_of(unit) };
        if unit.slice.is_none() {
            return whole;
        }
        next_index += 1;
        slice_of(unit, Device { index: next_index, ..whole })
    };
    Machine {
        driver_version: nvml.sys_driver_version().ok(),
        cuda_version: nvml.sys_cuda_driver_version().ok().map(survey::version_text),
        devices: units.iter().map(describe).collect(),
        links: matrix(&units, |from, to| wiring.link(from, to)),
        access: matrix(&units, Wiring::access),
        warnings: warnings(roster),
        ..Machine::default()
    }
}

fn matrix<'a, T>(units: &[Unit<'a>], cell: impl Fn(Unit<'a>, Unit<'a>) -> T) -> Vec<Vec<T>> {
    units.iter().map(|&from| units.iter().map(|&to| cell(from, to)).collect()).collect()
}

fn gpu_of(Unit { gpu, .. }: Unit) -> Device {
    let identity = Device {
        index: gpu.index,
        uuid: gpu.uuid.clone(),
        name: gpu.name.clone(),
        pci_bus_id: gpu.pci_bus_id,
        ..Device::default()
    };
    let Ok(handle) = &gpu.handle else { return identity };
    let words = limits::CPUS / c_ulong::BITS as usize;
    let nodes = bits(&handle.memory_affinity(words, NVML_AFFINITY_SCOPE_NODE).unwrap_or_default());
    Device {
        compute_capability: handle.cuda_compute_capability().ok().and_then(|capability| {
            let (major, minor) = (capability.major.try_into(), capability.minor.try_into());
            Some(ComputeCapability { major: major.ok()?, minor: minor.ok()? })
        }),
        clock_mhz: handle.max_clock_info(Clock::SM).ok(),
        memory_mib: handle
            .memory_info()
            .ok()
            .map(|m| join::mib(m.total.saturating_sub(m.reserved))),
        may_time_out: handle.is_display_active().unwrap_or(false),
        numa_node: nodes.first().copied().filter(|_| nodes.len() == 1),
        cpus: cpu_list(&bits(&handle.cpu_affinity(words).unwrap_or_default())),
        pcie_generation: handle.max_pcie_link_gen().ok(),
        ..identity
    }
}

fn slice_of(unit: Unit, parent: Device) -> Device {
    let name = unit.handle().and_then(|handle| handle.name().ok());
    let shape = unit.handle().and_then(|handle| handle.attributes().ok());
    let by_shape = shape.as_ref().map(|shape| {
        format!("{}g.{}gb", shape.gpu_instance_slice_count, shape.memory_size_mb.div_ceil(1024))
    });
    let profile = name.as_deref().and_then(join::mig_profile).or(by_shape);
    let memory = unit.handle().and_then(|handle| handle.memory_info().ok());
    Device {
        uuid: unit.uuid().into(),
        name,
        multiprocessors: shape.as_ref().map(|shape| shape.multiprocessor_count),
        memory_mib: memory.map(|m| join::mib(m.total)).or(shape.map(|shape| shape.memory_size_mb)),
        mig: Some(MigSlice {
            profile: profile.unwrap_or_else(|| "unknown".into()),
            parent_uuid: Some(parent.uuid),
        }),
        ..parent
    }
}

fn warnings(roster: &Roster) -> Vec<Warning> {
    let empty = roster.gpus.iter().filter(|gpu| gpu.slices.as_ref().is_some_and(Vec::is_empty));
    let mut warnings: Vec<_> = empty
        .map(|gpu| {
            let detail = format!(
                "GPU {} is in MIG mode and has no slices; make some with `nvidia-smi mig -cgi \
                 PROFILE -C`, or switch MIG off",
                gpu.index
            );
            Warning::about(&gpu.uuid, WarningCode::NoMigSlices, detail)
        })
        .collect();
    if let Some(handle) = roster.units().find_map(Unit::handle) {
        let missing = |error| matches!(error, Some(NvmlError::FailedToLoadSymbol(_)));
        if missing(handle.memory_info().err()) || missing(handle.running_compute_processes().err())
        {
            let detail = "this NVML is too old to say all that is using a device; install driver \
                          510 or later";
            warnings.push(Warning::new(WarningCode::DriverIncomplete, detail));
        }
    }
    warnings
}

fn bits(words: &[c_ulong]) -> Vec<u32> {
    let each = words.iter().flat_map(|word| (0..c_ulong::BITS).map(move |bit| word >> bit & 1));
    (0..).zip(each).filter(|&(_, bit)| bit == 1).map(|(number, _)| number).collect()
}

/// In the kernel's list form.
fn cpu_list(cpus: &[u32]) -> Option<String> {
    let runs = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Some(runs.collect::<Vec<_>>().join(",")).filter(|list| !list.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_reads_as_the_kernel_lists_it() {
        assert_eq!(cpu_list(&bits(&[0b1011 | 1 << 63, 0b11])).unwrap(), "0-1,3,63-65");
        assert_eq!(cpu_list(&bits(&[0, 0])), None);
    }
}
