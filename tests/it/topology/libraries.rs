//! Drivers that are old, partial or absent.

use serde_json::json;

use crate::support::stand_in::Machine;
use crate::support::{Launch, Rig, column, until};

fn assert_unready(machine: Machine, cause: &str) -> Rig {
    let rig = Rig::launch(Launch::new(), machine);
    let detail = rig.unready(cause);
    assert!(detail.contains("--simulate demo"), "{detail}");
    rig.read("/healthz");
    for (method, path) in [
        ("GET", "/machine"),
        ("GET", "/devices"),
        ("GET", "/devices/0"),
        ("GET", "/peers"),
        ("GET", "/pools"),
        ("GET", "/nodes/host/closest"),
        ("POST", "/lease"),
        ("POST", "/placement"),
        ("POST", "/peers/check"),
    ] {
        let reply = rig.call(method, path, "");
        assert_eq!(reply.problem(503, "unavailable"), detail, "{path}");
        assert_eq!(reply.header("retry-after"), "1");
    }
    let is_the_error = |line: &str| line.contains("ERROR") && line.contains(cause);
    until("the cause is logged", || rig.launch.log().lines().any(is_the_error));
    rig
}

fn assert_warns(rig: &Rig, cause: &str) {
    let warnings = &rig.read("/machine")["warnings"];
    assert_eq!(column(warnings, "code"), json!(["driver_incomplete"]));
    assert!(warnings[0]["detail"].as_str().unwrap().contains(cause), "{warnings}");
}

#[test]
fn b3_the_versioned_names_are_enough() {
    let rig = Rig::start(Machine::pcie(1));
    let machine = rig.read("/machine");
    assert_eq!(machine["driver_version"], "580.178.04");
    assert_eq!(machine["cuda_version"], "13.0");
    assert_eq!(machine["simulated"], false);
    assert_eq!(machine["warnings"], json!([]));
}

#[test]
fn b3_newer_symbols_may_be_missing() {
    let rig = Rig::start(Machine::nvswitch(2).with(|m| {
        m.missing_symbols = vec![
            "cuDeviceGetUuid_v2",
            "cuDeviceGetDefaultMemPool",
            "nvmlDeviceGetGpuFabricInfo",
            "nvmlDeviceGetGpuFabricInfoV",
            "nvmlDeviceGetMemoryAffinity",
            "nvmlDeviceGetMigMode",
            "nvmlDeviceGetNvLinkRemoteDeviceType",
            "nvmlDeviceGetRemappedRows",
        ];
    }));
    assert_eq!(rig.read("/devices/0/peers/1")["link"], "NV18");
    assert_eq!(rig.read("/devices/0")["numa_node"], 0);
    let copies = &rig.post("/peers/check", json!({})).expect(200)["copies"];
    assert_eq!(column(&column(copies, "check"), "status"), json!(vec!["passed"; 6]));
    rig.lease(json!({"count": 2, "connectivity": "nvlink", "wait_s": 60}));
}

#[test]
fn b3_the_toolkits_stubs_are_named() {
    assert_unready(Machine::pcie(1).with(Machine::use_stubs), "stub");
}

#[test]
fn b3_no_library_at_all_is_named_and_a_driver_installed_later_is_found() {
    let bare = Machine::pcie(1).with(|m| (m.cuda, m.nvml) = (false, false));
    let rig = assert_unready(bare, "cannot be loaded");
    rig.driver.update(|m| (m.cuda, m.nvml) = (true, true));
    rig.ready().lease(json!({}));
}

#[test]
fn a_driver_with_no_gpu_is_named() {
    assert_unready(Machine::pcie(0), "lists no GPU");
}

#[test]
fn b3_libraries_without_their_first_function_are_named() {
    let entries = vec!["cuInit", "nvmlInit_v2", "nvmlInitWithFlags"];
    assert_unready(Machine::pcie(1).with(|m| m.missing_symbols = entries), "lacks cuInit");
}

#[test]
fn b4_without_cuda_a_display_means_that_kernels_may_time_out() {
    let rig = Rig::start(Machine::pcie(3).with(|m| {
        m.cuda = false;
        m.gpus[0].display_active = true;
        m.bridge(1, 2, 4);
        m.promise(0, 2, false);
    }));
    assert_warns(&rig, "libcuda.so.1");
    let devices = &rig.read("/devices")["devices"];
    assert_eq!(column(devices, "may_time_out"), json!([true, false, false]));
    assert_eq!(devices[1]["memory_mib"], 143_156);
    let access = json!([[false, true, false], [true, false, true], [true, true, false]]);
    assert_eq!(rig.read("/peers")["access"], access);

    let detail = rig.post("/peers/check", json!({})).problem(503, "unavailable");
    assert!(detail.contains("libcuda.so.1"), "{detail}");
    let lease = rig.lease(json!({"count": 2, "connectivity": "nvlink", "wait_s": 60}));
    assert_eq!(column(&lease["devices"], "index"), json!([1, 2]));
}

#[test]
fn b4_without_nvml_devices_keep_the_order_of_the_bus_and_can_be_leased_again() {
    let rig = Rig::start(Machine::pcie(2).with(|m| {
        m.nvml = false;
        m.gpus[0].multiprocessors = 40;
    }));
    assert_warns(&rig, "libnvidia-ml.so.1");
    let devices = &rig.read("/devices")["devices"];
    assert_eq!(column(devices, "uuid"), json!([0, 1].map(|index| rig.driver.uuid(index))));
    assert_eq!(column(devices, "multiprocessors"), json!([40, 132]));
    assert_eq!(rig.read("/devices/0/peers/1")["link"], "PHB");

    // No sample will ever show the devices unused.
    rig.release(&rig.lease(json!({"count": 2})));
    rig.lease(json!({"count": 2, "wait_s": 60}));
}
