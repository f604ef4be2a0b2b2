//! `/usage`.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::server_on;
use crate::support::stand_in::{Machine, StandIn};
use crate::support::{Launch, Server, eventually, text, until};

fn seconds(server: &Server, field: &str) -> f64 {
    server.read("/usage")["owners"][0][field].as_f64().unwrap() * 3600.0
}

fn between(earlier: &Value, later: &Value) -> f64 {
    let moment = |value| text(value).parse::<Timestamp>().unwrap();
    moment(later).duration_since(moment(earlier)).as_secs_f64()
}

#[test]
fn a_lease_counts_for_its_devices_and_a_share_for_its_fraction() {
    for (request, gpus) in [(json!({"count": 4}), 4.0), (json!({"share_mib": 81_152 / 4}), 0.25)] {
        let server = Server::demo();
        let lease = server.lease(request);
        until("the live lease is counted", || seconds(&server, "gpu_hours") > gpus / 2.0);
        let ended = server.release(&lease);
        let held = between(&ended["granted_at"], &ended["ended_at"]);
        assert!((seconds(&server, "gpu_hours") / gpus / held - 1.0).abs() < 0.1, "{gpus} GPUs");
    }
}

#[test]
fn idle_time_is_told_apart() {
    let driver = StandIn::new(Machine::pcie(1));
    let server = server_on(&driver);
    server.lease(json!({}));
    until("idle time is counted", || seconds(&server, "idle_gpu_hours") > 0.0);
    driver.update(|machine| machine.gpus[0].utilization_percent = 90);
    let working = || seconds(&server, "gpu_hours") - seconds(&server, "idle_gpu_hours");
    let before = working();
    until("work is not", || working() > before + 3.0);
}

#[test]
fn totals_outlive_the_pruning_of_their_leases() {
    let mut server = Launch::demo().args(["--retention-s", "1"]).start();
    let lease = server.lease(json!({"count": 7}));
    until("it has lasted", || seconds(&server, "gpu_hours") > 0.1);
    server.release(&lease);
    let total = seconds(&server, "gpu_hours");
    eventually("the lease is pruned", || {
        server.restart();
        (server.get(&format!("/leases/{}", text(&lease["id"]))).status == 404).then_some(())
    });
    assert_eq!(seconds(&server, "gpu_hours"), total);
}

#[test]
fn the_period_begins_on_the_hour() {
    let server = Server::demo();
    server.lease(json!({}));
    let past = server.read("/usage?since=2020-02-02T10:59:00-01:00");
    assert_eq!(past["since"], "2020-02-02T11:00:00Z");
    assert_eq!(past["owners"][0]["owner"], "anonymous");
    assert_eq!(server.read("/usage?since=9999-01-01T00:00:00Z")["owners"], json!([]));
    assert_eq!(server.read("/usage?since=0001-01-01T00:00:00Z")["since"], "1970-01-01T00:00:00Z");
    assert!(server.get("/usage?since=soon").problem(400, "invalid_request").contains("since"));
}

#[test]
fn csv_has_the_same_figures() {
    let server = Server::demo();
    server.release(&server.lease(json!({"count": 7})));
    let hours = server.read("/usage")["owners"][0]["gpu_hours"].as_f64().unwrap();
    let csv = server.get("/usage?format=csv");
    assert_eq!(csv.header("content-type"), "text/csv; charset=utf-8");
    assert_eq!(csv.text, format!("owner,gpu_hours,idle_gpu_hours\nanonymous,{hours},0\n"));
    assert!(server.get("/usage?format=xls").problem(400, "invalid_request").contains("csv"));
}
