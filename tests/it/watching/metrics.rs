//! `/metrics` and `/readings`.

use ring::digest::{SHA256, digest};
use serde_json::json;

use super::server_on;
use crate::support::stand_in::{Machine, Process, StandIn};
use crate::support::{Launch, Server, eventually, until};

fn metric(server: &Server, series: &str) -> Option<f64> {
    let prefix = format!("lessor_{series} ");
    server.get("/metrics").text.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
}

#[track_caller]
fn expect(server: &Server, values: &[(&str, f64)]) {
    for &(series, value) in values {
        assert_eq!(metric(server, series), Some(value), "{series}");
    }
}

#[test]
fn leases_are_counted_from_request_to_end() {
    let server = Server::demo();
    let lease = server.lease(json!({"devices": [0, 1]}));
    server.renew(&lease, json!({})).expect(200);
    server.post("/lease", json!({"devices": [0], "queue": true})).expect(202);
    expect(
        &server,
        &[
            (r#"leases{state="active"}"#, 1.0),
            (r#"leases{state="queued"}"#, 1.0),
            (r#"devices{state="leased",health="healthy"}"#, 2.0),
            (r#"devices{state="free",health="faulty"}"#, 0.0),
            ("devices_available", 5.0),
            ("queue_wait_seconds_count", 1.0),
            ("queue_wait_seconds_sum", 0.0),
        ],
    );
    let waited = metric(&server, "queue_longest_wait_seconds").unwrap();
    server.release(&lease);
    expect(
        &server,
        &[
            (r#"leases_ended_total{state="released"}"#, 1.0),
            (r#"leases_ended_total{state="expired"}"#, 0.0),
            ("queue_longest_wait_seconds", 0.0),
            ("queue_wait_seconds_count", 2.0),
            ("grant_duration_seconds_count", 1.0),
        ],
    );
    assert!(0.0 < waited && waited <= metric(&server, "queue_wait_seconds_sum").unwrap());
    assert!(metric(&server, "commit_duration_seconds_count").unwrap() >= 4.0);
}

#[test]
fn gpu_seconds_rise_while_a_lease_lasts_and_end_at_its_usage() {
    let server = Server::demo();
    let lease = server.lease(json!({"count": 4}));
    let seconds = || metric(&server, r#"gpu_seconds_total{owner="anonymous"}"#);
    until("a live lease is booked", || seconds() > Some(0.0));
    server.release(&lease);
    let hours = server.read("/usage")["owners"][0]["gpu_hours"].as_f64().unwrap();
    assert!((seconds().unwrap() - hours * 3600.0).abs() < 0.01);
}

#[test]
fn callers_cannot_invent_labels() {
    let server = Server::demo();
    for index in 0..3 {
        server.read(&format!("/devices/{index}"));
        server.get(&format!("/nowhere/{index}"));
        server.call("PATCH", "/mode", "");
    }
    server.get("/devices/99");
    expect(
        &server,
        &[
            (r#"http_requests_total{method="GET",route="/devices/{device}",status="200"}"#, 3.0),
            (r#"http_requests_total{method="GET",route="/devices/{device}",status="404"}"#, 1.0),
            (r#"http_requests_total{method="GET",route="other",status="404"}"#, 3.0),
            (r#"http_requests_total{method="other",route="/mode",status="405"}"#, 3.0),
        ],
    );
}

#[test]
fn owners_beyond_the_limit_share_one_series() {
    let server = Server::demo();
    let names = Vec::from_iter((0..260).map(|number| format!("owner-{number}")));
    let record = |name: &String| {
        let sha256 = hex::encode(digest(&SHA256, name.as_bytes()));
        json!({"name": name, "role": "user", "created_at": "2026-01-01T00:00:00Z", "sha256": sha256})
    };
    let tokens = json!({"tokens": Vec::from_iter(names.iter().map(record))});
    std::fs::write(server.launch.path("state/tokens.json"), tokens.to_string()).unwrap();
    for name in &names {
        let owner = server.with("Authorization", &format!("Bearer {name}"));
        until("the token is in force", || owner.get("/caller").status == 200);
        owner.release(&owner.lease(json!({})));
    }
    assert_eq!(server.get("/metrics").text.matches("lessor_gpu_seconds_total{").count(), 257);
    assert!(metric(&server, r#"gpu_seconds_total{owner="(others)"}"#).is_some());
    assert_eq!(server.read("/usage")["owners"].as_array().unwrap().len(), 260);
}

#[test]
fn a_device_shows_what_the_driver_says() {
    let driver = StandIn::new(Machine::pcie(1).with_each(|gpu| {
        gpu.compute.push(Process::new(4242, 1024));
        gpu.utilization_percent = 75;
    }));
    let server = server_on(&driver);
    let of_device =
        |name| metric(&server, &format!(r#"device_{name}{{index="0",uuid="{}"}}"#, driver.uuid(0)));
    let usage = &server.read("/devices/0")["usage"];
    assert_eq!(of_device("utilization_ratio"), Some(0.75));
    assert_eq!(
        of_device("memory_used_bytes"),
        usage["memory_used_mib"].as_f64().map(|mib| mib * 1_048_576.0)
    );
    assert_eq!(of_device("temperature_celsius").unwrap(), usage["temperature_c"].as_f64().unwrap());
    assert_eq!(of_device("power_watts").unwrap(), usage["power_w"]);
    assert!(of_device("sample_age_seconds").is_some());

    driver.update(|machine| machine.gpus[0].utilization_percent = 20);
    let readings = eventually("a later reading is kept", || {
        let readings = server.read("/readings")["devices"][0]["readings"].as_array()?.clone();
        (readings.last()?["utilization_percent"] == 20).then_some(readings)
    });
    assert_eq!(readings[0]["utilization_percent"], 75);
}

#[test]
fn what_is_unknown_has_no_series() {
    assert!(!Server::demo().get("/metrics").text.contains("lessor_device_power_watts{"));
}

#[test]
fn the_last_sample_of_a_failed_driver_shows_only_its_age() {
    let driver = StandIn::new(Machine::pcie(1));
    let server = server_on(&driver);
    driver.update(Machine::fail_everything);
    until("the failure is seen", || metric(&server, "ready") == Some(0.0));
    let text = server.get("/metrics").text;
    assert!(text.contains("lessor_device_sample_age_seconds{"));
    assert!(!text.contains("lessor_device_utilization_ratio{"));
}

#[test]
fn a_server_with_no_driver_is_still_scraped() {
    let driver = StandIn::new(Machine::pcie(1).with(Machine::use_stubs));
    expect(
        &Launch::new().envs(driver.env()).start(),
        &[("ready", 0.0), ("devices_available", 0.0)],
    );
}
