//! A device on a named machine.

use std::cmp::Ordering;
use std::ffi::c_void;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Error;
use super::context::Context;

/// A device on a named machine.
///
/// Making, comparing and serializing a target touch no driver, so it can be sent to whichever
/// process will do the work. The first method that needs the device finds it by its UUID and
/// retains its primary context; on any other machine that is [`Error::NotHere`].
///
/// Equal targets in a process share the context and one stream. Both are released when the last
/// target that used them is dropped.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Name", into = "Name")]
pub struct Target {
    name: Name,
    context: OnceLock<Arc<Context>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Name {
    pub machine: String,
    pub uuid: String,
}

impl Target {
    /// Names a device by its whole UUID, which starts with `GPU-` or `MIG-`, in any letter case.
    pub fn new(machine: impl Into<String>, uuid: impl Into<String>) -> Self {
        let mut uuid = uuid.into().to_ascii_lowercase();
        if let Some(prefix) = uuid.get_mut(..3) {
            prefix.make_ascii_uppercase();
        }
        Self { name: Name { machine: machine.into(), uuid }, context: OnceLock::new() }
    }

    /// The target in use whose context is current on this thread, if there is one.
    pub fn current() -> Result<Option<Self>, Error> {
        Ok(Context::current()?.map(|it| Self { name: it.name.clone(), context: it.into() }))
    }

    /// The name of the machine that has the device.
    pub fn machine(&self) -> &str {
        &self.name.machine
    }

    /// The device's UUID, as `nvidia-smi -L` writes it.
    pub fn uuid(&self) -> &str {
        &self.name.uuid
    }

    /// The number by which CUDA libraries in this process know the device.
    pub fn ordinal(&self) -> Result<usize, Error> {
        Ok(self.context()?.ordinal.unsigned_abs() as usize)
    }

    /// Makes the device current on this thread, and has its kernels prefer L1 cache to shared memory.
    pub fn bind(&self) -> Result<(), Error> {
        self.context()?.bind()
    }

    /// The target's `CUstream`, made on first use. It does not wait for the default stream.
    ///
    /// It is valid until the target is dropped. Do not destroy it.
    pub fn stream(&self) -> Result<*mut c_void, Error> {
        Ok(self.context()?.stream()?.0)
    }

    /// Blocks until the work on the stream has ended.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.context()?.synchronize()
    }

    /// Completes when the work that is on the stream at this call has ended, or has failed.
    ///
    /// The driver wakes the future, so it runs on any executor and occupies no thread.
    pub fn drained(&self) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let marked = self.context().and_then(|context| Ok((context.mark()?, Arc::clone(context))));
        async move {
            let (status, context) = marked?;
            let status = status.await.expect("the callback sends before it drops the sender");
            context.cuda.result("work on the stream", status)
        }
    }

    /// Whether the driver promises this device direct access to the memory of `peer`.
    pub fn can_access(&self, peer: &Self) -> Result<bool, Error> {
        self.context()?.can_access(peer.context()?)
    }

    /// Gives each target access to the memory of every other that it [can access](Self::can_access).
    ///
    /// That includes their default memory pools, which also stop giving memory back to the driver.
    /// Access that is already enabled is no error, and the thread's current context stays as it was.
    pub fn enable_peer_access(targets: &[Self]) -> Result<(), Error> {
        for target in targets {
            for peer in targets {
                if target.can_access(peer)? {
                    target.gain_access(peer)?;
                }
            }
        }
        Ok(())
    }

    /// One direction of [`Self::enable_peer_access`].
    pub(crate) fn gain_access(&self, peer: &Self) -> Result<(), Error> {
        self.context()?.gain_access(peer.context()?)?;
        peer.context()?.stop_pool_trimming()
    }

    pub(super) fn context(&self) -> Result<&Arc<Context>, Error> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let context = Context::retain(&self.name)?;
        Ok(self.context.get_or_init(|| context))
    }
}

impl From<Name> for Target {
    fn from(name: Name) -> Self {
        Self::new(name.machine, name.uuid)
    }
}

impl From<Target> for Name {
    fn from(target: Target) -> Self {
        target.name
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Target {}

impl PartialOrd for Target {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Target {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(&other.name)
    }
}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Target").field(&self.machine()).field(&self.uuid()).finish()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} on {}", self.uuid(), self.machine())
    }
}
