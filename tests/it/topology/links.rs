//! `/peers` of machines that are described to the stand-in by their wires.

use serde_json::{Value, json};

use crate::support::stand_in::{FarEnd, Machine, Seat};
use crate::support::{Rig, column};

/// Labels separated by spaces, a row to a line.
fn table(text: &str) -> Value {
    text.trim().lines().map(|row| row.split_whitespace().collect::<Value>()).collect()
}

fn assert_all_linked(machine: Machine) {
    let spread =
        machine.with(|m| m.gpus[4..].iter_mut().for_each(|gpu| gpu.seat.numa_node = Some(1)));
    let rig = Rig::start(spread);
    let peers = rig.read("/peers");
    for (from, to) in (0..8).flat_map(|from| (0..8).map(move |to| (from, to))) {
        assert_eq!(peers["links"][from][to], if from == to { "X" } else { "NV18" });
        assert_eq!(peers["access"][from][to], from != to);
    }
    rig.lease(json!({"count": 8, "connectivity": "nvlink"}));
}

#[test]
fn b8_cards_on_nvswitch_are_all_linked() {
    assert_all_linked(Machine::nvswitch(8));
}

#[test]
fn b8_cards_whose_far_ends_cannot_be_identified_are_all_linked() {
    assert_all_linked(Machine::pcie(8).with_each(|gpu| gpu.nvlinks = vec![FarEnd::Hidden; 18]));
}

#[test]
fn b8_bridged_cards_are_linked_only_in_pairs() {
    let rig = Rig::start(Machine::pcie(4).with(|m| {
        m.bridge(0, 2, 12);
        m.bridge(1, 3, 12);
    }));
    let expected = "
        X    PHB  NV12 PHB
        PHB  X    PHB  NV12
        NV12 PHB  X    PHB
        PHB  NV12 PHB  X";
    assert_eq!(rig.read("/peers")["links"], table(expected));
    rig.post("/lease", json!({"count": 3, "connectivity": "nvlink"})).problem(422, "unsatisfiable");
    assert_eq!(column(&rig.lease(json!({"count": 2}))["devices"], "index"), json!([0, 2]));
}

#[test]
fn b8_links_that_are_down_or_reach_the_cpu_join_no_pair() {
    let rig = Rig::start(Machine::nvswitch(4).with(|m| {
        m.gpus[1].nvlinks[..2].fill(FarEnd::Down);
        m.gpus[2].nvlinks = vec![FarEnd::Cpu; 3];
        m.gpus[3].nvlinks = vec![FarEnd::Cpu; 3];
    }));
    let expected = "
        X    NV16 PHB PHB
        NV16 X    PHB PHB
        PHB  PHB  X   PHB
        PHB  PHB  PHB X";
    assert_eq!(rig.read("/peers")["links"], table(expected));
}

#[test]
fn gpus_and_nics_have_every_pcie_distance() {
    let seats = [
        Seat::new(0, 0, &[0, 0]),
        Seat::new(0, 0, &[0, 0]),
        Seat::new(0, 0, &[0, 1]),
        Seat::new(0, 0, &[1]),
        Seat::new(0, 1, &[]),
        Seat::new(1, 0, &[]),
    ];
    let rig = Rig::start(Machine::pcie(6).with(|m| {
        m.nics = vec![("mlx5_0".into(), seats[0].clone())];
        m.gpus.iter_mut().zip(seats).for_each(|(gpu, seat)| gpu.seat = seat);
    }));
    let peers = rig.read("/peers");
    assert_eq!(peers["links"][0], json!(["X", "PIX", "PXB", "PHB", "NODE", "SYS"]));
    assert_eq!(peers["nic_links"], table("PIX \n PIX \n PXB \n PHB \n NODE \n SYS"));
}

/// Two sockets, each with two PCIe switches of two GPUs and a NIC, and a cube mesh of NVLinks.
fn dgx1_v100() -> Machine {
    Machine::pcie(8).with(|m| {
        for (index, gpu) in (0..).zip(&mut m.gpus) {
            (gpu.name, gpu.compute_capability) = ("Tesla V100-SXM2-32GB", "7.0");
            gpu.seat = Seat::new(index / 4, 0, &[index / 2]);
            gpu.cpus = if index < 4 { "0-19,40-59" } else { "20-39,60-79" }.into();
        }
        m.nics = (0..4).map(|n| (format!("mlx5_{n}"), Seat::new(n / 2, 0, &[n]))).collect();
        for (a, b, links) in [(0, 1, 1), (0, 2, 1), (0, 3, 2), (1, 2, 2), (1, 3, 1), (2, 3, 2)] {
            m.bridge(a, b, links);
            m.bridge(a + 4, b + 4, links);
        }
        for (gpu, links) in [(0, 2), (1, 2), (2, 1), (3, 1)] {
            m.bridge(gpu, gpu + 4, links);
        }
    })
}

/// Four of eight NUMA nodes have a tree of switches with two GPUs and two NICs; four NICs are apart.
fn dgx_a100() -> Machine {
    Machine::pcie(8).with(|m| {
        for (gpu, node) in m.gpus.iter_mut().zip([3, 3, 1, 1, 7, 7, 5, 5]) {
            let first = u32::from(node) * 16;
            gpu.cpus = format!("{first}-{},{}-{}", first + 15, first + 128, first + 143);
            gpu.seat = Seat::new(node, 0, &[0, 0]);
            gpu.nvlinks = vec![FarEnd::Switch; 12];
        }
        let nodes = (0..).zip([3, 3, 1, 1, 0, 0, 7, 7, 5, 5, 4, 4]);
        m.nics =
            nodes.map(|(n, node)| (format!("mlx5_{n}"), Seat::new(node, 0, &[0, 1]))).collect();
    })
}

#[test]
fn a_lease_on_a_dgx_names_the_nearest_cpus_and_nics() {
    let rig = Rig::start(dgx1_v100());
    let placement = &rig.lease(json!({"devices": [6, 7]}))["placement"];
    assert_eq!(placement["numa_nodes"], json!([1]));
    assert_eq!(placement["cpus"], "20-39,60-79");
    assert_eq!(placement["nics"], json!(["mlx5_3"]));
}

#[test]
fn two_dgx_machines_agree_with_what_nvidia_smi_prints_on_them() {
    for (name, machine) in [("dgx1-v100", dgx1_v100()), ("dgx-a100", dgx_a100())] {
        let path =
            format!("{}/../shared/hardware/topologies/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let Ok(text) = std::fs::read_to_string(&path) else {
            return eprintln!("skipped: {path} is absent");
        };
        let real: Value = serde_json::from_str(&text).unwrap();
        let rig = Rig::start(machine);
        let peers = rig.read("/peers");
        assert_eq!(peers["links"], real["links"], "{name}");
        assert_eq!(peers["nics"], real["nics"], "{name}");
        assert_eq!(peers["nic_links"], real["gpu_nic"], "{name}");
        assert_eq!(rig.each("cpus"), real["cpu_affinity"], "{name}");
    }
}
