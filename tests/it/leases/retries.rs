//! Idempotency keys.

use serde_json::json;

use super::one_gpu;
use crate::support::Server;

#[test]
fn d3_a_retry_gets_the_same_lease_and_token_also_after_a_restart() {
    let mut server = Server::demo();
    let caller = server.with("Idempotency-Key", "job-812");
    let first = caller.lease(json!({"count": 2, "ttl_s": 600}));
    let again = caller.call("POST", "/lease", r#"{ "ttl_s": 600, "count": 2 }"#).expect(201);
    server.restart();
    let after_restart = caller.lease(json!({"count": 2, "ttl_s": 600}));

    for repeat in [again, after_restart] {
        for field in ["id", "lease_token", "fence", "devices"] {
            assert_eq!(repeat[field], first[field], "{field}");
        }
    }
    let listed = server.get("/leases");
    assert_eq!(listed.json["leases"].as_array().unwrap().len(), 1);
    assert!(!listed.text.contains("job-812"));
}

#[test]
fn a_repeat_shows_the_lease_as_it_now_is() {
    let mut server = one_gpu();
    let caller = server.with("Idempotency-Key", "once");
    let lease = caller.lease(json!({}));
    server.release(&lease);
    server.restart();
    let repeat = caller.lease(json!({}));
    assert_eq!((&repeat["id"], &repeat["state"]), (&lease["id"], &json!("released")));
    assert_eq!(server.read("/devices/0")["state"], "free");
}

#[test]
fn a_key_serves_one_body() {
    let server = Server::demo();
    let caller = server.with("Idempotency-Key", "once");
    let lease = caller.lease(json!({"count": 1}));
    caller.post("/lease", json!({"count": 2})).problem(422, "idempotency_conflict");
    server.release(&lease);
    caller.post("/lease", json!({"count": 2})).problem(422, "idempotency_conflict");
}

#[test]
fn a_refusal_is_not_remembered() {
    let server = one_gpu();
    let caller = server.with("Idempotency-Key", "patient");
    let holder = server.lease(json!({}));
    caller.post("/lease", json!({})).problem(409, "busy");
    caller.post("/lease", json!({"wait_s": 1})).problem(409, "busy");
    server.release(&holder);
    assert_eq!(caller.lease(json!({}))["state"], "active");
}
