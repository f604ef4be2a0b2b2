//! Devices, pools and modes.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Launch, Server, column, lessor, text};

fn indices(server: &Server, path: &str) -> Value {
    column(&server.read(path)["devices"], "index")
}

#[test]
fn the_mode_chooses_the_pool_and_is_stored() {
    let mut server =
        Launch::simulating(json!({"devices": [{"may_time_out": true}, {}, {}]})).start();
    let pools = json!({"mode": "safe", "safe": [1, 2], "unsafe": [1, 2, 0], "may_time_out": [0]});
    assert_eq!(server.read("/pools"), pools);
    assert_eq!(server.read("/devices/default")["index"], 1);
    assert_eq!(indices(&server, "/devices?available=true"), json!([1, 2]));
    assert_eq!(indices(&server, "/devices?mode=unsafe"), json!([1, 2, 0]));
    let slots = ["safe/0", "safe/3", "unsafe/2", "unsafe/3"];
    assert_eq!(
        slots.map(|slot| server.read(&format!("/pools/{slot}"))["index"].clone()),
        [1, 2, 0, 1]
    );
    server.post("/lease", json!({"count": 3})).problem(422, "unsatisfiable");

    server.put("/mode", json!({"mode": "unsafe"})).expect(200);
    server.restart();
    let lease = server.lease(json!({"count": 3}));
    server.put("/mode", json!({"mode": "safe"})).expect(200);
    assert_eq!(server.reread(&lease)["state"], "active");
}

#[test]
fn a_machine_with_no_safe_device_runs_unsafe_and_says_so() {
    let server = Launch::simulating(json!({"devices": [{"may_time_out": true}]})).start();
    let machine = server.read("/machine");
    assert_eq!(machine["mode"], "unsafe");
    assert_eq!(column(&machine["warnings"], "code"), json!(["no_safe_devices"]));
    assert!(server.launch.log().contains("unsafe mode"));
    server.put("/mode", json!({"mode": "safe"})).problem(409, "no_safe_devices");
    server.post("/lease", json!({"mode": "safe"})).problem(409, "no_safe_devices");
    server.get("/pools/safe/0").problem(409, "no_safe_devices");
    server.lease(json!({}));
}

#[test]
fn attributes_and_architectures_are_shown_known_or_not() {
    let server = Launch::simulating(json!({"devices": [
        {"compute_capability": "9.0", "attributes": {"ecc_enabled": true, "warp_size": 32}},
        {"compute_capability": "99.0"},
    ]}))
    .start();
    let attributes = json!({"ecc_enabled": true, "warp_size": 32});
    assert_eq!(server.read("/devices/0/attributes")["attributes"], attributes);
    let one = server.read("/devices/0/attributes/warp_size");
    assert_eq!(one, json!({"name": "warp_size", "value": 32}));
    server.get("/devices/0/attributes/colour").problem(404, "not_found");
    assert_eq!(server.read("/devices/0/arch")["known"], true);
    assert_eq!(server.read("/devices/1/arch")["known"], false);
    assert_eq!(server.read("/devices/1")["memory_mib"], Value::Null);
}

#[test]
fn only_the_named_devices_are_offered() {
    let server = Launch::demo().args(["--devices", "5,2"]).start();
    assert_eq!(indices(&server, "/devices"), json!([2, 5]));
    server.post("/lease", json!({"devices": [0]})).problem(404, "not_found");
    assert!(Launch::demo().args(["--devices", "9"]).refusal().contains("--devices"));
}

#[test]
fn a_snapshot_serves_the_machine_that_it_was_taken_of() {
    let printed = lessor().args(["snapshot", "--simulate", "demo"]).output().unwrap().stdout;
    let copy = Launch::simulating(serde_json::from_slice(&printed).unwrap()).start();
    let original = Server::demo();
    for path in ["/devices", "/peers", "/devices/3/attributes", "/machine"] {
        assert_eq!(copy.read(path), original.read(path), "{path}");
    }
}

#[test]
fn a2_a_lease_follows_its_uuid_when_an_earlier_card_vanishes() {
    let uuids = [1, 2, 3].map(|n| format!("GPU-0000000{n}-0000-0000-0000-000000000000"));
    let machine = |uuids: &[String]| json!({"devices": uuids.iter().map(|uuid| json!({"uuid": uuid})).collect::<Value>()});
    let mut server = Launch::simulating(machine(&uuids)).start();
    let lease = server.lease(json!({"devices": [1], "ids": "index"}));
    fs::write(server.launch.path("machine.json"), machine(&uuids[1..]).to_string()).unwrap();
    server.restart();

    let kept = server.reread(&lease);
    assert_eq!(kept["devices"][0]["uuid"], uuids[1]);
    assert_eq!(kept["env"]["CUDA_VISIBLE_DEVICES"], "0");
    assert_eq!(server.lease(json!({}))["devices"][0]["uuid"], uuids[2]);
    server.post("/lease", json!({})).problem(409, "busy");
    let warning = &server.read("/machine")["warnings"][0];
    assert_eq!((text(&warning["code"]), text(&warning["device"])), ("device_missing", &*uuids[0]));

    server.delete(&format!("/devices/{}/fault", uuids[0].to_lowercase())).expect(204);
    assert_eq!(server.read("/machine")["warnings"], json!([]));
}
