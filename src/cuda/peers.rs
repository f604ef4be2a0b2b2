//! One device's access to another's memory.

#![allow(unsafe_code)]

use super::Error;
use super::context::Context;
use super::library::{Handle, PoolAccess};

const ERROR_PEER_ACCESS_ALREADY_ENABLED: u32 = 704;
const ERROR_NOT_SUPPORTED: u32 = 801;
const MEM_LOCATION_TYPE_DEVICE: u32 = 1;
const MEM_ACCESS_READ_WRITE: u32 = 3;
const MEMPOOL_ATTR_RELEASE_THRESHOLD: u32 = 4;

impl Context {
    pub fn can_access(&self, peer: &Self) -> Result<bool, Error> {
        let mut can = 0;
        // SAFETY: it only writes `can`.
        unsafe { self.cuda.cuDeviceCanAccessPeer(&mut can, self.device, peer.device) }?;
        Ok(can != 0)
    }

    /// Lets this device read and write `peer`'s memory.
    pub fn gain_access(&self, peer: &Self) -> Result<(), Error> {
        // SAFETY: both contexts are retained.
        match self.within(|cuda| unsafe { cuda.cuCtxEnablePeerAccess(peer.handle, 0) }) {
            Ok(()) | Err(Error::Call { code: ERROR_PEER_ACCESS_ALREADY_ENABLED, .. }) => {}
            Err(error) => return Err(error),
        }
        // Access between contexts does not cover what `cuMemAllocAsync` hands out.
        let Some(pool) = peer.default_pool()? else { return Ok(()) };
        let access = PoolAccess {
            location_type: MEM_LOCATION_TYPE_DEVICE,
            device: self.device,
            flags: MEM_ACCESS_READ_WRITE,
        };
        // SAFETY: a default pool is never destroyed, and `access` is one descriptor.
        peer.within(|cuda| unsafe { cuda.cuMemPoolSetAccess(pool, &access, 1) })
    }

    /// A pool that shrinks at every synchronisation must map its memory on each peer again.
    pub fn stop_pool_trimming(&self) -> Result<(), Error> {
        let Some(pool) = self.default_pool()? else { return Ok(()) };
        let mut bytes = u64::MAX;
        // SAFETY: a default pool is never destroyed, and this attribute is a `u64`.
        self.within(|cuda| unsafe {
            cuda.cuMemPoolSetAttribute(pool, MEMPOOL_ATTR_RELEASE_THRESHOLD, &mut bytes)
        })
    }

    /// Pools came with CUDA 11.2, and not to every device.
    fn default_pool(&self) -> Result<Option<Handle>, Error> {
        let mut pool = Handle::NULL;
        // SAFETY: it only writes `pool`.
        match unsafe { self.cuda.cuDeviceGetDefaultMemPool(&mut pool, self.device) } {
            Ok(()) => Ok(Some(pool)),
            Err(Error::MissingFunction { .. } | Error::Call { code: ERROR_NOT_SUPPORTED, .. }) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}
