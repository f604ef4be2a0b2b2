//! `/maintenance`.

use std::thread;

use serde_json::json;

use super::statuses;
use crate::support::stand_in::{Machine, Rule, Slice};
use crate::support::{Rig, column, until};

#[test]
fn maintenance_closes_every_handle_and_stops_grants_but_not_leases() {
    let rig = Rig::start(Machine::pcie(2));
    let lease = rig.lease(json!({}));
    assert!(!rig.driver.openers().is_empty());
    let status = rig.put("/maintenance", json!({"reason": "new firmware"})).expect(200);
    assert!(rig.driver.openers().is_empty());
    assert_eq!(status["active_leases"], 1);

    let detail = rig.post("/lease", json!({})).problem(503, "unavailable");
    assert!(detail.contains("new firmware"), "{detail}");
    assert_eq!(statuses(&rig), json!(["unknown", "unknown"]));
    rig.renew(&lease, json!({})).expect(200);
    rig.release(&lease);
    rig.put("/maintenance", json!({})).expect(200);

    rig.delete("/maintenance").expect(200);
    rig.ready().lease(json!({"count": 2}));
}

#[test]
fn a_restart_during_maintenance_does_not_touch_the_driver() {
    let mut rig = Rig::start(Machine::pcie(1));
    rig.put("/maintenance", json!({})).expect(200);
    let starts = rig.driver.calls("nvmlInit").len();
    rig.restart();
    rig.unready("maintenance");
    rig.put("/maintenance", json!({})).expect(200);
    assert_eq!(rig.driver.calls("nvmlInit").len(), starts);
    rig.delete("/maintenance").expect(200);
    rig.ready().lease(json!({}));
}

#[test]
fn leaving_maintenance_finds_the_machine_as_the_admin_left_it() {
    let rig = Rig::start(Machine::pcie(2));
    rig.put("/maintenance", json!({})).expect(200);
    rig.driver.update(|m| m.gpus[1].mig = Some(vec![Slice::new(0, "3g.71gb", 71_424)]));
    rig.delete("/maintenance").expect(200);
    let rig = rig.ready();
    assert_eq!(column(&rig.each("mig"), "profile"), json!([null, "3g.71gb"]));
    assert_eq!(rig.read("/machine")["warnings"], json!([]));
}

#[test]
fn maintenance_ends_a_link_check_and_a_hung_helper() {
    let rig = Rig::start(Machine::pcie(2).with(|m| m.rules.push(Rule::Hang("cuMemHostAlloc"))));
    thread::scope(|scope| {
        let check = scope.spawn(|| rig.post("/peers/check", json!({})));
        until("the check hangs", || rig.driver.calls("stuck").len() == 1);
        rig.driver.update(|m| m.rules.push(Rule::Hang("nvmlDeviceGetMemoryInfo_v2")));
        until("the helper hangs", || rig.driver.calls("stuck").len() >= 2);
        rig.put("/maintenance", json!({})).expect(200);
        assert!(rig.driver.openers().is_empty());
        assert!(check.join().unwrap().problem(503, "unavailable").contains("interrupted"));
    });
}
