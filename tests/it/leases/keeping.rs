//! Renewing, releasing, revoking and lapsing.

use serde_json::{Value, json};

use super::one_gpu;
use crate::support::{Server, text};

fn path(lease: &Value) -> String {
    format!("/leases/{}", text(&lease["id"]))
}

fn ended(server: &Server, lease: &Value) -> Value {
    server.read(&format!("{}?wait_s=60&state=active", path(lease)))
}

#[test]
fn a_renewal_sets_the_time_left() {
    let server = one_gpu();
    let lease = server.lease(json!({"ttl_s": 5000, "max_duration_s": 9000}));
    let renewed = server.renew(&lease, json!({"ttl_s": 1000})).expect(200);
    assert!((900.0..=1000.0).contains(&renewed["expires_in_s"].as_f64().unwrap()), "{renewed}");
    assert_eq!(server.renew(&lease, json!({})).expect(200)["ttl_s"], 1000);

    let longer = server.renew(&lease, json!({"max_duration_s": 20_000})).expect(200);
    assert!(text(&longer["ends_by"]) > text(&lease["ends_by"]));
    server.renew(&lease, json!({"max_duration_s": 100})).problem(400, "invalid_request");
}

#[test]
fn only_its_token_renews_or_releases_an_anonymous_lease() {
    let server = Server::demo();
    let (lease, other) = (server.lease(json!({})), server.lease(json!({})));
    for caller in [(*server).clone(), server.holding(&other), server.with("Lease-Token", "x")] {
        caller.post(&format!("{}/renew", path(&lease)), json!({})).problem(403, "forbidden");
        caller.delete(&path(&lease)).problem(403, "forbidden");
    }
    assert_eq!(server.reread(&lease)["state"], "active");
}

#[test]
fn a_release_can_be_repeated() {
    let server = one_gpu();
    let lease = server.lease(json!({}));
    let released = server.release(&lease);
    assert_eq!(released["state"], "released");
    assert_eq!(server.release(&lease), released);
    assert_eq!(server.reread(&lease), released);
}

#[test]
fn a_revoked_holder_learns_it_at_its_renewal() {
    let server = one_gpu();
    let lease = server.lease(json!({}));
    assert_eq!(
        server.delete(&format!("{}?force=true", path(&lease))).expect(200)["state"],
        "revoked"
    );
    assert!(server.renew(&lease, json!({})).problem(410, "lease_ended").contains("revoked"));
    assert_eq!(server.read("/devices/0")["state"], "free");
}

#[test]
fn max_duration_ends_a_lease_whatever_its_ttl() {
    let server = one_gpu();
    let lease = server.lease(json!({"ttl_s": 600, "max_duration_s": 1}));
    let ended = ended(&server, &lease);
    assert_eq!(ended["state"], "expired");
    assert!(text(&ended["end_reason"]).contains("max_duration_s"));
}

#[test]
fn d6_a_holder_that_wakes_late_leaves_the_new_holder_alone() {
    let server = one_gpu();
    let late = server.lease(json!({"ttl_s": 1}));
    assert_eq!(ended(&server, &late)["state"], "expired");
    let new = server.lease(json!({}));

    assert!(server.renew(&late, json!({})).problem(410, "lease_ended").contains("expired"));
    assert_eq!(server.release(&late)["state"], "expired");
    assert_eq!(server.read("/devices/0")["leases"][0]["id"], new["id"]);
}

#[test]
fn a_lease_survives_sigkill_and_fences_go_on_rising() {
    let mut server = one_gpu();
    let lease = server.lease(json!({"holder": "naïve 作业", "labels": {"run": "7"}}));
    server.restart();

    let kept = server.renew(&lease, json!({})).expect(200);
    for field in ["fence", "devices", "env", "holder", "labels", "placement", "granted_at"] {
        assert_eq!(kept[field], lease[field], "{field}");
    }
    server.post("/lease", json!({})).problem(409, "busy");
    server.release(&lease);
    server.restart();
    assert_eq!(server.reread(&lease)["state"], "released");
    assert!(server.lease(json!({}))["fence"].as_u64() > lease["fence"].as_u64());
}
