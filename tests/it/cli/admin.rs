//! The commands that change the machine.

use serde_json::json;

use super::rig::*;
use crate::support::stand_in::{CopyFault, Machine, StandIn};
use crate::support::{Launch, Server, column, until};

#[test]
fn the_mode_is_shown_and_set() {
    let server = Server::demo();
    assert_has(&ask(&server, "mode"), &["Mode safe", "May time out 7"]);
    assert_has(&ask(&server, "mode unsafe"), &["Mode unsafe"]);
    assert_eq!(server.read("/machine")["mode"], "unsafe");
}

#[test]
fn cordons_are_set_together_or_not_at_all() {
    let server = Server::demo();
    let cordoned =
        || column(&server.read("/devices?available=false&mode=safe")["devices"], "index");
    refused(&server, "cordon 0 99", 1);
    assert_eq!(cordoned(), json!([]));
    assert_has(
        &ask(&server, "cordon 0,1 2 --reason fan"),
        &["GPU 2 is free; cordoned by", ": fan"],
    );
    assert_eq!(cordoned(), json!([0, 1, 2]));
    assert_eq!(
        column(&ask_json(&server, "uncordon 0 2")["devices"], "cordon"),
        json!([null, null])
    );
    assert_eq!(cordoned(), json!([1]));
}

#[test]
fn maintenance_tells_of_leases_and_holds_jobs_back() {
    let server = Server::demo();
    server.lease(json!({}));
    assert_eq!(ask(&server, "maintenance"), "maintenance is off\n");
    assert_has(&ask(&server, "maintenance on --reason MIG"), &["is on", ": MIG", "1 active lease"]);
    assert_eq!(ask_json(&server, "maintenance")["active_leases"], 1);

    assert_has(&refused(&server, "run --no-wait true", 122), &["`lessor maintenance off`"]);
    assert_eq!(ask_json(&server, "maintenance off")["maintenance"], json!(null));
    ask(&server, "run true");
}

#[test]
fn a_failed_check_fails_the_command_and_shows_in_the_topology() {
    let driver = StandIn::new(Machine::pcie(2));
    let server = Launch::new().envs(driver.env()).start().ready();
    assert_has(&ask(&server, "check"), &["6 of 6 copies passed"]);
    until("both are free", || server.read("/devices?available=false")["devices"] == json!([]));

    driver.update(|machine| machine.spoil(0, 1, CopyFault::Corrupt));
    let mut check = Running::start(&mut command(&server, "check"));
    check.exits(1);
    assert_has(&check.out(), &["GPU 0 GPU 1 - failed", "5 of 6"]);
    assert_has(&ask(&server, "topology"), &["GPU0 X PHB!", "! failed `lessor check`"]);
}

#[test]
fn a_fault_is_cleared_and_a_missing_card_forgotten() {
    let driver = StandIn::new(Machine::pcie(2));
    let mut server = Launch::new().envs(driver.env()).start().ready();
    let gone = driver.uuid(1);
    driver.update(|machine| machine.gpus.truncate(1));
    server.restart();
    let server = server.ready();
    assert_has(&ask(&server, &format!("clear-fault {gone}")), &["forgotten"]);
    assert_eq!(server.read("/machine")["warnings"], json!([]));

    driver.xid(&driver.uuid(0), 79);
    until("it is faulty", || server.read("/devices/0")["health"]["status"] == "faulty");
    assert_eq!(ask_json(&server, "clear-fault 0")["health"]["status"], "healthy");
}
