//! The few functions of `libcuda.so.1` that are called here.
//!
//! Results stay integers, since a newer driver may answer with a code that no enum of ours has.

#![allow(unsafe_code)]

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use super::Error;

/// A context, stream or memory pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub *mut c_void);

// SAFETY: only the driver looks behind a handle, and it takes them from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Self = Self(ptr::null_mut());
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct PoolAccess {
    pub location_type: c_uint,
    pub device: c_int,
    pub flags: c_uint,
}

type Callback = unsafe extern "C" fn(stream: Handle, status: u32, data: *mut c_void);

/// Gives [`Library`] a method for each function. A missing one is an error only when it is called.
macro_rules! functions {
    ($($(#[$gate:meta])? fn $name:ident($($argument:ident: $type:ty),*);)+) => {
        #[allow(non_snake_case)]
        pub struct Library {
            error_string: Option<unsafe extern "C" fn(u32, &mut *const c_char) -> u32>,
            $($(#[$gate])? $name: Option<unsafe extern "C" fn($($type),*) -> u32>,)+
        }

        #[allow(non_snake_case)]
        impl Library {
            fn bind(file: &'static libloading::Library) -> Self {
                // SAFETY: the signatures are those of cuda.h, and the file stays loaded.
                unsafe {
                    Self {
                        error_string: file.get("cuGetErrorString").ok().map(|symbol| *symbol),
                        $($(#[$gate])? $name: file.get(stringify!($name)).ok().map(|it| *it),)+
                    }
                }
            }

            $(
                $(#[$gate])?
                pub unsafe fn $name(&self, $($argument: $type),*) -> Result<(), Error> {
                    let function = stringify!($name);
                    let call = self.$name.ok_or(Error::MissingFunction { function })?;
                    // SAFETY: the caller keeps to the function's contract.
                    self.result(function, unsafe { call($($argument),*) })
                }
            )+
        }
    };
}

functions! {
    fn cuInit(flags: c_uint);
    fn cuDeviceGetCount(count: &mut c_int);
    fn cuDeviceGet(device: &mut c_int, ordinal: c_int);
    fn cuDeviceGetUuid(uuid: &mut [u8; 16], device: c_int);
    fn cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: c_int);
    fn cuDeviceCanAccessPeer(can: &mut c_int, device: c_int, peer: c_int);
    fn cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int);
    fn cuDevicePrimaryCtxRelease_v2(device: c_int);
    fn cuCtxGetCurrent(context: &mut Handle);
    fn cuCtxSetCurrent(context: Handle);
    fn cuCtxPushCurrent_v2(context: Handle);
    fn cuCtxPopCurrent_v2(context: &mut Handle);
    fn cuCtxSetCacheConfig(preference: c_uint);
    fn cuCtxEnablePeerAccess(peer: Handle, flags: c_uint);
    fn cuDeviceGetDefaultMemPool(pool: &mut Handle, device: c_int);
    fn cuMemPoolSetAccess(pool: Handle, access: &PoolAccess, count: usize);
    fn cuMemPoolSetAttribute(pool: Handle, attribute: c_uint, value: &mut u64);
    fn cuStreamCreate(stream: &mut Handle, flags: c_uint);
    fn cuStreamDestroy_v2(stream: Handle);
    fn cuStreamSynchronize(stream: Handle);
    fn cuStreamAddCallback(stream: Handle, callback: Callback, data: *mut c_void, flags: c_uint);
    #[cfg(feature = "server")]
    fn cuDriverGetVersion(version: &mut c_int);
    #[cfg(feature = "server")]
    fn cuDeviceGetName(name: &mut [u8; 256], length: c_int, device: c_int);
    #[cfg(feature = "server")]
    fn cuDeviceGetPCIBusId(id: &mut [u8; 256], length: c_int, device: c_int);
    #[cfg(feature = "server")]
    fn cuDeviceTotalMem_v2(bytes: &mut usize, device: c_int);
    #[cfg(feature = "server")]
    fn cuDeviceGetAttribute(value: &mut c_int, attribute: c_uint, device: c_int);
    #[cfg(feature = "server")]
    fn cuMemAlloc_v2(address: &mut u64, bytes: usize);
    #[cfg(feature = "server")]
    fn cuMemFree_v2(address: u64);
    #[cfg(feature = "server")]
    fn cuMemHostAlloc(start: &mut *mut u8, bytes: usize, flags: c_uint);
    #[cfg(feature = "server")]
    fn cuMemFreeHost(start: *mut u8);
    #[cfg(feature = "server")]
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize, stream: Handle);
    #[cfg(feature = "server")]
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: Handle);
    #[cfg(feature = "server")]
    fn cuMemcpyPeerAsync(
        to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize, stream: Handle
    );
}

impl Library {
    pub fn get() -> Result<&'static Self, Error> {
        static LIBRARY: LazyLock<Result<Library, Error>> = LazyLock::new(|| {
            // The name without a version belongs to the toolkit, and is often its stub.
            // SAFETY: the driver's initialisers ask nothing of the program.
            match unsafe { libloading::Library::new("libcuda.so.1") } {
                // The driver starts threads, so it can never be unloaded.
                Ok(file) => Ok(Library::bind(Box::leak(Box::new(file)))),
                Err(error) => {
                    Err(Error::NoDriver { reason: error.source().unwrap_or(&error).to_string() })
                }
            }
        });
        LIBRARY.as_ref().map_err(Error::clone)
    }

    pub fn result(&self, function: &'static str, code: u32) -> Result<(), Error> {
        if code == 0 {
            return Ok(());
        }
        let description = self.describe(code).unwrap_or("the driver does not describe it").into();
        Err(Error::Call { function, code, description })
    }

    fn describe(&self, code: u32) -> Option<&'static str> {
        let mut text = ptr::null();
        // SAFETY: the driver leaves `text` null or points it at a C string that it never frees.
        unsafe {
            self.error_string?(code, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text))?.to_str().ok()
        }
    }
}
