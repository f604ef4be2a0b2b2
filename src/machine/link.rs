//! How two devices are joined, in nvidia-smi's words.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Ordered from far to near.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Link {
    /// Across NUMA nodes.
    Sys,
    /// Across host bridges within a NUMA node.
    Node,
    /// Through a host bridge.
    Phb,
    /// Through several PCIe bridges.
    Pxb,
    /// Through at most one PCIe bridge.
    Pix,
    /// This many bonded NVLinks.
    Nv(u8),
    /// A device and itself.
    Same,
}

impl FromStr for Link {
    type Err = String;

    fn from_str(label: &str) -> Result<Self, String> {
        Ok(match label.trim().to_ascii_uppercase().as_str() {
            "X" => Self::Same,
            "PIX" => Self::Pix,
            "PXB" => Self::Pxb,
            "PHB" => Self::Phb,
            "NODE" => Self::Node,
            // Older drivers say SOC.
            "SYS" | "SOC" => Self::Sys,
            other => match other.strip_prefix("NV").map(str::parse) {
                Some(Ok(count @ 1..)) => Self::Nv(count),
                _ => {
                    return Err(format!("{label:?} is none of X, NV<n>, PIX, PXB, PHB, NODE, SYS"));
                }
            },
        })
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Sys => "SYS",
            Self::Node => "NODE",
            Self::Phb => "PHB",
            Self::Pxb => "PXB",
            Self::Pix => "PIX",
            Self::Nv(count) => return write!(formatter, "NV{count}"),
            Self::Same => "X",
        })
    }
}
