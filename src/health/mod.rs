//! What samples and driver events say of a device.

mod sample;

pub use self::sample::{ComputeMode, Process, Recovery, Sample, Vitals};
