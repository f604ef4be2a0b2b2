//! A machine, and the ways in which its driver can misbehave.

use super::{FarEnd, Gpu, Seat};

#[derive(Clone, Debug)]
pub struct Machine {
    /// In NVML's order. CUDA lists the fastest first.
    pub gpus: Vec<Gpu>,
    /// RDMA NICs by name.
    pub nics: Vec<(String, Seat)>,
    pub driver_version: &'static str,
    /// Whether `libcuda.so.1` can be loaded.
    pub cuda: bool,
    /// Whether `libnvidia-ml.so.1` can be loaded.
    pub nvml: bool,
    /// Functions that the libraries do not export, as in an older driver.
    pub missing_symbols: Vec<&'static str>,
    /// The first rule that matches a call decides.
    pub rules: Vec<Rule>,
}

/// What happens to the functions whose names match a shell pattern, such as `nvml*`.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// With a `CUresult` or an `nvmlReturn_t`; see [`code`].
    Fail(&'static str, u32),
    /// For good.
    Hang(&'static str),
    /// Until the rule is removed.
    Stall(&'static str),
    Crash(&'static str),
}

pub mod code {
    pub const CUDA_STUB_LIBRARY: u32 = 34;
    pub const CUDA_SYSTEM_DRIVER_MISMATCH: u32 = 803;
    pub const NVML_NOT_SUPPORTED: u32 = 3;
    pub const NVML_DRIVER_NOT_LOADED: u32 = 9;
    pub const NVML_VERSION_MISMATCH: u32 = 18;
    /// In both libraries.
    pub const UNKNOWN: u32 = 999;
}

impl Machine {
    /// Idle, healthy H200s under one host bridge, with peer access and no NVLink.
    pub fn pcie(count: usize) -> Self {
        Self {
            gpus: (0..count).map(Gpu::h200).collect(),
            nics: Vec::new(),
            driver_version: "580.178.04",
            cuda: true,
            nvml: true,
            missing_symbols: Vec::new(),
            rules: Vec::new(),
        }
    }

    /// The same, with 18 NVLinks from each GPU to the switches.
    pub fn nvswitch(count: usize) -> Self {
        Self::pcie(count).with_each(|gpu| gpu.nvlinks = vec![FarEnd::Switch; 18])
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn with_each(self, change: impl FnMut(&mut Gpu)) -> Self {
        self.with(|machine| machine.gpus.iter_mut().for_each(change))
    }

    /// Joins two GPUs with this many NVLinks.
    pub fn bridge(&mut self, a: usize, b: usize, links: usize) {
        for (near, far) in [(a, b), (b, a)] {
            let end = FarEnd::Gpu(self.gpus[far].uuid.clone());
            self.gpus[near].nvlinks.extend(vec![end; links]);
        }
    }

    /// Spoils direct copies from one GPU to another, and not those back.
    pub fn spoil(&mut self, from: usize, to: usize, fault: super::CopyFault) {
        let to = self.gpus[to].uuid.clone();
        self.gpus[from].peer_faults.insert(to, fault);
    }

    /// Sets what the driver says of one GPU's access to another, whatever the wiring.
    pub fn promise(&mut self, from: usize, to: usize, access: bool) {
        let to = self.gpus[to].uuid.clone();
        self.gpus[from].access.insert(to, access);
    }

    /// Both libraries are the CUDA toolkit's stubs.
    pub fn use_stubs(&mut self) {
        self.rules = vec![
            Rule::Fail("cu*", code::CUDA_STUB_LIBRARY),
            Rule::Fail("nvml*", code::NVML_DRIVER_NOT_LOADED),
        ];
    }

    /// The libraries were upgraded and the kernel module was not. Running processes carry on.
    pub fn mismatch(&mut self) {
        self.rules = vec![
            Rule::Fail("cuInit", code::CUDA_SYSTEM_DRIVER_MISMATCH),
            Rule::Fail("nvmlInit*", code::NVML_VERSION_MISMATCH),
        ];
    }

    /// Every call fails, as in a container after `systemctl daemon-reload`.
    pub fn fail_everything(&mut self) {
        self.rules = vec![Rule::Fail("*", code::UNKNOWN)];
    }
}
