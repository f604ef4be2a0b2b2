//! A retained primary context and its stream.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use futures_channel::oneshot;

use super::Error;
use super::library::{Handle, Library};
use super::target::Name;

const ERROR_NO_DEVICE: u32 = 100;
const FUNC_CACHE_PREFER_L1: u32 = 2;
const STREAM_NON_BLOCKING: u32 = 1;

/// Lets equal targets share one stream, and leads from CUDA's current context back to a name.
static RETAINED: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());

pub struct Context {
    pub cuda: &'static Library,
    pub name: Name,
    pub ordinal: c_int,
    pub device: c_int,
    pub handle: Handle,
    stream: Mutex<Option<Handle>>,
}

impl Context {
    pub fn retain(name: &Name) -> Result<Arc<Self>, Error> {
        let mut retained = lock(&RETAINED);
        retained.retain(|context| context.strong_count() > 0);
        if let Some(known) = retained.iter().filter_map(Weak::upgrade).find(|it| it.name == *name) {
            return Ok(known);
        }
        let cuda = Library::get()?;
        let (ordinal, device) = find(cuda, &name.uuid)?.ok_or_else(|| Error::NotHere {
            machine: name.machine.clone(),
            uuid: name.uuid.clone(),
        })?;
        let mut handle = Handle::NULL;
        // SAFETY: the driver checks the device.
        unsafe { cuda.cuDevicePrimaryCtxRetain(&mut handle, device) }?;
        let stream = Mutex::default();
        let context = Arc::new(Self { cuda, name: name.clone(), ordinal, device, handle, stream });
        retained.push(Arc::downgrade(&context));
        Ok(context)
    }

    pub fn current() -> Result<Option<Arc<Self>>, Error> {
        let retained: Vec<_> = lock(&RETAINED).iter().filter_map(Weak::upgrade).collect();
        let Some(any) = retained.first() else { return Ok(None) };
        let mut current = Handle::NULL;
        // SAFETY: it only writes `current`.
        unsafe { any.cuda.cuCtxGetCurrent(&mut current) }?;
        Ok(retained.into_iter().find(|context| context.handle == current))
    }

    pub fn bind(&self) -> Result<(), Error> {
        // SAFETY: the context is retained.
        unsafe {
            self.cuda.cuCtxSetCurrent(self.handle)?;
            self.cuda.cuCtxSetCacheConfig(FUNC_CACHE_PREFER_L1)
        }
    }

    /// Runs `work` with this context current, then puts back the one that was.
    pub fn within<T>(&self, work: impl FnOnce(&Library) -> Result<T, Error>) -> Result<T, Error> {
        // SAFETY: the context is retained.
        unsafe { self.cuda.cuCtxPushCurrent_v2(self.handle) }?;
        let result = work(self.cuda);
        let mut popped = Handle::NULL;
        // SAFETY: it pops what was pushed above.
        let restored = unsafe { self.cuda.cuCtxPopCurrent_v2(&mut popped) };
        result.and_then(|value| restored.map(|()| value))
    }

    pub fn stream(&self) -> Result<Handle, Error> {
        let mut slot = lock(&self.stream);
        if let Some(stream) = *slot {
            return Ok(stream);
        }
        let mut stream = Handle::NULL;
        // SAFETY: it only writes `stream`.
        self.within(|cuda| unsafe { cuda.cuStreamCreate(&mut stream, STREAM_NON_BLOCKING) })?;
        Ok(*slot.insert(stream))
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        let stream = self.stream()?;
        // SAFETY: the stream lives as long as `self`.
        self.within(|cuda| unsafe { cuda.cuStreamSynchronize(stream) })
    }

    /// Receives the stream's status once the work that is on it now has ended.
    pub fn mark(&self) -> Result<oneshot::Receiver<u32>, Error> {
        unsafe extern "C" fn reached(_: Handle, status: u32, sender: *mut c_void) {
            // SAFETY: this is the box made below, and the driver calls back exactly once.
            let sender = unsafe { Box::<oneshot::Sender<u32>>::from_raw(sender.cast()) };
            _ = sender.send(status);
        }

        let stream = self.stream()?;
        let (sender, receiver) = oneshot::channel::<u32>();
        self.within(|cuda| {
            // A failed call leaks the box: it may be reporting an earlier launch, and still call back.
            let sender = Box::into_raw(Box::new(sender));
            // `cuLaunchHostFunc` is newer, but never calls back after a device error.
            // SAFETY: the stream lives as long as `self`, and `reached` makes no CUDA call.
            unsafe { cuda.cuStreamAddCallback(stream, reached, sender.cast(), 0) }
        })?;
        Ok(receiver)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: both were acquired once, and nothing of ours uses them after this.
        unsafe {
            if let Some(stream) = *lock(&self.stream) {
                _ = self.within(|cuda| cuda.cuStreamDestroy_v2(stream));
            }
            _ = self.cuda.cuDevicePrimaryCtxRelease_v2(self.device);
        }
    }
}

/// The ordinal and handle of the visible device that has this UUID.
fn find(cuda: &Library, uuid: &str) -> Result<Option<(c_int, c_int)>, Error> {
    let wanted = uuid.split_once('-').and_then(|(_, digits)| uuid::Uuid::try_parse(digits).ok());
    let (mut count, mut device, mut found) = (0, 0, [0; 16]);
    // SAFETY: these calls write through their references and nowhere else.
    unsafe {
        match cuda.cuInit(0) {
            Err(Error::Call { code: ERROR_NO_DEVICE, .. }) => return Ok(None),
            other => other?,
        }
        cuda.cuDeviceGetCount(&mut count)?;
        for ordinal in 0..count {
            // Only the second version tells a MIG slice from its GPU.
            let named = cuda.cuDeviceGet(&mut device, ordinal).and_then(|()| {
                (cuda.cuDeviceGetUuid_v2(&mut found, device))
                    .or_else(|_| cuda.cuDeviceGetUuid(&mut found, device))
            });
            match named {
                Ok(()) if wanted == Some(uuid::Uuid::from_bytes(found)) => {
                    return Ok(Some((ordinal, device)));
                }
                // One broken card must not hide the others.
                Ok(()) | Err(Error::Call { .. }) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(None)
}

/// No panic can leave what these locks guard half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
