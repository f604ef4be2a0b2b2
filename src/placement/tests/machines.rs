//! Machines to place on. The benchmark includes them too.

use std::path::Path;

use serde_json::json;

use super::{Machine, simulate};

/// Like GPUs in two NUMA nodes. `label` is asked once for each pair, the lower slot first.
pub fn linked(count: usize, mut label: impl FnMut(usize, usize) -> &'static str) -> Machine {
    let mut links = vec![vec!["X"; count]; count];
    for (low, high) in (0..count).flat_map(|high| (0..high).map(move |low| (low, high))) {
        links[low][high] = label(low, high);
        links[high][low] = links[low][high];
    }
    let device = |slot| {
        let node = slot * 2 / count;
        let cpus = ["0-31,64-95", "32-63,96-127"][node];
        json!({"numa_node": node, "cpus": cpus, "memory_mib": 81920})
    };
    let snapshot = json!({
        "devices": (0..count).map(device).collect::<Vec<_>>(),
        "links": links,
        "nics": ["mlx5_0"],
        "nic_links": vec![["NODE"]; count],
    });
    simulate::parse(snapshot.to_string().as_bytes(), "test").unwrap()
}

pub fn at_random(count: usize, random: &mut fastrand::Rng) -> Machine {
    let mut labels = ["NV4", "NV2", "NV1", "PIX", "PHB", "NODE", "SYS", "SYS"];
    random.shuffle(&mut labels);
    // With few labels there are many ties, which the later criteria have to break.
    let labels = &labels[..random.usize(1..=labels.len())];
    linked(count, |_, _| labels[random.usize(..labels.len())])
}

/// Each GPU is linked to those whose slot differs in one bit, so no ring has an odd length.
pub fn hypercube(count: usize) -> Machine {
    linked(count, |a, b| if (a ^ b).is_power_of_two() { "NV2" } else { "SYS" })
}

/// Boards of eight, each on a switch of its own.
pub fn boards(count: usize) -> Machine {
    linked(count, |a, b| if a / 8 == b / 8 { "NV12" } else { "SYS" })
}

/// The saved tables of real machines, where they lie beside the checkout.
pub fn real() -> Vec<Machine> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/hardware/topologies");
    let Ok(entries) = folder.read_dir() else {
        println!("skipped the real machines: no {}", folder.display());
        return Vec::new();
    };
    (entries.map(|entry| entry.unwrap().path()))
        .filter(|path| path.extension().is_some_and(|it| it == "txt"))
        .map(|path| simulate::load(path.to_str().unwrap(), "test").unwrap())
        .collect()
}
