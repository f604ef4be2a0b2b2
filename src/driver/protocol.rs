//! What the server and its helper say to each other.

use serde::{Deserialize, Serialize};

use crate::health::Sample;
use crate::machine::{Device, Machine};

/// The server's first words.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Greeting {
    /// The devices last discovered: a GPU that has been lost since cannot say who it is.
    pub known: Vec<Device>,
}

/// The helper's first words.
#[derive(Debug, Serialize, Deserialize)]
pub enum Opening {
    /// The machine as far as NVML knows it, and a full sample of each device.
    Found {
        machine: Machine,
        samples: Vec<Sample>,
    },
    /// There is no NVML to use, which CUDA may make up for.
    Absent {
        cause: String,
    },
    Broken {
        cause: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Probe(Vec<String>),
    Settled(String),
    Examine(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// The samples of every device, which also show that the helper is not stuck.
    Tick(Vec<Sample>),
    Samples(Vec<Sample>),
    Xid {
        uuid: String,
        code: u64,
    },
    /// The devices are no longer those that were discovered.
    Changed,
    Broken {
        cause: String,
    },
}
