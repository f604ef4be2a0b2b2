//! The bodies of the HTTP API, shared by server and client.
//!
//! Later releases add fields and values, so every type here is `#[non_exhaustive]`: start a request
//! from its `Default` and set what you need.

mod caller;
mod cluster;
mod device;
mod lease;
mod machine;
mod peers;
mod problem;
mod request;
#[cfg(feature = "cuda")]
mod targets;
mod usage;

pub use self::caller::*;
pub use self::cluster::*;
pub use self::device::*;
pub use self::lease::*;
pub use self::machine::*;
pub use self::peers::*;
pub use self::problem::*;
pub use self::request::*;
pub use self::usage::*;
pub use crate::vocabulary::{
    CheckStatus, Connectivity, DeviceState, Event, EventKind, HealthStatus, IdForm, LeaseState,
    LinkCheck, Mode, Placement, Reading, Rejection, RejectionCode, WaitCode, Warning, WarningCode,
};
