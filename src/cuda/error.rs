//! Why a device could not be used.

/// Why a [`Target`](super::Target) could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver's library could not be loaded.
    #[error(
        "cannot load libcuda.so.1 ({reason}); install the NVIDIA driver, or start the container \
         with `--gpus`"
    )]
    #[non_exhaustive]
    NoDriver {
        /// In the dynamic loader's words.
        reason: String,
    },
    /// The driver is too old.
    #[error("the NVIDIA driver lacks {function}; upgrade it to release 450 or later")]
    #[non_exhaustive]
    MissingFunction {
        /// Its name in the library.
        function: &'static str,
    },
    /// This process sees no device with the target's UUID.
    #[error(
        "this process sees no device {uuid}; run it on {machine}, with the lease's \
         CUDA_VISIBLE_DEVICES"
    )]
    #[non_exhaustive]
    NotHere {
        /// The machine that has the device.
        machine: String,
        /// The device.
        uuid: String,
    },
    /// The driver answered a call with an error.
    #[error("{function} failed with CUDA error {code}: {}", remedy(*code).unwrap_or(description))]
    #[non_exhaustive]
    Call {
        /// The function that was called.
        function: &'static str,
        /// The `CUresult`.
        code: u32,
        /// In the driver's words.
        description: String,
    },
}

/// For the errors that come from how a machine is set up, where the driver's words give no remedy.
fn remedy(code: u32) -> Option<&'static str> {
    Some(match code {
        34 => "libcuda.so.1 is the toolkit's stub; take its `stubs` folder off LD_LIBRARY_PATH",
        46 => "the device's compute mode admits no further process; see `nvidia-smi -q -d COMPUTE`",
        802 => "the system is not ready; on an NVSwitch machine, start nvidia-fabricmanager",
        803 => "libcuda.so.1 and the kernel module differ in version; reload the module or reboot",
        _ => return None,
    })
}
