//! Whether a new process, such as the next job, can still use the driver.
//!
//! The helper cannot tell. After an upgrade it keeps its old library, and in a container that has
//! lost its GPUs it keeps its open files.

use nvml_wrapper::Nvml;
use nvml_wrapper::bitmasks::InitFlags;

use super::child::Running;
use super::discovery::Failure;
use super::{Child, nvml};
use crate::limits;

/// The child's side.
pub fn run() -> Result<(), String> {
    // Attaching to each GPU is what takes time.
    let started = Nvml::init_with_flags(InitFlags::NO_ATTACH).or_else(|_| Nvml::init());
    started.map(drop).map_err(|error| nvml::explain(&error))
}

pub fn ask(started: impl FnOnce(&Running)) -> Result<(), Failure> {
    // Being out of processes or files says nothing about the driver.
    let Ok(mut child) = Running::start(Child::Canary, None) else { return Ok(()) };
    started(&child);
    child.receive::<Result<(), String>>(limits::DRIVER_SILENCE)?.map_err(Failure::Driver)
}
