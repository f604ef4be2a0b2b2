//! Contexts, streams and peer access for the devices of a lease.
//!
//! The driver is loaded when a [`Target`] is first used, so building needs no CUDA toolkit, and a
//! program on a machine with no GPU gets an [`Error`].
//!
//! ```no_run
//! use lessor::cuda::Target;
//!
//! # async fn job() -> Result<(), lessor::cuda::Error> {
//! let target = Target::new("gpu-07", "GPU-6f1c0d52-93ab-4e07-b1d4-52c8a7e93f10");
//! target.bind()?;
//! let stream = target.stream()?;
//! // Launch kernels on `stream` with any CUDA binding.
//! target.drained().await?;
//! # Ok(())
//! # }
//! ```

mod context;
mod error;
pub(crate) mod library;
#[cfg(feature = "server")]
pub(crate) mod memory;
mod peers;
mod target;

pub use self::error::Error;
pub use self::target::Target;
