//! The closest nodes, and `/placement`, on the demo machine.

use serde_json::{Value, json};

use crate::support::{Server, column, text};

fn closest(server: &Server, path: &str) -> Value {
    column(&server.read(path)["nodes"], "index")
}

#[test]
fn nodes_come_by_falling_speed_then_the_host_then_those_beyond_it() {
    let server = Server::demo();
    let nodes = &server.read("/nodes/0/closest")["nodes"];
    assert_eq!(column(nodes, "index"), json!([0, 2, 1, 3, 4, null, 5, 6, 7]));
    assert_eq!(nodes[5]["kind"], "host");
    assert_eq!((&nodes[1]["link"], &nodes[1]["gb_per_s"]), (&json!("NV6"), &json!(120.0)));
    assert_eq!(closest(&server, "/nodes/host/closest"), json!([null, 0, 1, 2, 3, 4, 5, 6, 7]));
    assert_eq!(column(&server.read("/devices/0/peers")["peers"], "index"), json!([1, 2, 3, 4]));
}

#[test]
fn the_ring_policy_takes_the_next_indices_then_the_host() {
    let order = closest(&Server::demo(), "/nodes/6/closest?policy=ring");
    assert_eq!(order, json!([6, 7, null, 0, 1, 2, 3, 4, 5]));
}

#[test]
fn the_ith_node_wraps_round() {
    let server = Server::demo();
    let uuid = server.read("/devices/3")["uuid"].clone();
    for (ith, index) in [(0, 3), (1, 1), (9, 3), (10, 1)] {
        assert_eq!(server.read(&format!("/nodes/{}/closest/{ith}", text(&uuid)))["index"], index);
    }
    assert_eq!(server.read("/nodes/7/closest/1?policy=ring")["kind"], "host");
}

#[test]
fn a_wrong_node_place_or_policy_is_refused() {
    let server = Server::demo();
    server.get("/nodes/8/closest").problem(404, "not_found");
    server.get("/devices/0/peers/8").problem(404, "not_found");
    server.get("/nodes/0/closest/-1").problem(400, "invalid_request");
    let detail = server.get("/nodes/0/closest?policy=far").problem(400, "invalid_request");
    assert!(detail.contains("ring"), "{detail}");
}

#[test]
fn a_placement_grants_nothing_and_is_what_a_lease_then_gets() {
    let (server, request) = (Server::demo(), json!({"count": 4, "mode": "unsafe"}));
    let preview = server.post("/placement", request.clone()).expect(200);
    assert_eq!(server.read("/leases")["leases"], json!([]));
    let lease = server.lease(request);
    assert_eq!(
        (&lease["devices"], &lease["placement"]),
        (&preview["devices"], &preview["placement"])
    );
    assert_eq!(lease["placement"]["exact"], true);
}

#[test]
fn a_lease_lists_its_devices_in_the_order_of_its_ring() {
    let server = Server::demo();
    let lease = server.lease(json!({"count": 6, "connectivity": "nvlink", "ids": "index"}));
    let ring: Vec<_> = text(&lease["env"]["CUDA_VISIBLE_DEVICES"]).split(',').collect();
    let hops = ring.iter().zip(ring.iter().cycle().skip(1)).map(|(from, to)| {
        server.read(&format!("/devices/{from}/peers/{to}"))["gb_per_s"].as_f64().unwrap()
    });
    assert_eq!(hops.reduce(f64::min), Some(40.0));
    assert_eq!(lease["placement"]["ring_gb_per_s"], 40.0);
}

#[test]
fn a_placement_says_why_each_other_device_was_left_out() {
    let server = Server::demo();
    server.lease(json!({"devices": [0], "holder": "trainer"}));
    server.put("/devices/4/cordon", json!({"reason": "fan"})).expect(200);
    let preview = server.post("/placement", json!({"count": 2})).expect(200);
    assert_eq!(column(&preview["devices"], "index"), json!([1, 3]));
    let rejected = &preview["rejected"];
    assert_eq!(column(rejected, "index"), json!([0, 2, 4, 5, 6, 7]));
    let codes =
        json!(["leased", "outranked", "cordoned", "outranked", "outranked", "may_time_out"]);
    assert_eq!(column(rejected, "code"), codes);
    assert!(text(&rejected[0]["detail"]).contains("trainer"));
}

#[test]
fn a_placement_meets_the_same_errors_as_a_lease() {
    let server = Server::demo();
    server.lease(json!({"devices": [0, 1]}));
    for (request, status, code) in [
        (json!({"count": 2, "connectivity": "best"}), 409, "busy"),
        (json!({"count": 5, "connectivity": "peer"}), 422, "unsatisfiable"),
    ] {
        let [preview, lease] =
            ["/placement", "/lease"].map(|path| server.post(path, request.clone()));
        assert_eq!(preview.problem(status, code), lease.problem(status, code));
    }
}
