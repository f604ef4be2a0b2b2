//! One GPU or MIG slice.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub index: u32,
    /// With its `GPU-` or `MIG-` prefix.
    pub uuid: String,
    pub name: Option<String>,
    pub pci_bus_id: Option<PciBusId>,
    pub compute_capability: Option<ComputeCapability>,
    pub multiprocessors: Option<u32>,
    pub clock_mhz: Option<u32>,
    /// What CUDA can use, which is less than the card has.
    pub memory_mib: Option<u64>,
    pub may_time_out: bool,
    pub numa_node: Option<u32>,
    /// In the kernel's list form, such as `0-15,32-47`.
    pub cpus: Option<String>,
    pub mig: Option<MigSlice>,
    /// The PCIe generation that both card and slot support.
    pub pcie_generation: Option<u32>,
    /// NVLinks that reach the CPU, as on POWER9 and Grace.
    pub host_nvlinks: u32,
    /// As the driver answers them, under CUDA's names in lower case and without the prefix.
    pub attributes: BTreeMap<String, i64>,
}

impl Device {
    /// With an index, it stands for the UUID of a GPU that was lost before it could tell its own.
    pub const UNIDENTIFIED: &str = "GPU-unidentified-";

    pub fn is_identified(&self) -> bool {
        !self.uuid.starts_with(Self::UNIDENTIFIED)
    }

    /// Its own UUID, or for a MIG slice that of the GPU that it is cut from.
    pub fn card_uuid(&self) -> &str {
        self.mig.as_ref().and_then(|slice| slice.parent_uuid.as_deref()).unwrap_or(&self.uuid)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MigSlice {
    /// Such as `1g.10gb`.
    pub profile: String,
    pub parent_uuid: Option<String>,
}

/// Ordered as numbers, so that 12.0 is above 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ComputeCapability {
    pub major: u32,
    pub minor: u32,
}

impl FromStr for ComputeCapability {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (major, minor) = text.trim().split_once('.').unwrap_or((text.trim(), "0"));
        match (major.parse(), minor.parse()) {
            (Ok(major @ ..100), Ok(minor @ ..10)) => Ok(Self { major, minor }),
            _ => Err(format!("{text:?} is not a compute capability such as \"8.6\"")),
        }
    }
}

impl fmt::Display for ComputeCapability {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// Parsed, because NVML writes the domain with eight digits and sysfs with four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PciBusId {
    pub domain: u32,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

impl FromStr for PciBusId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let byte = |digits| u8::from_str_radix(digits, 16).ok();
        let parse = || {
            let (rest, function) = text.trim().split_once('.')?;
            let (rest, device) = rest.rsplit_once(':')?;
            let (domain, bus) = rest.split_once(':').unwrap_or(("0", rest));
            Some(Self {
                domain: u32::from_str_radix(domain, 16).ok()?,
                bus: byte(bus)?,
                device: byte(device)?,
                function: byte(function)?,
            })
        };
        parse().ok_or_else(|| format!("{text:?} is not a PCI bus id such as \"0000:3b:00.0\""))
    }
}

/// As sysfs spells it.
impl fmt::Display for PciBusId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { domain, bus, device, function } = self;
        write!(formatter, "{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
    }
}

/// Lets serde use a type's `FromStr` and `Display`.
macro_rules! travels_as_text {
    ($($name:ty),+) => {$(
        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    )+};
}

travels_as_text!(ComputeCapability, PciBusId, super::Link);
