//! What the kernel says of PCI devices.

use std::fs;
use std::path::{Path, PathBuf};

use crate::machine::{Link, PciBusId};

pub struct Sysfs(PathBuf);

/// Where a device hangs in the PCI tree.
#[derive(Debug)]
pub struct Place {
    /// The host bridge, then each bridge below it, then the device.
    path: Vec<String>,
    pub numa_node: Option<u32>,
    pub cpus: Option<String>,
}

/// What the driver's kernel module remembers of a GPU, also of one that no longer answers.
#[derive(Clone, Debug, Default)]
pub struct Remembered {
    pub uuid: Option<String>,
    pub name: Option<String>,
    pub pci_bus_id: Option<PciBusId>,
}

impl Sysfs {
    pub fn new() -> Self {
        Self(std::env::var_os("LESSOR_SYSFS").map_or("/sys".into(), PathBuf::from))
    }

    pub fn place_of(&self, id: PciBusId) -> Option<Place> {
        Place::read(&self.0.join(format!("bus/pci/devices/{id}")))
    }

    /// In nvidia-smi's order, where `mlx5_10` follows `mlx5_9`.
    pub fn rdma_nics(&self) -> Vec<(String, Place)> {
        let nic = |folder: PathBuf| {
            Some((folder.file_name()?.to_str()?.to_owned(), Place::read(&folder.join("device"))?))
        };
        let mut nics: Vec<_> = entries(&self.0.join("class/infiniband")).filter_map(nic).collect();
        nics.sort_by_key(|(name, _)| (name.len(), name.clone()));
        nics
    }

    /// In the order of the bus, which is NVML's. They are in `proc`, which lies beside `sys`.
    pub fn remembered_gpus(&self) -> Vec<Remembered> {
        let read = |folder: PathBuf| {
            let text = fs::read_to_string(folder.join("information")).unwrap_or_default();
            let field = |name| {
                let value = text.lines().find_map(|line| line.strip_prefix(name))?.trim();
                // What the module never learnt, it fills with question marks.
                (!value.contains('?') && value != "Unknown").then(|| value.to_owned())
            };
            Remembered {
                uuid: field("GPU UUID:"),
                name: field("Model:"),
                pci_bus_id: folder.file_name().and_then(|name| name.to_str()?.parse().ok()),
            }
        };
        let folder = self.0.with_file_name("proc/driver/nvidia/gpus");
        let mut gpus: Vec<_> = entries(&folder).map(read).collect();
        gpus.sort_by_key(|gpu| gpu.pci_bus_id);
        gpus
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

impl Place {
    fn read(link: &Path) -> Option<Self> {
        let folder = link.canonicalize().ok()?;
        let line = |name| Some(fs::read_to_string(folder.join(name)).ok()?.trim().to_owned());
        let names = folder.iter().map(|name| name.to_string_lossy().into_owned());
        let is_host_bridge = |name: &String| name.starts_with("pci") && name.contains(':');
        Some(Self {
            path: names.skip_while(|name| !is_host_bridge(name)).collect(),
            // An unknown node reads -1.
            numa_node: line("numa_node").and_then(|node| node.parse().ok()),
            cpus: line("local_cpulist").filter(|cpus| !cpus.is_empty()),
        })
    }

    pub fn link_to(&self, other: &Self) -> Link {
        let shared = self.path.iter().zip(&other.path).take_while(|(a, b)| a == b).count();
        let below = self.path.len().max(other.path.len()) - shared;
        match shared {
            0 if self.numa_node.is_some() && self.numa_node == other.numa_node => Link::Node,
            0 => Link::Sys,
            1 => Link::Phb,
            // Below the way into a switch come one of its ports and the device.
            _ if below <= 2 => Link::Pix,
            _ => Link::Pxb,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn place(path: &str, numa_node: Option<u32>) -> Place {
        Place { path: path.split('/').map(String::from).collect(), numa_node, cpus: None }
    }

    #[test]
    fn distance_follows_the_pci_tree() {
        let gpu = place("pci0/root/switch/port1/gpu", Some(0));
        for (path, node, link) in [
            ("pci0/root/switch/port2/nic", 0, Link::Pix),
            ("pci0/root/switch/port2/inner/port/nic", 0, Link::Pxb),
            ("pci0/root2/nic", 0, Link::Phb),
            ("pci1/root/nic", 0, Link::Node),
            ("pci2/root/nic", 1, Link::Sys),
        ] {
            let nic = place(path, Some(node));
            assert_eq!((gpu.link_to(&nic), nic.link_to(&gpu)), (link, link), "{path}");
        }
    }

    #[test]
    fn a6_two_unknown_nodes_are_not_the_same_node() {
        assert_eq!(place("pci0/gpu", None).link_to(&place("pci1/nic", None)), Link::Sys);
    }

    #[test]
    fn nics_come_in_natural_order_and_only_from_the_bus() {
        let root = tempfile::tempdir().unwrap();
        let card = root.path().join("devices/pci0000:00/0000:00:02.0");
        fs::create_dir_all(&card).unwrap();
        fs::write(card.join("numa_node"), "-1\n").unwrap();
        for name in ["mlx5_10", "mlx5_9", "rxe0"] {
            let folder = root.path().join("class/infiniband").join(name);
            fs::create_dir_all(&folder).unwrap();
            if name != "rxe0" {
                symlink(&card, folder.join("device")).unwrap();
            }
        }
        let nics = Sysfs(root.path().into()).rdma_nics();
        let seen: Vec<_> = nics.iter().map(|(name, nic)| (name.as_str(), nic.numa_node)).collect();
        assert_eq!(seen, [("mlx5_9", None), ("mlx5_10", None)]);
        assert_eq!(nics[0].1.path, ["pci0000:00", "0000:00:02.0"]);
    }
}
