//! What a request is given.

use std::thread;

use serde_json::json;

use super::{indices, one_gpu};
use crate::support::{Launch, Server, column, text};

fn mixed_machine() -> Server {
    Launch::simulating(json!({"devices": [
        {"name": "Tesla V100", "memory_mib": 16_000, "compute_capability": "7.0"},
        {"name": "NVIDIA H100", "memory_mib": 81_000, "compute_capability": "9.0"},
        {"name": "NVIDIA B200", "memory_mib": 183_000, "compute_capability": "10.0"},
        {"name": "RTX 4090", "memory_mib": 24_000, "may_time_out": true},
    ]}))
    .start()
}

#[test]
fn a_grant_carries_all_that_a_job_needs() {
    let server = Server::demo();
    let reply = server.post("/lease", json!({"count": 2, "holder": "ci", "labels": {"a": "b"}}));
    assert_eq!(reply.header("location"), format!("/leases/{}", text(&reply.json["id"])));
    let lease = reply.expect(201);
    let uuids = [0, 1].map(|place| text(&lease["devices"][place]["uuid"])).join(",");
    let env = json!({
        "CUDA_VISIBLE_DEVICES": uuids,
        "NVIDIA_VISIBLE_DEVICES": uuids,
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
    });
    assert_eq!(lease["env"], env);
    assert_eq!([&lease["state"], &lease["owner"], &lease["holder"]], ["active", "anonymous", "ci"]);
    assert_eq!((&lease["labels"], &lease["ttl_s"]), (&json!({"a": "b"}), &json!(3600)));

    let device = server.read(&format!("/devices/{}", lease["devices"][0]["index"]));
    assert_eq!((&device["state"], &device["available"]), (&json!("leased"), &json!(false)));
    assert_eq!(device["leases"][0]["id"], lease["id"]);
    assert!(server.reread(&lease).get("lease_token").is_none());
}

#[test]
fn a_body_is_json_whatever_its_type_and_may_be_absent() {
    let server = Server::demo();
    let as_curl = server.with("Content-Type", "application/x-www-form-urlencoded");
    for (body, count) in [(r#"{"count":2}"#, 2), ("", 1), ("\u{feff}{\"count\": 3}\r\n", 3)] {
        assert_eq!(as_curl.call("POST", "/leases", body).expect(201)["request"]["count"], count);
    }
}

#[test]
fn devices_go_by_any_of_their_names() {
    let server = Server::demo();
    let uuid = text(&server.read("/devices/2")["uuid"]).to_owned();
    let names = [
        json!(2),
        json!("2"),
        json!(uuid.to_uppercase()),
        json!(uuid[..14]),
        json!("0000:4E:00.0"),
    ];
    for name in names {
        let lease = server.lease(json!({"devices": [name], "ids": "index"}));
        assert_eq!(lease["env"]["CUDA_VISIBLE_DEVICES"], "2");
        server.release(&lease);
    }
    assert_eq!(indices(&server.lease(json!({"devices": ["default"]}))), json!([0]));
    server.post("/lease", json!({"devices": [8]})).problem(404, "not_found");
    server.post("/lease", json!({"devices": ["GPU-"]})).problem(400, "invalid_request");
}

#[test]
fn filters_narrow_the_choice() {
    let server = mixed_machine();
    for (request, index) in [
        (json!({}), 2),
        (json!({"model": "v100"}), 0),
        (json!({"min_memory_mib": 20_000}), 1),
        (json!({"min_compute_capability": "9.1"}), 2),
    ] {
        let lease = server.lease(request.clone());
        assert_eq!(indices(&lease), json!([index]), "{request}");
        server.release(&lease);
    }
}

#[test]
fn what_can_never_be_granted_names_the_nearest_miss() {
    let server = mixed_machine();
    let refusal = server.post("/lease", json!({"model": "4090", "queue": true}));
    assert!(refusal.problem(422, "unsatisfiable").contains("unsafe"));
    assert_eq!(column(&refusal.json["rejected"], "index"), json!([0, 1, 2, 3]));

    let lease = server.lease(json!({"model": "4090", "mode": "unsafe"}));
    assert_eq!(column(&lease["warnings"], "code"), json!(["may_time_out"]));
}

#[test]
fn a_taken_device_is_busy_until_it_is_released() {
    let server = one_gpu();
    let first = server.lease(json!({}));
    let refusal = server.post("/lease", json!({}));
    refusal.problem(409, "busy");
    assert!(refusal.header("retry-after").parse::<u32>().unwrap() >= 1);

    server.release(&first);
    let second = server.lease(json!({}));
    assert!(second["fence"].as_u64() > first["fence"].as_u64());
    assert!(text(&second["id"]) > text(&first["id"]));
}

#[test]
fn callers_who_race_get_a_device_each() {
    let server = Server::demo();
    let replies = thread::scope(|scope| {
        let callers = [(); 24].map(|()| scope.spawn(|| server.post("/lease", json!({}))));
        callers.map(|caller| caller.join().unwrap())
    });
    let granted = replies.iter().filter(|reply| reply.status == 201);
    let mut taken: Vec<_> =
        granted.map(|reply| indices(&reply.json)[0].as_u64().unwrap()).collect();
    taken.sort_unstable();
    assert_eq!(taken, [0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn shares_fill_a_device_and_keep_exclusive_leases_out() {
    let server = one_gpu();
    let shares = [10_000, 14_000].map(|mib| server.lease(json!({"share_mib": mib})));
    let device = server.read("/devices/0");
    assert_eq!(device["state"], "shared");
    assert_eq!(column(&device["leases"], "share_mib"), json!([10_000, 14_000]));
    server.post("/lease", json!({"share_mib": 1})).problem(409, "busy");
    server.release(&shares[0]);
    server.post("/lease", json!({})).problem(409, "busy");
    server.post("/lease", json!({"share_mib": 24_001})).problem(422, "unsatisfiable");
}

#[test]
fn a_cordon_stops_new_grants_and_outlives_a_restart() {
    let mut server = one_gpu();
    let lease = server.lease(json!({}));
    server.put("/devices/0/cordon", json!({"reason": "loud fan"})).expect(200);
    server.renew(&lease, json!({})).expect(200);
    server.release(&lease);
    server.restart();

    assert_eq!(server.read("/devices/0")["cordon"]["reason"], "loud fan");
    assert!(server.post("/lease", json!({})).problem(409, "busy").contains("loud fan"));
    let waiter = server.post("/lease", json!({"queue": true})).expect(202);
    server.delete("/devices/0/cordon").expect(200);
    assert_eq!(server.reread(&waiter)["state"], "active");
}

#[test]
fn an_owner_has_the_default_quota_but_for_its_own_entry() {
    let quotas = "[quota]\nmax_devices = 1\nmax_queued = 1\nmax_duration_s = 600\n\
                  [owners.anonymous]\nmax_devices = 2\n";
    let server = Launch::demo().config(quotas).start();
    assert!(
        server.post("/lease", json!({"count": 3})).problem(429, "over_limit").contains("count")
    );
    server.post("/lease", json!({"max_duration_s": 601})).problem(429, "over_limit");
    assert_eq!(server.lease(json!({"count": 2}))["request"]["max_duration_s"], 600);

    assert_eq!(server.post("/lease", json!({"queue": true})).expect(202)["queue"]["code"], "quota");
    server.post("/lease", json!({"queue": true})).problem(429, "over_limit");
}
