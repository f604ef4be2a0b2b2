//! The parts of `/sys` and `/proc` that describe a machine's GPUs and NICs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{Machine, Seat, entries};

/// Brings `sys` and `proc` under `root` up to date, and never shows a reader less than is there.
pub fn write(machine: &Machine, root: &Path) {
    let mut wanted = Vec::new();
    for (port, gpu) in machine.gpus.iter().enumerate() {
        let device = plug(root, &gpu.seat, port, &gpu.bus_id);
        put(&device.join("local_cpulist"), &gpu.cpus);
        let on_bus = root.join("sys/bus/pci/devices").join(&gpu.bus_id);
        link(&on_bus, &device);
        // The kernel module remembers a card that it has lost.
        let in_module = root.join("proc/driver/nvidia/gpus").join(&gpu.bus_id);
        let information = format!("Model: \t\t {}\nGPU UUID: \t {}", gpu.name, gpu.uuid);
        put(&in_module.join("information"), &information);
        wanted.extend([on_bus, in_module]);
    }
    for (number, (name, seat)) in machine.nics.iter().enumerate() {
        let device = plug(root, seat, 0x80 + number, &format!("0000:{:02x}:00.0", 0xa0 + number));
        let in_class = root.join("sys/class/infiniband").join(name);
        link(&in_class.join("device"), &device);
        wanted.push(in_class);
    }
    for folder in ["sys/bus/pci/devices", "sys/class/infiniband", "proc/driver/nvidia/gpus"] {
        let gone = entries(&root.join(folder)).filter(|entry| !wanted.contains(entry));
        gone.for_each(|entry| fs::remove_dir_all(entry).unwrap());
    }
}

/// Makes a device's folder: below the host bridge come a root port, and for each switch its
/// upstream port and one downstream port. Only the shape is real, not the bridges' addresses.
fn plug(root: &Path, seat: &Seat, port: usize, bus_id: &str) -> PathBuf {
    let domain = seat.numa_node.map_or(0xffff, u16::from);
    let mut folder = root.join(format!("sys/devices/pci{domain:04x}:{:02x}", seat.host_bridge));
    for switch in &seat.switches {
        folder.extend([format!("0000:00:{switch:02x}.1"), format!("0001:{switch:02x}:00.0")]);
    }
    folder.extend([&format!("0002:{port:02x}:01.0"), bus_id]);
    put(&folder.join("numa_node"), &seat.numa_node.map_or(-1, i32::from).to_string());
    folder
}

fn put(file: &Path, line: &str) {
    replace(file, |next| fs::write(next, format!("{line}\n")));
}

fn link(name: &Path, target: &Path) {
    if name.read_link().ok().as_deref() != Some(target) {
        replace(name, |next| symlink(target, next));
    }
}

fn replace(path: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let next = path.with_file_name(".next");
    make(&next).unwrap();
    fs::rename(next, path).unwrap();
}
