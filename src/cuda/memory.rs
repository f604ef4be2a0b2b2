//! Buffers and copies for the link check.
//!
//! A copy has ended when its function returns, so the borrows cover all that the device touches.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::{ptr, slice};

use super::context::Context;
use super::library::{Handle, Library};
use super::{Error, Target};

const MEMHOSTALLOC_PORTABLE: u32 = 1;

pub struct DeviceBuffer {
    context: Arc<Context>,
    address: u64,
    bytes: usize,
}

impl DeviceBuffer {
    pub fn new(target: &Target, bytes: usize) -> Result<Self, Error> {
        let context = Arc::clone(target.context()?);
        let mut address = 0;
        // SAFETY: it only writes `address`.
        context.within(|cuda| unsafe { cuda.cuMemAlloc_v2(&mut address, bytes) })?;
        Ok(Self { context, address, bytes })
    }

    pub fn upload(&mut self, from: &[u8], times: u32) -> Result<(), Error> {
        assert_eq!(from.len(), self.bytes);
        // SAFETY: both sides have this many bytes.
        self.repeat(times, |cuda, stream| unsafe {
            cuda.cuMemcpyHtoDAsync_v2(self.address, from.as_ptr(), self.bytes, stream)
        })
    }

    pub fn download(&self, to: &mut [u8], times: u32) -> Result<(), Error> {
        assert_eq!(to.len(), self.bytes);
        let to = to.as_mut_ptr();
        // SAFETY: both sides have this many bytes.
        self.repeat(times, |cuda, stream| unsafe {
            cuda.cuMemcpyDtoHAsync_v2(to, self.address, self.bytes, stream)
        })
    }

    pub fn send(&self, to: &mut Self, times: u32) -> Result<(), Error> {
        assert_eq!(to.bytes, self.bytes);
        let (there, here) = (to.context.handle, self.context.handle);
        // SAFETY: both sides have this many bytes, and keep their contexts retained.
        self.repeat(times, |cuda, stream| unsafe {
            cuda.cuMemcpyPeerAsync(to.address, there, self.address, here, self.bytes, stream)
        })
    }

    fn repeat(
        &self,
        times: u32,
        copy: impl Fn(&Library, Handle) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let stream = self.context.stream()?;
        let queued = self.context.within(|cuda| (0..times).try_for_each(|_| copy(cuda, stream)));
        // Even when one copy was refused, those before it are under way.
        queued.and(self.context.synchronize())
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        // SAFETY: it was allocated once, and no copy is under way.
        _ = self.context.within(|cuda| unsafe { cuda.cuMemFree_v2(self.address) });
    }
}

/// Page-locked host memory, which every device can copy at the full speed of its link.
pub struct HostBuffer {
    context: Arc<Context>,
    start: *mut u8,
    bytes: usize,
}

impl HostBuffer {
    pub fn zeroed(target: &Target, bytes: usize) -> Result<Self, Error> {
        assert_ne!(bytes, 0, "the driver answers that with a null pointer");
        let context = Arc::clone(target.context()?);
        let mut start = ptr::null_mut();
        // SAFETY: after a success, `start` points at this many bytes.
        unsafe {
            context.within(|cuda| cuda.cuMemHostAlloc(&mut start, bytes, MEMHOSTALLOC_PORTABLE))?;
            start.write_bytes(0, bytes);
        }
        Ok(Self { context, start, bytes })
    }
}

impl Deref for HostBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, and ours while the context is retained.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }
}

impl DerefMut for HostBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        // SAFETY: it was allocated once, and nothing borrows it.
        _ = self.context.within(|cuda| unsafe { cuda.cuMemFreeHost(self.start) });
    }
}
