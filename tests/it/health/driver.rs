//! A driver that fails as a whole.

use serde_json::json;

use super::statuses;
use crate::support::stand_in::{Machine, Rule};
use crate::support::{Launch, Rig, column, until};

/// Breaks the driver under two leases, and repairs it.
fn assert_weathers(breakage: fn(&mut Machine), cause: &str) {
    let rig = Rig::start(Machine::pcie(3));
    let [kept, released] = [0, 1].map(|index| rig.lease(json!({"devices": [index]})));
    let waiter = rig.post("/lease", json!({"count": 2, "queue": true})).expect(202);
    rig.driver.update(breakage);
    rig.unready(cause);

    rig.post("/lease", json!({})).problem(503, "unavailable");
    assert_eq!(statuses(&rig), json!(["unknown", "unknown", "unknown"]));
    assert_eq!(rig.each("available"), json!([false, false, false]));
    assert_eq!(column(&rig.read("/machine")["warnings"], "code"), json!(["driver_unavailable"]));
    rig.renew(&kept, json!({})).expect(200);
    rig.release(&released);
    assert_eq!(rig.renew(&waiter, json!({})).expect(200)["state"], "queued");

    rig.driver.update(|m| m.rules.clear());
    until("the waiter is granted", || rig.reread(&waiter)["state"] == "active");
    assert_eq!(statuses(&rig), json!(["healthy", "healthy", "healthy"]));
    assert_eq!(rig.reread(&kept)["warnings"], json!([]));
}

#[test]
fn b5_an_upgrade_under_a_running_server_stops_grants_until_it_is_complete() {
    assert_weathers(Machine::mismatch, "reboot, or reload the module");
}

#[test]
fn b5_when_every_call_fails_the_cards_are_not_blamed() {
    assert_weathers(Machine::fail_everything, "daemon-reload");
}

#[test]
fn a_driver_that_crashes_takes_only_the_helper_with_it() {
    assert_weathers(|m| m.rules.push(Rule::Crash("nvmlDeviceGetMemoryInfo_v2")), "SIGSEGV");
}

#[test]
fn b6_a_call_that_never_returns_stops_grants() {
    assert_weathers(|m| m.rules.push(Rule::Stall("nvmlDeviceGetMemoryInfo_v2")), "did not answer");
}

#[test]
fn b5_a_restart_into_a_mismatch_shows_the_last_known_devices_and_their_leases() {
    let mut rig = Rig::start(Machine::pcie(2));
    let (lease, uuids) = (rig.lease(json!({})), rig.each("uuid"));
    rig.driver.update(Machine::mismatch);
    rig.restart();
    rig.unready("mismatch");
    assert_eq!((rig.each("uuid"), statuses(&rig)), (uuids, json!(["unknown", "unknown"])));
    assert_eq!(rig.each("state"), json!(["leased", "free"]));
    rig.renew(&lease, json!({})).expect(200);

    rig.driver.update(|m| (m.rules, m.driver_version) = (Vec::new(), "590.44.01"));
    assert_eq!(rig.ready().read("/machine")["driver_version"], "590.44.01");
}

fn stuck(rig: &Rig) -> Vec<u32> {
    let mut pids: Vec<_> = rig.driver.calls("stuck").iter().map(|call| call.pid).collect();
    pids.dedup();
    pids
}

#[test]
fn b6_a_hang_at_the_start_holds_up_no_route_and_no_stop() {
    for call in ["nvmlInit*", "cuInit"] {
        let hung = Machine::pcie(1).with(|m| m.rules.push(Rule::Hang(call)));
        let mut rig = Rig::launch(Launch::new(), hung);
        until("the call hangs", || !stuck(&rig).is_empty());
        rig.read("/healthz");
        assert_eq!(rig.read("/leases")["leases"], json!([]));
        rig.get("/devices").problem(503, "unavailable");
        rig.post("/lease", json!({})).problem(503, "unavailable");

        assert!(rig.stop().success());
        assert!(stuck(&rig).into_iter().all(is_gone), "{call}");
    }
}

#[test]
fn b6_a_hung_helper_is_gone_before_the_next_one_starts() {
    let mut rig = Rig::start(Machine::pcie(1));
    rig.driver.update(|m| m.rules.push(Rule::Hang("nvmlDeviceGetMemoryInfo_v2")));
    until("the next helper hangs too", || stuck(&rig).len() >= 2);
    assert!(is_gone(stuck(&rig)[0]));
    assert!(rig.stop().success());
    assert!(stuck(&rig).into_iter().all(is_gone));
}

#[test]
fn the_server_never_opens_the_driver_and_its_helper_dies_with_it() {
    let mut rig = Rig::start(Machine::pcie(1));
    let openers = rig.driver.openers();
    assert!(!openers.is_empty() && !openers.contains(&rig.pid()));
    rig.kill();
    until("no device file is open", || rig.driver.openers().is_empty());
}

fn is_gone(pid: u32) -> bool {
    !std::fs::exists(format!("/proc/{pid}")).unwrap()
}
