//! Each bad request gets a problem document that names the field, and changes nothing.

use serde_json::{Map, Value, json};

use crate::support::Server;

#[test]
fn a_bad_field_is_named() {
    let server = Server::demo();
    let many_labels: Map<_, _> = (0..17).map(|n| (n.to_string(), Value::from(""))).collect();
    for (body, field) in [
        (json!({"gpus": 1}), "gpus"),
        (json!({"count": 0}), "count"),
        (json!({"count": -1}), "count"),
        (json!({"count": 1.5}), "count"),
        (json!({"count": "2"}), "count"),
        (json!({"count": 1, "devices": [0]}), "devices"),
        (json!({"devices": []}), "devices"),
        (json!({"devices": [0, "0"]}), "devices"),
        (json!({"devices": [true]}), "devices"),
        (json!({"mode": "fast"}), "mode"),
        (json!({"connectivity": "pcie"}), "connectivity"),
        (json!({"ids": "name"}), "ids"),
        (json!({"min_compute_capability": "hopper"}), "min_compute_capability"),
        (json!({"model": ""}), "model"),
        (json!({"share_mib": 0}), "share_mib"),
        (json!({"share_mib": 100, "count": 2}), "share_mib"),
        (json!({"ttl_s": 0}), "ttl_s"),
        (json!({"ttl_s": 604_801}), "ttl_s"),
        (json!({"max_duration_s": u64::MAX}), "max_duration_s"),
        (json!({"idle_timeout_s": 0}), "idle_timeout_s"),
        (json!({"wait_s": 3601}), "wait_s"),
        (json!({"priority": i32::MIN}), "priority"),
        (json!({"holder": "x".repeat(257)}), "holder"),
        (json!({"labels": {"team": 7}}), "labels.team"),
        (json!({"labels": {"a=b": ""}}), "labels"),
        (json!({"labels": many_labels}), "labels"),
    ] {
        for path in ["/lease", "/placement"] {
            let detail = server.post(path, body.clone()).problem(400, "invalid_request");
            assert!(detail.contains(field), "{body} gave: {detail}");
        }
    }
    assert_eq!(server.read("/leases?state=all")["leases"], json!([]));
}

#[test]
fn a_body_that_is_not_one_json_object_is_refused() {
    let server = Server::demo();
    let deep = format!(r#"{{"labels":{}"#, "[".repeat(10_000));
    let bodies: [&[u8]; _] = [
        b"count=1",
        b"[1]",
        b"null",
        b"{",
        b"{}{}",
        br#"{"count":1,"count":2}"#,
        b"\xff\x00",
        deep.as_bytes(),
    ];
    for body in bodies {
        server.call("POST", "/lease", body).problem(400, "invalid_request");
    }
    let unquoted = server.call("POST", "/lease", "{count:1}").problem(400, "invalid_request");
    assert!(unquoted.contains("double quotes"), "{unquoted}");
    server.call("POST", "/lease", " ".repeat(65_537)).problem(413, "too_large");
    assert_eq!(server.read("/leases?state=all")["leases"], json!([]));
}

#[test]
fn a_bad_query_is_named() {
    let server = Server::demo();
    for (path, field) in [
        ("/leases?limit=0", "limit"),
        ("/leases?state=running", "state"),
        ("/leases?label=team", "label"),
        ("/leases?after=7", "after"),
        ("/leases?since=yesterday", "since"),
        ("/leases?user=me", "user"),
        ("/devices?available=maybe", "available"),
    ] {
        let detail = server.get(path).problem(400, "invalid_request");
        assert!(detail.contains(field), "{path} gave: {detail}");
    }
    // Ignoring it would grant one device where two were meant.
    assert!(
        server.post("/lease?count=2", json!({})).problem(400, "invalid_request").contains("count")
    );
}

#[test]
fn an_admins_order_is_not_carried_out_with_part_of_it_ignored() {
    let server = Server::demo();
    for (method, path, body, field) in [
        ("PUT", "/devices/0/cordon?reason=fan", "", "reason"),
        ("PUT", "/maintenance?reason=fan", "", "reason"),
        ("POST", "/peers/check?devices=0", "", "devices"),
        ("POST", "/peers/check", r#"{"devices": [0]}"#, "devices"),
    ] {
        let detail = server.call(method, path, body).problem(400, "invalid_request");
        assert!(detail.contains(field), "{path} gave: {detail}");
    }
}

#[test]
fn the_plus_of_an_offset_needs_no_escape() {
    let server = Server::demo();
    let since = |time: &str| server.read(&format!("/usage?since={time}"))["since"].take();
    assert_eq!(since("2020-01-05T10:00:00+01:00"), "2020-01-05T09:00:00Z");
    assert_eq!(since("2020-01-05%2010:00:00-01:00"), "2020-01-05T11:00:00Z");
    server.read("/leases?since=2020-01-05T10:00:00+00:00");
}

#[test]
fn the_frameworks_own_errors_are_problem_documents() {
    let server = Server::demo();
    server.get("/gpus").problem(404, "not_found");
    server.get("/leases/7").problem(404, "not_found");
    server.get("/leases/019b5a3c-7e10-7c42-9d1e-5f0a8b6c2d34").problem(404, "not_found");
    server.get("/devices/%ff").problem(400, "invalid_request");
    let wrong_method = server.get("/lease");
    wrong_method.problem(405, "invalid_request");
    assert_eq!(wrong_method.header("allow"), "POST");
}
