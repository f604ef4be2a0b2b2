//! Estimates of how fast a link carries data, one way.

use super::{Device, Link, Machine, Slot};

/// In tenths of a GB/s, so that sums are exact and ties are real.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Speed(pub u32);

impl Speed {
    /// Ranks below every known link.
    pub const UNKNOWN: Self = Self(0);

    pub fn gb_per_s(self) -> Option<f64> {
        (self != Self::UNKNOWN).then(|| f64::from(self.0) / 10.0)
    }
}

/// One scale for a whole machine, so that a nearer label is always the faster.
#[derive(Clone, Copy)]
pub struct Speeds<'a> {
    machine: &'a Machine,
    pcie_generation: Option<u32>,
}

impl Machine {
    pub fn speeds(&self) -> Speeds<'_> {
        let generations = self.devices.iter().filter_map(|device| device.pcie_generation);
        Speeds { machine: self, pcie_generation: generations.min() }
    }

    /// `None` from a device to itself, and over an unknown link.
    pub fn gb_per_s(&self, from: Slot, to: Slot) -> Option<f64> {
        self.speeds().between(from, to).gb_per_s()
    }

    /// The link that a copy really takes: without peer access, it goes by way of the host.
    pub fn usable_link(&self, from: Slot, to: Slot) -> Option<Link> {
        let link = self.links[from][to].filter(|_| from != to)?;
        Some(if self.access[from][to] { link } else { Link::Sys })
    }
}

impl Speeds<'_> {
    pub fn between(self, from: Slot, to: Slot) -> Speed {
        let devices = &self.machine.devices;
        let per_nvlink = per_nvlink(&devices[from]).min(per_nvlink(&devices[to]));
        self.machine.usable_link(from, to).map_or(Speed::UNKNOWN, |link| self.of(link, per_nvlink))
    }

    pub fn to_host(self, slot: Slot) -> Speed {
        let device = &self.machine.devices[slot];
        match device.host_link() {
            Some(link) => self.of(link, per_nvlink(device)),
            None if device.pcie_generation.is_some() => self.of(Link::Pix, 0),
            None => Speed::UNKNOWN,
        }
    }

    /// Every NVLink reaches this, and nothing else does.
    pub fn slowest_nvlink(self) -> Speed {
        self.of(Link::Nv(1), 0)
    }

    fn of(self, link: Link, per_nvlink: u32) -> Speed {
        // The figures are for 16 lanes of generation 3, and each generation doubles them.
        let pcie = |tenths: u32| tenths << (self.pcie_generation.unwrap_or(3).clamp(3, 6) - 3);
        Speed(match link {
            Link::Same => 0,
            Link::Sys => pcie(60),
            Link::Node => pcie(80),
            Link::Phb => pcie(90),
            Link::Pxb => pcie(100),
            Link::Pix => pcie(110),
            // The floor keeps a board with most of its NVLinks down ahead of a recent PCIe.
            Link::Nv(count) => (u32::from(count) * per_nvlink).max(pcie(110) + u32::from(count)),
        })
    }
}

/// NCCL's constants.
fn per_nvlink(device: &Device) -> u32 {
    match device.compute_capability.map(|capability| (capability.major, capability.minor)) {
        Some((..=6, _)) => 180,
        Some((8, 6)) => 120,
        Some((7 | 8, _)) | None => 200,
        Some((9, _)) => 206,
        Some((10.., _)) => 401,
    }
}

impl Device {
    /// nvidia-smi has no label for the way to the host, unless it is NVLink.
    pub(super) fn host_link(&self) -> Option<Link> {
        (self.host_nvlinks > 0).then(|| Link::Nv(self.host_nvlinks.try_into().unwrap_or(u8::MAX)))
    }
}
