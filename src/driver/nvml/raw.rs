//! The NVML calls that nvml-wrapper lacks or gets wrong.

#![allow(unsafe_code)]

use std::time::Duration;

use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::{Device as Handle, EventSet, Nvml};
use nvml_wrapper_sys::bindings as sys;

use super::{Roster, Unit};

/// Calls an NVML function that takes a device first.
macro_rules! ask {
    ($device:expr, $function:ident($($argument:expr),+)) => {
        nvml_sym($device.nvml().lib().$function.as_ref()).and_then(|function| {
            // SAFETY: the handle lives as long as its NVML, the bindings give the signature, and
            // each pointer is to a live local of the type that the signature asks for.
            nvml_try(unsafe { function($device.handle(), $($argument),+) })
        })
    };
}

pub fn far_end_kind(gpu: &Handle, link: u32) -> Result<sys::nvmlIntNvLinkDeviceType_t, NvmlError> {
    let mut kind = 0;
    ask!(gpu, nvmlDeviceGetNvLinkRemoteDeviceType(link, &raw mut kind)).map(|()| kind)
}

pub fn gpu_instance(slice: &Handle) -> Result<u32, NvmlError> {
    let mut id = 0;
    ask!(slice, nvmlDeviceGetGpuInstanceId(&raw mut id)).map(|()| id)
}

#[derive(Default)]
pub struct RemappedRows {
    pub correctable: u32,
    pub uncorrectable: u32,
    pub pending: u32,
    pub failed: u32,
}

pub fn remapped_rows(gpu: &Handle) -> Result<RemappedRows, NvmlError> {
    let mut rows = RemappedRows::default();
    let RemappedRows { correctable, uncorrectable, pending, failed } = &mut rows;
    ask!(gpu, nvmlDeviceGetRemappedRows(correctable, uncorrectable, pending, failed))?;
    Ok(rows)
}

pub fn fabric_unfinished(gpu: &Handle) -> Result<bool, NvmlError> {
    let mut fabric =
        sys::nvmlGpuFabricInfo_t { clusterUuid: [0; 16], status: 0, cliqueId: 0, state: 0 };
    ask!(gpu, nvmlDeviceGetGpuFabricInfo(&raw mut fabric))?;
    Ok(match u32::from(fabric.state) {
        sys::NVML_GPU_FABRIC_STATE_NOT_SUPPORTED => false,
        // The status means something only in this state.
        sys::NVML_GPU_FABRIC_STATE_COMPLETED => nvml_try(fabric.status).is_err(),
        _ => true,
    })
}

/// A field that holds a count or a code.
pub fn field(gpu: &Handle, id: u32) -> Result<u64, NvmlError> {
    match gpu.field_values_for(&[FieldId(id)])?.pop().ok_or(NvmlError::NoData)??.value? {
        SampleValue::U32(value) => Ok(value.into()),
        SampleValue::U64(value) => Ok(value),
        SampleValue::I64(value) => value.try_into().map_err(|_| NvmlError::NoData),
        SampleValue::F64(_) => Err(NvmlError::NoData),
    }
}

/// The XID events of every GPU that offers them.
pub struct Events<'a> {
    nvml: &'a Nvml,
    roster: &'a Roster<'a>,
    set: EventSet<'a>,
}

impl<'a> Events<'a> {
    pub fn subscribe(nvml: &'a Nvml, roster: &'a Roster<'a>) -> Option<Self> {
        let set = nvml.create_event_set().ok()?;
        // SAFETY: the set is not released while this copy of its handle is in use.
        let raw_set = unsafe { set.handle() };
        let xid = sys::nvmlEventTypeXidCriticalError.into();
        // The wrapper's call frees the whole set when one GPU refuses.
        let register = |gpu: &&Handle| ask!(gpu, nvmlDeviceRegisterEvents(xid, raw_set)).is_ok();
        let gpus = roster.gpus.iter().filter_map(|gpu| gpu.handle.as_ref().ok());
        (gpus.filter(register).count() > 0).then_some(Self { nvml, roster, set })
    }

    /// The next XID, and the devices that it concerns.
    pub fn wait(&self, limit: Duration) -> Result<(u64, Vec<Unit<'a>>), NvmlError> {
        let wait = nvml_sym(self.nvml.lib().nvmlEventSetWait_v2.as_ref())?;
        let limit_ms = limit.as_millis().try_into().unwrap_or(u32::MAX);
        // SAFETY: zeros are a valid event, the set is live, and the call writes one event.
        let event = unsafe {
            let mut event: sys::nvmlEventData_t = std::mem::zeroed();
            nvml_try(wait(self.set.handle(), &raw mut event, limit_ms))?;
            event
        };
        // SAFETY: the handle is only compared.
        let is_source = |handle: &Handle| unsafe { handle.handle() } == event.device;
        let gpus = self.roster.gpus.iter().filter(|gpu| gpu.handle.as_ref().is_ok_and(is_source));
        let mut units: Vec<Unit> = gpus.flat_map(|gpu| gpu.units()).collect();
        let named =
            |unit: &Unit| unit.slice.is_some_and(|s| s.instance == Some(event.gpuInstanceId));
        if units.iter().any(named) {
            units.retain(named);
        }
        Ok((event.eventData, units))
    }
}
