//! CUDA, NVML and sysfs each name a device in their own way.

use serde_json::json;

use crate::support::stand_in::{Machine, Seat};
use crate::support::{Launch, Rig, column, lessor};

#[test]
fn a1_facts_belong_to_the_right_uuid_when_cuda_lists_the_faster_card_first() {
    const L2_CACHE_SIZE: u32 = 38;
    let rig = Rig::start(Machine::pcie(3).with(|m| {
        let slow = &mut m.gpus[0];
        (slow.name, slow.compute_capability) = ("NVIDIA T400", "7.5");
        (slow.multiprocessors, slow.memory_mib, slow.watchdog) = (6, 2048, true);
        slow.attributes.insert(L2_CACHE_SIZE, 524_288);
        slow.seat = Seat::new(1, 0, &[]);
    }));

    let devices = &rig.read("/devices")["devices"];
    assert_eq!(column(devices, "uuid"), json!([0, 1, 2].map(|index| rig.driver.uuid(index))));
    assert_eq!(column(devices, "name"), json!(["NVIDIA T400", "NVIDIA H200", "NVIDIA H200"]));
    assert_eq!(column(devices, "compute_capability"), json!(["7.5", "9.0", "9.0"]));
    assert_eq!(column(devices, "memory_mib"), json!([2048, 143_156, 143_156]));
    assert_eq!(column(devices, "may_time_out"), json!([true, false, false]));
    assert_eq!(rig.read("/devices/0/attributes/l2_cache_size")["value"], 524_288);
    assert_eq!(rig.read("/devices/0/peers")["peers"], json!([]));
    assert_eq!(column(&rig.read("/devices/1/peers")["peers"], "uuid"), json!([rig.driver.uuid(2)]));

    let lease = rig.lease(json!({"model": "t400", "mode": "unsafe"}));
    assert_eq!(lease["env"]["CUDA_VISIBLE_DEVICES"], rig.driver.uuid(0));
    assert!(rig.driver.calls("cuDevicePrimaryCtxRetain").is_empty());
}

#[test]
fn a6_a_bus_id_resolves_in_either_spelling() {
    let rig = Rig::start(Machine::pcie(2).with(|m| {
        m.gpus[0].bus_id = "0000:01:00.0".into();
        m.gpus[1].bus_id = "000f:01:00.0".into();
    }));
    for spelling in ["0000000F:01:00.0", "000f:01:00.0"] {
        let device = rig.read(&format!("/devices/{spelling}"));
        assert_eq!(device["uuid"], rig.driver.uuid(1));
        assert_eq!(device["pci_bus_id"], "000f:01:00.0");
    }
}

#[test]
fn a6_two_unknown_numa_nodes_are_not_the_same_node() {
    // Every pair is linked alike, so only the nodes tell the pairs apart.
    let rig = Rig::start(Machine::nvswitch(4).with(|m| {
        m.gpus[0].seat.numa_node = None;
        m.gpus[1].seat.numa_node = None;
    }));
    assert_eq!(rig.each("numa_node"), json!([null, null, 0, 0]));
    assert_eq!(column(&rig.lease(json!({"count": 2}))["devices"], "index"), json!([2, 3]));
    assert_eq!(rig.lease(json!({"count": 2}))["placement"]["numa_nodes"], json!([]));
}

#[test]
fn the_servers_own_cuda_visible_devices_is_ignored_with_a_warning() {
    let launch = Launch::new().envs([("CUDA_VISIBLE_DEVICES", "1")]);
    let rig = Rig::launch(launch, Machine::pcie(2)).ready();
    assert_eq!(rig.each("multiprocessors"), json!([132, 132]));
    assert_eq!(column(&rig.read("/machine")["warnings"], "code"), json!(["setting_ignored"]));
}

#[test]
fn only_the_devices_on_offer_are_listed_and_they_keep_their_indices_and_links() {
    let machine = Machine::pcie(4).with(|m| m.bridge(1, 3, 4));
    let rig = Rig::launch(Launch::new().args(["--devices", "1,3"]), machine).ready();
    assert_eq!(rig.each("index"), json!([1, 3]));
    assert_eq!(rig.read("/peers")["links"], json!([["X", "NV4"], ["NV4", "X"]]));
    rig.get("/devices/0").problem(404, "not_found");
}

#[test]
fn a_snapshot_of_a_real_machine_simulates_it() {
    let rig = Rig::start(Machine::pcie(3).with(|m| {
        m.bridge(0, 2, 4);
        m.gpus[1].watchdog = true;
        m.nics = vec![("mlx5_0".into(), Seat::new(1, 0, &[]))];
    }));
    let snapshot = lessor().arg("snapshot").envs(rig.driver.env()).output().unwrap();
    let simulated = Launch::simulating(serde_json::from_slice(&snapshot.stdout).unwrap()).start();
    for path in ["/peers", "/pools", "/devices/1/attributes", "/devices/1/arch"] {
        assert_eq!(simulated.read(path), rig.read(path), "{path}");
    }
}
