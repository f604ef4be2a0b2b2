//! Asking NVML. Only the helper does, and `lessor run` for one quick look.

mod describe;
mod links;
mod raw;
mod roster;
mod vitals;

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

pub use self::describe::machine;
pub use self::raw::Events;
pub use self::roster::{Gpu, Roster, Unit};
pub use self::vitals::{Usage, read_activity, read_faults, read_usage};

/// The GPUs that CUDA in this process would list under `CUDA_DEVICE_ORDER=PCI_BUS_ID`, were
/// `CUDA_VISIBLE_DEVICES` not set.
pub fn visible_uuids() -> Result<Vec<String>, String> {
    let nvml = Nvml::init().map_err(|error| explain(&error))?;
    let roster = Roster::call(&nvml, &[]).map_err(|error| explain(&error))?;
    let mut gpus = roster.gpus;
    if gpus.iter().any(|gpu| gpu.slices.is_some()) {
        return Err("a GPU is in MIG mode, where CUDA's numbering cannot be told".into());
    }
    if gpus.iter().any(|gpu| gpu.handle.is_err()) {
        return Err("a GPU does not answer, so CUDA's numbering cannot be told".into());
    }
    gpus.sort_by_key(|gpu| gpu.pci_bus_id);
    Ok(gpus.into_iter().map(|gpu| gpu.uuid).collect())
}

/// Whether an error from `nvmlInit` means that there is no NVML, rather than a broken one.
pub const fn is_absent(error: &NvmlError) -> bool {
    matches!(
        error,
        NvmlError::LibloadingError(_)
            | NvmlError::FailedToLoadSymbol(_)
            | NvmlError::LibraryNotFound
            | NvmlError::FunctionNotFound
            | NvmlError::NotSupported
            | NvmlError::DriverNotLoaded
    )
}

/// What an error that concerns all of NVML means for the user.
pub fn explain(error: &NvmlError) -> String {
    match error {
        NvmlError::LibloadingError(_) | NvmlError::LibraryNotFound => {
            "libnvidia-ml.so.1 cannot be loaded".into()
        }
        NvmlError::FailedToLoadSymbol(_) | NvmlError::FunctionNotFound => {
            "libnvidia-ml.so.1 lacks a function that every driver has".into()
        }
        NvmlError::NotSupported => "NVML is not supported here".into(),
        NvmlError::DriverNotLoaded => {
            "NVML finds no driver (its kernel module is not loaded, or libnvidia-ml.so.1 is the \
             CUDA toolkit's stub)"
                .into()
        }
        NvmlError::LibRmVersionMismatch => {
            "driver/library version mismatch: NVML and the NVIDIA kernel module are of different \
             versions, as after an upgrade; reboot, or reload the module"
                .into()
        }
        NvmlError::NoPermission | NvmlError::OperatingSystem => {
            "NVML may not open /dev/nvidia*; give the server's user or container access".into()
        }
        other => format!(
            "NVML fails: {other}; see whether `nvidia-smi` works here. A container that lost its \
             GPUs to `systemctl daemon-reload` must be restarted"
        ),
    }
}

/// Tells a query that this device or driver does not offer from one that went wrong.
fn optional<T>(answer: Result<T, NvmlError>) -> Result<Option<T>, NvmlError> {
    match answer {
        Ok(value) => Ok(Some(value)),
        Err(
            NvmlError::NotSupported
            | NvmlError::NoPermission
            | NvmlError::InvalidArg
            | NvmlError::NotFound
            | NvmlError::NoData
            | NvmlError::FunctionNotFound
            | NvmlError::FailedToLoadSymbol(_)
            | NvmlError::VgpuEccNotSupported
            | NvmlError::InsufficientSize(_)
            // A value or code from a newer driver.
            | NvmlError::UnexpectedVariant(_),
        ) => Ok(None),
        Err(error) => Err(error),
    }
}
