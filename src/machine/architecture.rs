//! What each architecture allows, as NVIDIA's CCCL tabulates it.

use std::collections::BTreeMap;

use super::AttributeValue::{self, Flag, Number};
use super::Device;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture {
    /// When false, `traits` holds only what the device's attributes tell.
    pub known: bool,
    pub family: Option<&'static str>,
    /// Under CUDA's attribute names, and CCCL's where CUDA has none.
    pub traits: BTreeMap<&'static str, AttributeValue>,
}

#[derive(Default)]
struct Row {
    sm: u32,
    family: &'static str,
    shared_kib: i64,
    blocks: i64,
    threads: i64,
    opt_in_kib: i64,
}

impl Device {
    pub fn architecture(&self) -> Architecture {
        let sm = self.compute_capability.map(|capability| capability.major * 10 + capability.minor);
        if let Some(row) = sm.and_then(Row::of) {
            return Architecture { known: true, family: Some(row.family), traits: row.traits() };
        }
        let answered = |name| Some((name, AttributeValue::of(name, *self.attributes.get(name)?)));
        let traits = Row::default().traits().into_keys().filter_map(answered).collect();
        Architecture { known: false, family: None, traits }
    }
}

impl Row {
    fn of(sm: u32) -> Option<Self> {
        let (family, shared_kib, blocks, threads, opt_in_kib) = match sm {
            50 | 53 => ("Maxwell", 64, 32, 2048, 48),
            52 => ("Maxwell", 96, 32, 2048, 48),
            60 | 62 => ("Pascal", 64, 32, 2048, 48),
            61 => ("Pascal", 96, 32, 2048, 48),
            70 => ("Volta", 96, 32, 2048, 96),
            75 => ("Turing", 64, 16, 1024, 64),
            80 => ("Ampere", 164, 32, 2048, 163),
            86 | 88 => ("Ampere", 100, 16, 1536, 99),
            87 => ("Ampere", 164, 16, 1536, 163),
            89 => ("Ada", 100, 24, 1536, 99),
            90 => ("Hopper", 228, 32, 2048, 227),
            100 | 103 => ("Blackwell", 228, 32, 2048, 227),
            110 => ("Blackwell", 228, 24, 1536, 227),
            120 | 121 => ("Blackwell", 100, 24, 1536, 99),
            _ => return None,
        };
        Some(Self { sm, family, shared_kib, blocks, threads, opt_in_kib })
    }

    fn traits(&self) -> BTreeMap<&'static str, AttributeValue> {
        let kib = |count: i64| Number(count * 1024);
        let sm = self.sm;
        BTreeMap::from([
            ("max_shared_memory_per_multiprocessor", kib(self.shared_kib)),
            ("max_blocks_per_multiprocessor", Number(self.blocks)),
            ("max_threads_per_multiprocessor", Number(self.threads)),
            ("max_shared_memory_per_block_optin", kib(self.opt_in_kib)),
            ("max_shared_memory_per_block", kib(48)),
            ("reserved_shared_memory_per_block", kib((sm >= 80).into())),
            ("total_constant_memory", kib(64)),
            ("max_threads_per_block", Number(1024)),
            ("max_block_dim_x", Number(1024)),
            ("max_block_dim_y", Number(1024)),
            ("max_block_dim_z", Number(64)),
            ("max_grid_dim_x", Number(i32::MAX.into())),
            ("max_grid_dim_y", Number(65_535)),
            ("max_grid_dim_z", Number(65_535)),
            ("warp_size", Number(32)),
            ("max_registers_per_multiprocessor", Number(65_536)),
            ("max_registers_per_block", Number(if sm == 53 || sm == 62 { 32_768 } else { 65_536 })),
            ("max_registers_per_thread", Number(255)),
            ("max_resident_grids", Number(if sm < 60 { 32 } else { 128 })),
            ("redux_intrinsic", Flag(sm >= 80)),
            ("cp_async_supported", Flag(sm >= 80)),
            ("cluster_launch", Flag(sm >= 90)),
            ("elect_intrinsic", Flag(sm >= 90)),
            ("tensor_map_access_supported", Flag(sm >= 90)),
        ])
    }
}
