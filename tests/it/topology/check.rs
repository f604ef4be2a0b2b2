//! `POST /peers/check`.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::stand_in::{CopyFault, Machine, Process, Rule, Slice, code};
use crate::support::{Rig, column, text, until};

fn check(rig: &Rig) -> Vec<Value> {
    rig.post("/peers/check", json!({})).expect(200)["copies"].as_array().unwrap().clone()
}

/// The copies that failed, as `from>to`.
fn failures(copies: &[Value]) -> Vec<String> {
    let end = |end: &Value| end["index"].as_u64().map_or("host".into(), |index| index.to_string());
    let failed = copies.iter().filter(|copy| copy["check"]["status"] != "passed");
    failed.map(|copy| format!("{}>{}", end(&copy["source"]), end(&copy["destination"]))).collect()
}

fn stalled_check(rig: &Rig) -> TcpStream {
    let address = rig.url.trim_start_matches("http://");
    let mut caller = TcpStream::connect(address).unwrap();
    write!(caller, "POST /peers/check HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
    until("the child is in the driver", || !rig.driver.calls("stuck").is_empty());
    caller
}

fn wait_until_free(rig: &Rig) {
    until("every device is free", || {
        rig.each("state").as_array().unwrap().iter().all(|state| state == "free")
    });
    until("no context is left", || rig.driver.contexts().is_empty());
    assert_eq!(rig.read("/leases")["leases"], json!([]));
}

#[test]
fn every_promised_link_is_copied_over_and_the_devices_are_free_afterwards() {
    let rig = Rig::start(Machine::pcie(3).with(|m| m.promise(2, 0, false)));
    let estimates = rig.read("/peers")["gb_per_s"].clone();
    let copies = check(&rig);
    assert_eq!((copies.len(), failures(&copies)), (6 + 5, vec![]));
    assert!(copies.iter().all(|copy| copy["check"]["gb_per_s"].as_f64().unwrap() > 0.0));
    assert_eq!(rig.driver.calls("cuCtxEnablePeerAccess").len(), 5);
    assert_eq!(rig.driver.calls("cuMemPoolSetAccess").len(), 5);

    let peers = rig.read("/peers");
    assert_eq!(column(&peers["checks"][2], "status"), json!([null, "passed", null]));
    assert_eq!(peers["host_checks"][2]["to_host"]["status"], "passed");
    assert_eq!(peers["gb_per_s"], estimates);
    wait_until_free(&rig);
}

#[test]
fn busy_devices_are_skipped_named_and_given_no_context() {
    let rig = Rig::start(Machine::pcie(5).with(|m| {
        m.gpus[2].compute.push(Process::new(4242, 900));
        m.gpus[4].compute_mode = 2;
    }));
    rig.lease(json!({"devices": [0]}));
    let report = rig.post("/peers/check", json!({})).expect(200);
    assert_eq!(column(&report["skipped"], "index"), json!([0, 2, 4]));
    assert_eq!(report["skipped"][0]["code"], "leased");
    assert_eq!(report["skipped"][1]["code"], "occupied");
    assert_eq!(report["copies"].as_array().unwrap().len(), 4 + 2);

    let retained = rig.driver.calls("cuDevicePrimaryCtxRetain");
    let touched: BTreeSet<_> = retained.into_iter().map(|call| call.arguments).collect();
    assert_eq!(touched, [1, 3].map(|index| rig.driver.uuid(index)).into());
}

#[test]
fn b9_a_corrupting_pair_loses_its_access_across_restarts_until_it_passes() {
    let rig = Rig::start(Machine::pcie(4).with(|m| {
        m.bridge(0, 1, 4);
        m.bridge(2, 3, 2);
        m.spoil(0, 1, CopyFault::Corrupt);
    }));
    let best_pair = |rig: &Rig| {
        wait_until_free(rig);
        column(&rig.post("/placement", json!({"count": 2})).expect(200)["devices"], "index")
    };
    assert_eq!(best_pair(&rig), json!([0, 1]));
    assert_eq!(failures(&check(&rig)), ["0>1"]);
    let link = rig.read("/devices/0/peers/1");
    assert_eq!(link["access"], false);
    assert!(text(&link["check"]["detail"]).contains("came back wrong"), "{link}");
    assert_eq!(best_pair(&rig), json!([2, 3]));

    let rig = rig.restarted();
    assert_eq!(rig.read("/devices/0/peers/1"), link);
    assert_eq!(best_pair(&rig), json!([2, 3]));
    let needs_it = json!({"devices": [0, 1], "connectivity": "peer"});
    rig.post("/lease", needs_it).problem(422, "unsatisfiable");

    rig.driver.update(|m| m.gpus[0].peer_faults.clear());
    assert!(failures(&check(&rig)).is_empty());
    assert_eq!(rig.read("/devices/0/peers/1")["access"], true);
    assert_eq!(best_pair(&rig), json!([0, 1]));
}

#[test]
fn b9_each_kind_of_bad_copy_fails_its_own_pair_alone() {
    let rig = Rig::start(Machine::nvswitch(4).with(|m| {
        m.spoil(0, 1, CopyFault::Hang);
        m.spoil(1, 2, CopyFault::Crash);
        m.spoil(2, 0, CopyFault::Error);
        m.spoil(3, 1, CopyFault::Drop);
    }));
    let copies = check(&rig);
    assert_eq!(failures(&copies), ["0>1", "1>2", "2>0", "3>1"]);
    assert_eq!(copies.len(), 8 + 12);
    for (pair, cause) in
        [("0/peers/1", "did not end"), ("1/peers/2", "SIGSEGV"), ("2/peers/0", "error 719")]
    {
        let link = rig.read(&format!("/devices/{pair}"));
        assert!(text(&link["check"]["detail"]).contains(cause), "{link}");
    }
    wait_until_free(&rig);
}

#[test]
fn a_device_that_fails_with_the_host_brings_no_blame_on_its_pairs() {
    let rig = Rig::start(Machine::pcie(4).with(|m| {
        m.gpus[0].to_host_fault = Some(CopyFault::Corrupt);
        m.gpus[2].rules.push(Rule::Fail("cuDevicePrimaryCtxRetain", code::UNKNOWN));
    }));
    let copies = check(&rig);
    assert_eq!(failures(&copies), ["host>0", "0>host", "host>2", "2>host"]);
    assert_eq!(copies.len(), 8 + 2);
    assert_eq!(rig.read("/devices/1/peers/0")["check"], json!(null));
}

#[test]
fn a_device_that_corrupts_copies_with_the_host_is_faulty_and_one_that_refuses_is_not() {
    let rig = Rig::start(Machine::pcie(2).with(|m| {
        m.gpus[0].to_host_fault = Some(CopyFault::Corrupt);
        m.gpus[1].rules.push(Rule::Fail("cuDevicePrimaryCtxRetain", code::UNKNOWN));
    }));
    check(&rig);
    let rig = rig.restarted();
    assert_eq!(column(&rig.each("health"), "status"), json!(["faulty", "healthy"]));
    assert!(text(&rig.device(0)["health"]["reason"]).contains("came back wrong"));
    assert_eq!(rig.delete("/devices/0/fault").expect(200)["available"], true);
}

#[test]
fn cudas_limit_of_eight_peers_fails_no_pair() {
    let rig = Rig::start(Machine::pcie(10).with(|m| {
        (1..10).for_each(|from| (0..10).for_each(|to| m.promise(from, to, false)));
    }));
    let copies = check(&rig);
    assert_eq!((copies.len(), failures(&copies)), (20 + 9, vec![]));
}

#[test]
fn a5_mig_slices_are_skipped() {
    let cut = |m: &mut Machine| m.gpus[0].mig = Some(vec![Slice::new(0, "1g.18gb", 16_384)]);
    let report = Rig::start(Machine::pcie(3).with(cut)).post("/peers/check", json!({})).expect(200);
    assert_eq!(report["copies"].as_array().unwrap().len(), 4 + 2);
    assert_eq!(column(&report["skipped"], "code"), json!(["mig"]));

    let only_slices = Rig::start(Machine::pcie(1).with(cut));
    only_slices.post("/peers/check", json!({})).problem(422, "unsatisfiable");
}

#[test]
fn a_check_holds_its_devices_and_lets_go_when_its_caller_hangs_up() {
    let rig = Rig::start(Machine::pcie(2).with(|m| m.rules.push(Rule::Stall("cuMemHostAlloc"))));
    let caller = stalled_check(&rig);
    rig.post("/lease", json!({})).problem(409, "busy");
    rig.post("/peers/check", json!({})).problem(409, "busy");

    drop(caller);
    wait_until_free(&rig);
    assert_eq!(rig.driver.calls("cuDevicePrimaryCtxRetain").len(), 1);
    assert_eq!(rig.read("/peers")["host_checks"][0]["from_host"], json!(null));
}

#[test]
fn a_check_that_dies_with_the_server_keeps_no_device() {
    let mut rig =
        Rig::start(Machine::pcie(2).with(|m| m.rules.push(Rule::Stall("cuMemHostAlloc"))));
    let _caller = stalled_check(&rig);
    rig.kill();
    wait_until_free(&rig.restarted());
}
