//! CUDA and NVML, kept at arm's length.
//!
//! A driver call can hang for good, crash, or keep a device open, so the server never makes one.
//! It runs its own binary as children: a long-lived helper that watches the devices through NVML,
//! and short-lived ones for CUDA, which can never be unloaded.

mod canary;
mod check;
mod child;
mod discovery;
mod helper;
mod join;
mod nvml;
mod protocol;
mod supervisor;
mod survey;
mod sysfs;

use std::process::ExitCode;

pub use self::check::{CheckedLink, check_links, check_time_limit};
pub use self::discovery::discover;
pub use self::nvml::visible_uuids;
pub use self::supervisor::Supervisor;
use crate::health::Sample;
use crate::machine::Machine;

/// What the [`Supervisor`] tells the server.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// The driver answers, for the first time or again.
    Discovered {
        machine: Machine,
        /// A full sample of each device. Empty without NVML, and then none will follow.
        samples: Vec<Sample>,
    },
    Samples(Vec<Sample>),
    Xid {
        uuid: String,
        code: u64,
    },
    /// Nothing is known of the devices until the next `Discovered`.
    Failed {
        /// With its remedy.
        cause: String,
    },
    /// After [`Supervisor::suspend`]: no process of ours has `/dev/nvidia*` open.
    Closed,
}

/// The processes that the server runs as `lessor driver <child>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::Subcommand)]
pub enum Child {
    /// Lists and watches the devices through NVML.
    Helper,
    /// Reads attributes and peer access through CUDA.
    Survey,
    /// Sees whether a new process can still use the driver.
    Canary,
    /// Copies real data over links through CUDA.
    Check,
}

impl Child {
    const fn name(self) -> &'static str {
        match self {
            Self::Helper => "helper",
            Self::Survey => "survey",
            Self::Canary => "canary",
            Self::Check => "check",
        }
    }

    pub fn run(self) -> ExitCode {
        let Ok(server) = child::Line::to_server() else {
            eprintln!("lessor: only the server runs `lessor driver`; try `lessor serve`");
            return ExitCode::FAILURE;
        };
        let outcome = match self {
            Self::Helper => helper::run(server),
            Self::Survey => server.send(&survey::take()),
            Self::Canary => server.send(&canary::run()),
            Self::Check => check::run(server),
        };
        if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
