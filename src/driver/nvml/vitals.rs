//! The queries behind a sample, in three groups by cost.

use nvml_wrapper::Device as Handle;
use nvml_wrapper::enum_wrappers::device::{self as wrapped, EccCounter, MemoryError};
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::struct_wrappers::device::ProcessInfo;
use nvml_wrapper_sys::bindings::field_id::NVML_FI_DEV_GET_GPU_RECOVERY_ACTION;

use super::{optional, raw};
use crate::driver::join::mib;
use crate::health::{ComputeMode, Process, Recovery, Vitals};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub memory_used_mib: Option<u64>,
    pub processes: Vec<Process>,
}

/// Takes a fraction of a millisecond.
pub fn read_usage(device: &Handle) -> Result<Usage, NvmlError> {
    let lists = [
        (false, optional(device.running_compute_processes())?),
        // The clients of MPS, which the first list shows as their one server.
        (false, device.mps_running_compute_processes().ok()),
        (true, optional(device.running_graphics_processes())?),
    ];
    let mut processes: Vec<Process> = Vec::new();
    for (graphics, list) in lists {
        for ProcessInfo { pid, used_gpu_memory, .. } in list.into_iter().flatten() {
            let memory_mib = match used_gpu_memory {
                UsedGpuMemory::Used(bytes) => Some(mib(bytes)),
                UsedGpuMemory::Unavailable => None,
            };
            // One that both computes and draws is listed twice, with the same memory.
            if !processes.iter().any(|process| process.pid == pid) {
                processes.push(Process { pid, graphics, memory_mib, ..Process::default() });
            }
        }
    }
    // A dying process leaves the list before its memory is back, so memory is read last.
    let memory_used_mib = optional(device.memory_info())?.map(|memory| mib(memory.used));
    Ok(Usage { memory_used_mib, processes })
}

/// Takes some milliseconds. These readings are only shown, so a failed one is merely unknown.
pub fn read_activity(gpu: &Handle, vitals: &mut Vitals) {
    vitals.utilization_percent = gpu.utilization_rates().ok().map(|rates| rates.gpu);
    vitals.temperature_c = gpu.temperature(wrapped::TemperatureSensor::Gpu).ok();
    vitals.power_w = gpu.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1000.0);
}

/// Takes some milliseconds, and rarely gives a new answer without an XID.
pub fn read_faults(gpu: &Handle, vitals: &mut Vitals) -> Result<(), NvmlError> {
    vitals.compute_mode = optional(gpu.compute_mode())?.map(|mode| match mode {
        wrapped::ComputeMode::Default => ComputeMode::Default,
        wrapped::ComputeMode::Prohibited => ComputeMode::Prohibited,
        _ => ComputeMode::ExclusiveProcess,
    });
    let recovery = optional(raw::field(gpu, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION))?;
    vitals.recovery = recovery.map(|action| match action {
        0 => Recovery::None,
        1 => Recovery::ResetGpu,
        2 => Recovery::RebootNode,
        3 => Recovery::DrainPeerTraffic,
        4 => Recovery::DrainAndReset,
        other => Recovery::Other(other),
    });
    let errors = gpu.total_ecc_errors(MemoryError::Uncorrected, EccCounter::Volatile);
    vitals.uncorrected_ecc_errors = optional(errors)?;
    let rows = optional(raw::remapped_rows(gpu))?.unwrap_or_default();
    vitals.row_remap_failed = rows.failed != 0;
    vitals.row_remap_pending = rows.pending != 0 && rows.uncorrectable > 0;
    vitals.fabric_unfinished = optional(raw::fabric_unfinished(gpu))?.unwrap_or(false);
    Ok(())
}
