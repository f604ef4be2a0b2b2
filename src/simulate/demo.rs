//! An invented machine on which the choice of GPUs matters.

use super::snapshot::{Entry, Snapshot};
use super::table;
use crate::machine::{ComputeCapability, Device, PciBusId};

/// The first socket has the fastest pairs, and the second the widest ring of four.
const TOPOLOGY: &str = "
     GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 GPU6 GPU7 mlx5_0 mlx5_1 mlx5_2 mlx5_3 CPU Affinity NUMA Affinity
GPU0 X    NV2  NV6  NV2  NV2  SYS  SYS  SYS  PXB    NODE   SYS    SYS    0-31,64-95   0
GPU1 NV2  X    NV2  NV6  SYS  SYS  SYS  SYS  PXB    NODE   SYS    SYS    0-31,64-95   0
GPU2 NV6  NV2  X    NV2  SYS  SYS  NV2  SYS  NODE   PXB    SYS    SYS    0-31,64-95   0
GPU3 NV2  NV6  NV2  X    SYS  SYS  SYS  SYS  NODE   PXB    SYS    SYS    0-31,64-95   0
GPU4 NV2  SYS  SYS  SYS  X    NV4  NODE NV4  SYS    SYS    PXB    NODE   32-63,96-127 1
GPU5 SYS  SYS  SYS  SYS  NV4  X    NV4  NODE SYS    SYS    PXB    NODE   32-63,96-127 1
GPU6 SYS  SYS  NV2  SYS  NODE NV4  X    NV4  SYS    SYS    NODE   PXB    32-63,96-127 1
GPU7 SYS  SYS  SYS  SYS  NV4  NODE NV4  X    SYS    SYS    NODE   PXB    32-63,96-127 1
";
const BUSES: [u8; 8] = [0x17, 0x1b, 0x4e, 0x52, 0x97, 0x9b, 0xce, 0xd2];
const WITH_WATCHDOG: u32 = 7;
const MULTIPROCESSORS: u32 = 108;
const CLOCK_MHZ: u32 = 1410;

/// Traits of an architecture that the driver has no attribute for.
const NOT_ATTRIBUTES: [&str; 5] = [
    "cp_async_supported",
    "elect_intrinsic",
    "max_registers_per_thread",
    "max_resident_grids",
    "redux_intrinsic",
];
const ATTRIBUTES: [(&str, i64); 24] = [
    ("async_engine_count", 3),
    ("can_map_host_memory", 1),
    ("clock_rate", CLOCK_MHZ as i64 * 1000),
    ("compute_capability_major", 8),
    ("compute_capability_minor", 0),
    ("compute_mode", 0),
    ("compute_preemption_supported", 1),
    ("concurrent_kernels", 1),
    ("concurrent_managed_access", 1),
    ("cooperative_launch", 1),
    ("ecc_enabled", 1),
    ("global_memory_bus_width", 5120),
    ("gpu_direct_rdma_supported", 1),
    ("integrated", 0),
    ("l2_cache_size", 40 << 20),
    ("managed_memory", 1),
    ("memory_clock_rate", 1_593_000),
    ("memory_pools_supported", 1),
    ("multi_gpu_board", 0),
    ("multiprocessor_count", MULTIPROCESSORS as i64),
    ("pci_device_id", 0),
    ("pci_domain_id", 0),
    ("stream_priorities_supported", 1),
    ("unified_addressing", 1),
];

pub fn snapshot() -> Snapshot {
    let linked = table::read(TOPOLOGY).expect("the demo's table is whole");
    Snapshot {
        driver_version: Some("580.95.05".into()),
        cuda_version: Some("13.0".into()),
        devices: (0..)
            .zip(linked.devices)
            .zip(BUSES)
            .map(|((index, at), bus)| gpu(index, at, bus))
            .collect(),
        ..linked
    }
}

fn gpu(index: u32, place: Entry, bus: u8) -> Entry {
    let mut device = Device {
        index,
        name: Some("Simulated A100 80GB".into()),
        pci_bus_id: Some(PciBusId { domain: 0, bus, device: 0, function: 0 }),
        compute_capability: Some(ComputeCapability { major: 8, minor: 0 }),
        multiprocessors: Some(MULTIPROCESSORS),
        clock_mhz: Some(CLOCK_MHZ),
        memory_mib: Some(81_152),
        may_time_out: index == WITH_WATCHDOG,
        numa_node: place.numa_node,
        cpus: place.cpus,
        pcie_generation: Some(4),
        ..Device::default()
    };
    let own = [
        ("host_numa_id", device.numa_node.map_or(-1, i64::from)),
        ("kernel_exec_timeout", device.may_time_out.into()),
        ("pci_bus_id", bus.into()),
    ];
    device.attributes = (device.architecture().traits.into_iter())
        .filter(|(name, _)| !NOT_ATTRIBUTES.contains(name))
        .map(|(name, value)| (name, value.into()))
        .chain(ATTRIBUTES)
        .chain(own)
        .map(|(name, value)| (name.into(), value))
        .collect();
    Entry { uuid: None, ..Entry::of(&device) }
}
