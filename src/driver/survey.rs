//! What CUDA says of the devices. No context is made: one takes 500 MiB of a device.
//!
//! The calls bypass cudarc, which prefers the toolkit's `libcuda.so` stub to the driver, panics on
//! a missing symbol, and types results as an enum that a newer driver's answer need not fit.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::NonNull;

use cudarc::driver::sys::{CUdevice_attribute, CUresult};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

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
    #[error("libcuda.so.1 lacks {0}")]
    NoSymbol(String),
    #[error(
        "libcuda.so.1 and the NVIDIA kernel module are of different versions, as after an \
         upgrade; reboot, or reload the module"
    )]
    Mismatch,
    #[error("CUDA finds no GPU")]
    NoDevice,
    #[error("{call} fails with CUDA error {code}")]
    Error { call: String, code: c_int },
}

/// Calls a function of libcuda, whose signature is given by the arguments' types.
macro_rules! call {
    ($library:expr, $name:expr, $($argument:expr => $kind:ty),+) => {
        $library.symbol($name).and_then(|symbol| {
            type Function = unsafe extern "C" fn($($kind),+) -> c_int;
            // SAFETY: each use gives the signature in cuda.h, and pointers to live locals that
            // are as large as the call is told or documented to need.
            let code = unsafe { std::mem::transmute::<NonNull<c_void>, Function>(symbol)($($argument),+) };
            check($name, code)
        })
    };
}

fn check(call: &CStr, code: c_int) -> Result<(), Refusal> {
    let is = |result: CUresult| code == result as c_int;
    Err(match code {
        0 => return Ok(()),
        _ if is(CUresult::CUDA_ERROR_STUB_LIBRARY) => Refusal::Stub,
        _ if is(CUresult::CUDA_ERROR_NO_DEVICE) => Refusal::NoDevice,
        _ if is(CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH) => Refusal::Mismatch,
        _ if is(CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE) => Refusal::Mismatch,
        _ => Refusal::Error { call: call.to_string_lossy().into(), code },
    })
}

pub fn take() -> Result<Survey, Refusal> {
    let cuda = Cuda::load()?;
    call!(cuda, c"cuInit", 0 => c_uint)?;
    let (mut version, mut count) = (0, 0);
    let told = call!(cuda, c"cuDriverGetVersion", &raw mut version => *mut c_int);
    call!(cuda, c"cuDeviceGetCount", &raw mut count => *mut c_int)?;

    let mut refusal = Refusal::NoDevice;
    let identify = |ordinal| cuda.identify(ordinal).map_err(|error| refusal = error).ok();
    let listed: Vec<(c_int, Uuid)> = (0..count).filter_map(identify).collect();
    if listed.is_empty() {
        return Err(refusal);
    }
    let describe = |&(device, uuid): &(c_int, Uuid)| Surveyed {
        uuid,
        name: cuda.text(c"cuDeviceGetName", device),
        pci_bus_id: cuda.text(c"cuDeviceGetPCIBusId", device).and_then(|id| id.parse().ok()),
        memory_bytes: cuda.memory_bytes(device),
        attributes: cuda.attributes(device),
        access: listed.iter().map(|&(peer, _)| cuda.can_access(device, peer)).collect(),
    };
    let devices = listed.iter().map(describe).collect();
    Ok(Survey { version: told.ok().map(|()| version_text(version)), devices })
}

/// 12040 is 12.4.
pub fn version_text(version: c_int) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

struct Cuda(NonNull<c_void>);

impl Cuda {
    fn load() -> Result<Self, Refusal> {
        // SAFETY: the name is a C string. The library is never closed, so its symbols stay valid.
        let library = unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY) };
        NonNull::new(library).map(Self).ok_or(Refusal::NoLibrary)
    }

    fn symbol(&self, name: &CStr) -> Result<NonNull<c_void>, Refusal> {
        // SAFETY: the handle came from `dlopen`, and the name is a C string.
        let symbol = unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) };
        NonNull::new(symbol).ok_or_else(|| Refusal::NoSymbol(name.to_string_lossy().into()))
    }

    fn identify(&self, ordinal: c_int) -> Result<(c_int, Uuid), Refusal> {
        let (mut device, mut uuid) = (0, [0; 16]);
        call!(self, c"cuDeviceGet", &raw mut device => *mut c_int, ordinal => c_int)?;
        // The older call gives a MIG slice its parent's UUID.
        call!(self, c"cuDeviceGetUuid_v2", uuid.as_mut_ptr() => *mut u8, device => c_int).or_else(
            |_| call!(self, c"cuDeviceGetUuid", uuid.as_mut_ptr() => *mut u8, device => c_int),
        )?;
        Ok((device, Uuid::from_bytes(uuid)))
    }

    /// For the calls that take a buffer, its length and a device.
    fn text(&self, name: &CStr, device: c_int) -> Option<String> {
        let mut buffer = [0_u8; 256];
        let start = buffer.as_mut_ptr().cast();
        call!(self, name, start => *mut c_char, 255 => c_int, device => c_int).ok()?;
        Some(CStr::from_bytes_until_nul(&buffer).ok()?.to_string_lossy().into())
    }

    fn memory_bytes(&self, device: c_int) -> Option<u64> {
        let mut bytes = 0;
        call!(self, c"cuDeviceTotalMem_v2", &raw mut bytes => *mut usize, device => c_int).ok()?;
        u64::try_from(bytes).ok().filter(|&bytes| bytes > 0)
    }

    fn attributes(&self, device: c_int) -> BTreeMap<String, i64> {
        let read = |(id, name)| {
            let mut value = 0;
            let into = &raw mut value;
            call!(self, c"cuDeviceGetAttribute", into => *mut c_int, id => c_uint, device => c_int)
                .ok()?;
            Some((name, value.into()))
        };
        attribute_names().filter_map(read).collect()
    }

    fn can_access(&self, device: c_int, peer: c_int) -> bool {
        let mut able = 0;
        let into = &raw mut able;
        let told = call!(self, c"cuDeviceCanAccessPeer", into => *mut c_int, device => c_int, peer => c_int);
        device != peer && told.is_ok() && able != 0
    }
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
