//! What CUDA says of the devices. No context is made: one takes 500 MiB of a device.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_uint};

use cudarc::driver::sys::{CUdevice_attribute, CUresult};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::cuda::Error;
use crate::cuda::library::Library;
use crate::machine::PciBusId;

#[derive(Debug, Serialize, Deserialize)]
pub struct Survey {
    pub version: Option<String>,
    /// In CUDA's order.
    pub devices: Vec<Surveyed>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Surveyed {
    pub uuid: Uuid,
    pub name: Option<String>,
    pub pci_bus_id: Option<PciBusId>,
    pub memory_bytes: Option<u64>,
    pub attributes: BTreeMap<String, i64>,
    /// To each device of the survey.
    pub access: Vec<bool>,
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("libcuda.so.1 cannot be loaded")]
    NoLibrary,
    #[error("libcuda.so.1 is the CUDA toolkit's stub (take its folder out of LD_LIBRARY_PATH)")]
    Stub,
    #[error(
        "libcuda.so.1 and the NVIDIA kernel module are of different versions, as after an \
         upgrade; reboot, or reload the module"
    )]
    Mismatch,
    #[error("CUDA finds no GPU")]
    NoDevice,
    #[error("{0}")]
    Other(String),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let is = |result| matches!(error, Error::Call { code, .. } if code == result as u32);
        match error {
            Error::NoDriver { .. } => Self::NoLibrary,
            _ if is(CUresult::CUDA_ERROR_STUB_LIBRARY) => Self::Stub,
            _ if is(CUresult::CUDA_ERROR_NO_DEVICE) => Self::NoDevice,
            _ if is(CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH) => Self::Mismatch,
            _ => Self::Other(error.to_string()),
        }
    }
}

pub fn take() -> Result<Survey, Refusal> {
    let cuda = Library::get()?;
    let (mut version, mut count) = (0, 0);
    // SAFETY: these only write the numbers that they are given.
    let version = unsafe {
        cuda.cuInit(0)?;
        cuda.cuDeviceGetCount(&mut count)?;
        cuda.cuDriverGetVersion(&mut version).ok().map(|()| version_text(version))
    };

    let mut refusal = Refusal::NoDevice;
    let find = |ordinal| identify(cuda, ordinal).map_err(|error| refusal = error.into()).ok();
    let listed: Vec<(c_int, Uuid)> = (0..count).filter_map(find).collect();
    if listed.is_empty() {
        return Err(refusal);
    }
    let devices = listed.iter().map(|&(device, uuid)| Surveyed {
        uuid,
        // SAFETY: the length is within the buffer.
        name: text(|buffer| unsafe { cuda.cuDeviceGetName(buffer, 255, device) }),
        // SAFETY: as above.
        pci_bus_id: text(|buffer| unsafe { cuda.cuDeviceGetPCIBusId(buffer, 255, device) })
            .and_then(|id| id.parse().ok()),
        // SAFETY: it only writes `bytes`.
        memory_bytes: number(|bytes| unsafe { cuda.cuDeviceTotalMem_v2(bytes, device) })
            .and_then(|bytes| bytes.try_into().ok()),
        attributes: attributes(cuda, device),
        access: listed.iter().map(|&(peer, _)| can_access(cuda, device, peer)).collect(),
    });
    Ok(Survey { version, devices: devices.collect() })
}

/// 12040 is 12.4.
pub fn version_text(version: c_int) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

fn identify(cuda: &Library, ordinal: c_int) -> Result<(c_int, Uuid), Error> {
    let (mut device, mut uuid) = (0, [0; 16]);
    // SAFETY: these only write `device` and `uuid`.
    unsafe {
        cuda.cuDeviceGet(&mut device, ordinal)?;
        // The older call gives a MIG slice its parent's UUID.
        cuda.cuDeviceGetUuid_v2(&mut uuid, device)
            .or_else(|_| cuda.cuDeviceGetUuid(&mut uuid, device))?;
    }
    Ok((device, Uuid::from_bytes(uuid)))
}

fn number<T: Default>(call: impl FnOnce(&mut T) -> Result<(), Error>) -> Option<T> {
    let mut answer = T::default();
    call(&mut answer).ok().map(|()| answer)
}

fn text(call: impl FnOnce(&mut [u8; 256]) -> Result<(), Error>) -> Option<String> {
    let mut buffer = [0; 256];
    call(&mut buffer).ok()?;
    Some(CStr::from_bytes_until_nul(&buffer).ok()?.to_string_lossy().into())
}

fn attributes(cuda: &Library, device: c_int) -> BTreeMap<String, i64> {
    // SAFETY: it only writes `value`, and refuses an attribute that it does not know.
    let read = |id| number(|value| unsafe { cuda.cuDeviceGetAttribute(value, id, device) });
    attribute_names().filter_map(|(id, name)| Some((name, read(id)?.into()))).collect()
}

fn can_access(cuda: &Library, device: c_int, peer: c_int) -> bool {
    // SAFETY: it only writes `can`.
    let can = number(|can| unsafe { cuda.cuDeviceCanAccessPeer(can, device, peer) });
    device != peer && can.is_some_and(|can| can != 0)
}

/// Every attribute in cuda.h, by number.
fn attribute_names() -> impl Iterator<Item = (c_uint, String)> {
    // The numbers below are those of this one version of the header.
    const _: () = assert!(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX as c_uint == 162);
    (1..=158).chain([161]).map(|id| {
        // SAFETY: the enum is `repr(u32)`, and has a variant for each of these numbers.
        let attribute = unsafe { std::mem::transmute::<c_uint, CUdevice_attribute>(id) };
        (id, format!("{attribute:?}").trim_start_matches("CU_DEVICE_ATTRIBUTE_").to_lowercase())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn attributes_are_named_as_a_real_driver_numbers_them() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/hardware/h200-attributes.json");
        let Ok(text) = std::fs::read_to_string(path) else {
            return eprintln!("skipped: {path} is absent");
        };
        let real: serde_json::Map<_, _> = serde_json::from_str(&text).unwrap();
        let ours: Vec<_> = super::attribute_names().collect();
        for (name, attribute) in real {
            let id = u32::try_from(attribute["id"].as_u64().unwrap()).unwrap();
            assert!(ours.contains(&(id, name.clone())), "{name} is not number {id}");
        }
    }
}
