//! One GPU. Numbers that stand for a state are NVML's.

use std::collections::BTreeMap;

use super::Rule;

#[derive(Clone, Debug, Default)]
pub struct Gpu {
    pub uuid: String,
    pub name: &'static str,
    /// As sysfs spells it.
    pub bus_id: String,
    pub compute_capability: &'static str,
    /// With the clock, this decides CUDA's order.
    pub multiprocessors: u32,
    pub clock_mhz: u32,
    /// What CUDA can use. NVML adds a reserve of 615 MiB.
    pub memory_mib: u64,
    pub watchdog: bool,
    pub display_active: bool,
    /// 0 is the default, 2 prohibited and 3 exclusive to one process.
    pub compute_mode: u32,
    /// Values by `CUdevice_attribute`, over those of an H200.
    pub attributes: BTreeMap<u32, i32>,
    /// Present in MIG mode.
    pub mig: Option<Vec<Slice>>,

    pub seat: Seat,
    pub cpus: String,
    pub nvlinks: Vec<FarEnd>,
    /// By the peer's UUID. Any other has access unless it is across NUMA nodes with no NVLink.
    pub access: BTreeMap<String, bool>,
    /// By the UUID of the destination.
    pub peer_faults: BTreeMap<String, CopyFault>,
    pub to_host_fault: Option<CopyFault>,
    /// Work on its streams does not end while this is set.
    pub busy: bool,
    /// Work on its streams ends in an error.
    pub kernel_fault: bool,

    /// Real contexts that processes make through the stand-in are listed as well.
    pub compute: Vec<Process>,
    pub graphics: Vec<Process>,
    /// In use beyond what the listed processes hold.
    pub unlisted_mib: u64,
    pub utilization_percent: u32,

    /// It has fallen off the bus.
    pub lost: bool,
    /// Since the driver loaded.
    pub ecc_uncorrected: u32,
    pub ecc_uncorrected_lifetime: u32,
    pub remapped_correctable: u32,
    pub remapped_uncorrectable: u32,
    pub remap_pending: bool,
    pub remap_failed: bool,
    /// 0 is no fabric, 1 not started, 2 in progress and 3 completed.
    pub fabric_state: u32,
    /// How a completed set-up went, as an `nvmlReturn_t`.
    pub fabric_status: u32,
    /// 0 is none, 1 reset, 2 reboot, 3 drain peers, 4 drain and reset. `None` is an older driver.
    pub recovery_action: Option<u32>,
    /// For calls about this GPU alone.
    pub rules: Vec<Rule>,
}

impl Gpu {
    pub fn h200(index: usize) -> Self {
        Self {
            uuid: uuid("GPU", index),
            name: "NVIDIA H200",
            bus_id: format!("0000:{:02x}:00.0", 0x10 + index),
            compute_capability: "9.0",
            multiprocessors: 132,
            clock_mhz: 1980,
            memory_mib: 143_156,
            seat: Seat::new(0, 0, &[]),
            cpus: "0-15".into(),
            ..Self::default()
        }
    }

    pub fn slices(&self) -> &[Slice] {
        self.mig.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Slice {
    pub uuid: String,
    pub profile: &'static str,
    pub memory_mib: u64,
    pub compute: Vec<Process>,
    pub unlisted_mib: u64,
}

impl Slice {
    /// `serial` tells it from the machine's other slices.
    pub fn new(serial: usize, profile: &'static str, memory_mib: u64) -> Self {
        Self { uuid: uuid("MIG", 128 + serial), profile, memory_mib, ..Self::default() }
    }
}

/// Sorting these gives another order than the index, as with real ones.
fn uuid(kind: &str, serial: usize) -> String {
    let head = (serial + 1) * 0x9e37_79b1 % (1 << 32);
    format!("{kind}-{head:08x}-5ca1-4ab1-8e55-{serial:012x}")
}

#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub pid: u32,
    /// `None` is the driver's marker for not available.
    pub memory_mib: Option<u64>,
}

impl Process {
    pub const fn new(pid: u32, memory_mib: u64) -> Self {
        Self { pid, memory_mib: Some(memory_mib) }
    }
}

/// A place in the PCIe tree.
#[derive(Clone, Debug, Default)]
pub struct Seat {
    pub numa_node: Option<u8>,
    /// Counted within the NUMA node.
    pub host_bridge: u8,
    /// The PCIe switches on the way down from there, each counted among its siblings.
    pub switches: Vec<u8>,
}

impl Seat {
    pub fn new(numa_node: u8, host_bridge: u8, switches: &[u8]) -> Self {
        Self { numa_node: Some(numa_node), host_bridge, switches: switches.into() }
    }
}

/// Where an NVLink ends.
#[derive(Clone, Debug)]
pub enum FarEnd {
    /// By UUID.
    Gpu(String),
    Switch,
    /// At a switch that a virtual machine cannot identify.
    Hidden,
    Cpu,
    Down,
}

#[derive(Clone, Copy, Debug)]
pub enum CopyFault {
    /// One bit flips.
    Corrupt,
    /// Nothing arrives, and no error says so.
    Drop,
    Hang,
    /// The copy fails, and so does every later call in its context.
    Error,
    Crash,
}
