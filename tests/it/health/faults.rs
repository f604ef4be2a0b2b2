//! One card that is not well.

use serde_json::{Value, json};

use super::statuses;
use crate::support::stand_in::{Gpu, Machine, Rule, code};
use crate::support::{Launch, Rig, column, text, until};

fn reason(device: &Value) -> &str {
    text(&device["health"]["reason"])
}

/// Of eight cards on NVSwitch, card 3 is lost.
fn assert_seven_serve(rig: &Rig) {
    let lost = rig.device_when(3, "/health/status", "faulty");
    assert!(reason(&lost).contains("lost"), "{lost}");
    assert_eq!(lost["uuid"], rig.driver.uuid(3));
    let peers = rig.read("/peers");
    assert_eq!(peers["links"][3], json!([null, null, null, "X", null, null, null, null]));
    assert_eq!(
        peers["links"][4],
        json!(["NV18", "NV18", "NV18", null, "X", "NV18", "NV18", "NV18"])
    );
    assert_eq!(rig.device(7)["multiprocessors"], 132);
    rig.release(&rig.lease(json!({"count": 7, "connectivity": "nvlink", "wait_s": 60})));
}

#[test]
fn b1_a_card_that_is_lost_at_the_start_leaves_the_other_seven() {
    let rig = Rig::start(Machine::nvswitch(8).with(|m| m.gpus[3].lost = true));
    assert_seven_serve(&rig);
    let detail = rig.post("/lease", json!({"count": 8})).problem(409, "busy");
    assert!(detail.contains("Device 3 is faulty"), "{detail}");

    rig.driver.update(|m| m.gpus[3].lost = false);
    rig.device_when(3, "/multiprocessors", 132);
    rig.lease(json!({"count": 8, "connectivity": "nvlink", "wait_s": 60}));
}

#[test]
fn b1_the_holder_of_a_card_that_is_lost_later_is_told_and_keeps_it_across_a_restart() {
    let rig = Rig::start(Machine::nvswitch(8));
    let lease = rig.lease(json!({"devices": [3]}));
    rig.driver.update(|m| m.gpus[3].lost = true);
    assert_eq!(rig.warning(&lease, "device_faulty")["device"], rig.driver.uuid(3));
    assert_seven_serve(&rig);

    let rig = rig.restarted();
    assert_seven_serve(&rig);
    assert_eq!(rig.device(3)["leases"][0]["id"], lease["id"]);
    assert_eq!(column(&rig.release(&lease)["warnings"], "code"), json!(["device_faulty"]));
}

#[test]
fn b1_a_ring_that_needs_a_lost_card_is_busy_and_not_unsatisfiable() {
    let rig = Rig::start(Machine::nvswitch(2));
    rig.driver.update(|m| m.gpus[1].lost = true);
    rig.device_when(1, "/health/status", "faulty");
    rig.post("/lease", json!({"count": 2, "connectivity": "nvlink"})).problem(409, "busy");
    assert_eq!(rig.read("/devices/0/peers")["peers"], json!([]));
    assert_eq!(rig.read("/devices/0/peers/1")["link"], Value::Null);
    assert_eq!(rig.read("/nodes/0/closest/1")["kind"], "host");
}

#[test]
fn b1_no_index_is_given_out_that_a_lost_card_would_shift() {
    let rig = Rig::start(Machine::pcie(3).with(|m| m.gpus[1].lost = true));
    let visible = |index: usize| {
        rig.lease(json!({"devices": [index], "ids": "index"}))["env"]["CUDA_VISIBLE_DEVICES"].take()
    };
    assert_eq!([visible(0), visible(2)], ["0".into(), rig.driver.uuid(2)]);
}

#[test]
fn b7_exclusive_mode_allows_no_shares_and_prohibited_mode_no_lease() {
    let rig = Rig::start(Machine::pcie(2).with(|m| {
        (m.gpus[0].compute_mode, m.gpus[1].compute_mode) = (3, 2);
    }));
    let detail = rig.post("/lease", json!({"share_mib": 100})).problem(409, "busy");
    assert!(detail.contains("exclusive-process") && detail.contains("prohibited"), "{detail}");
    assert_eq!(column(&rig.lease(json!({}))["devices"], "index"), json!([0]));
    rig.post("/lease", json!({"devices": [1]})).problem(409, "busy");
    assert!(rig.driver.calls("cuDevicePrimaryCtxRetain").is_empty());

    rig.driver.update(|m| m.gpus[1].compute_mode = 0);
    rig.lease(json!({"share_mib": 100, "wait_s": 60}));
}

#[test]
fn c1_a_jobs_own_error_is_told_to_its_lease_and_the_card_stays_healthy() {
    let rig = Rig::start(Machine::pcie(2));
    let [lease, neighbour] = [0, 1].map(|index| rig.lease(json!({"devices": [index]})));
    // 63 is only an event, and a repeat is told once.
    for xid in [63, 13, 13, 31, 94] {
        rig.driver.xid(&rig.driver.uuid(0), xid);
    }
    until("the last is told", || rig.reread(&lease).to_string().contains("XID 94"));
    let warnings = &rig.release(&lease)["warnings"];
    assert_eq!(column(warnings, "code"), json!(vec!["application_error"; 3]));
    assert_eq!(rig.reread(&neighbour)["warnings"], json!([]));
    rig.device_when(0, "/available", true);
}

#[test]
fn c1_a_fatal_xid_makes_the_card_faulty_and_its_holder_is_told() {
    let rig = Rig::start(Machine::pcie(4));
    let lease = rig.lease(json!({"count": 4}));
    for (index, xid) in [48, 79, 119].into_iter().enumerate() {
        rig.driver.xid(&rig.driver.uuid(index), xid);
        let device = rig.device_when(index, "/health/status", "faulty");
        assert!(reason(&device).contains(&format!("XID {xid}")), "{device}");
    }
    assert_eq!(column(&rig.release(&lease)["warnings"], "code"), json!(vec!["device_faulty"; 3]));
    assert_eq!(column(&rig.lease(json!({"wait_s": 60}))["devices"], "index"), json!([3]));
    rig.post("/lease", json!({})).problem(409, "busy");
}

#[test]
fn c1_the_config_overrides_the_class_of_an_xid() {
    let config = "[health.xid]\n13 = \"fatal\"\n79 = \"ignore\"";
    let rig = Rig::launch(Launch::new().config(config), Machine::pcie(2)).ready();
    rig.driver.xid(&rig.driver.uuid(0), 79);
    rig.driver.xid(&rig.driver.uuid(1), 13);
    rig.device_when(1, "/health/status", "faulty");
    assert_eq!(statuses(&rig), json!(["healthy", "faulty"]));
}

#[test]
fn c1_the_drivers_advice_decides_and_is_asked_for_anew_before_a_fault_is_lifted() {
    let rig = Rig::start(Machine::pcie(2).with_each(|gpu| gpu.recovery_action = Some(0)));
    for index in [0, 1] {
        rig.driver.xid(&rig.driver.uuid(index), 48);
        rig.device_when(index, "/health/status", "faulty");
    }
    rig.resampled(0);
    rig.driver.update(|m| m.gpus[0].recovery_action = Some(1));
    rig.device_when(1, "/health/status", "healthy");
    assert_eq!(statuses(&rig), json!(["faulty", "healthy"]));
}

#[test]
fn c2_a_passing_error_heals_by_itself() {
    let rig = Rig::start(Machine::pcie(2));
    rig.driver.update(|m| m.gpus[1].rules.push(Rule::Fail("nvml*", code::UNKNOWN)));
    rig.device_when(1, "/health/status", "faulty");
    rig.lease(json!({}));
    rig.driver.update(|m| m.gpus[1].rules.clear());
    rig.device_when(1, "/available", true);
}

#[test]
fn c2_a_fatal_xid_survives_restarts_until_it_is_cleared() {
    let rig = Rig::start(Machine::pcie(1));
    rig.driver.xid(&rig.driver.uuid(0), 119);
    let health = rig.device_when(0, "/health/status", "faulty")["health"].take();
    let rig = rig.restarted();
    assert_eq!(rig.resampled(0)["health"], health);

    assert_eq!(rig.delete("/devices/0/fault").expect(200)["available"], true);
    rig.restarted().lease(json!({}));
}

#[test]
fn c2_a_reboot_ends_a_lasting_fault() {
    let mut rig = Rig::start(Machine::pcie(1));
    rig.driver.xid(&rig.driver.uuid(0), 119);
    rig.device_when(0, "/health/status", "faulty");
    rig.stop();
    let state = rusqlite::Connection::open(rig.launch.path("state/lessor.db")).unwrap();
    let earlier_boot = "UPDATE facts SET record = '\"an earlier one\"' WHERE name = 'boot'";
    assert_eq!(state.execute(earlier_boot, []), Ok(1));
    drop(state);
    rig.restarted().lease(json!({}));
}

#[test]
fn c3_what_the_driver_counts_at_the_start_is_judged() {
    type Case = (fn(&mut Gpu), Option<&'static str>);
    let cases: [Case; 10] = [
        (|gpu| gpu.ecc_uncorrected = 1, Some("ECC")),
        (|gpu| gpu.remap_failed = true, Some("could not be remapped")),
        (|gpu| (gpu.remap_pending, gpu.remapped_uncorrectable) = (true, 1), Some("awaits")),
        (|gpu| gpu.fabric_state = 2, Some("fabric")),
        (|gpu| (gpu.fabric_state, gpu.fabric_status) = (3, code::UNKNOWN), Some("fabric")),
        (|gpu| gpu.recovery_action = Some(2), Some("reboot")),
        (|gpu| (gpu.ecc_uncorrected, gpu.recovery_action) = (1, Some(0)), None),
        (|gpu| (gpu.ecc_uncorrected_lifetime, gpu.remapped_uncorrectable) = (7, 1), None),
        (|gpu| gpu.remapped_correctable = 1, None),
        (|gpu| gpu.fabric_state = 3, None),
    ];
    let rig = Rig::start(Machine::pcie(cases.len()).with(|m| {
        m.gpus.iter_mut().zip(cases).for_each(|(gpu, (spoil, _))| spoil(gpu));
    }));
    for (index, (_, cause)) in cases.into_iter().enumerate() {
        let device = rig.device(index);
        assert_eq!(device["available"], cause.is_none(), "{device}");
        assert!(cause.is_none_or(|cause| reason(&device).contains(cause)), "{device}");
    }
    assert_eq!(rig.delete("/devices/0/fault").expect(200)["health"]["status"], "faulty");

    rig.driver.update(|m| m.gpus[3].fabric_state = 3);
    rig.device_when(3, "/available", true);
}
