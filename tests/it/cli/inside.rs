//! `lessor run` inside a lease that exists.

use serde_json::{Value, json};

use super::rig::*;
use crate::access::enrol;
use crate::support::{Launch, Server, text};

fn inside(server: &Server, lease: &Value, options: &str, script: &str) -> Running {
    let mut run = command(server, &format!("run --lease {} {options} sh -c", text(&lease["id"])));
    Running::start(run.arg(script).env("LESSOR_LEASE_TOKEN", text(&lease["lease_token"])))
}

#[test]
fn a_nested_run_uses_the_outer_lease_and_leaves_it() {
    let server = one_gpu();
    let script = "lessor run sh -c 'lessor run printenv LESSOR_LEASE_ID && lessor leases'";
    let printed = Running::start(shell(&server).args(["-c", script])).succeeds();
    assert_has(&printed, &[text(&newest(&server)["id"]), "active"]);
    assert_eq!(server.read("/leases?state=all")["leases"].as_array().unwrap().len(), 1);
}

#[test]
fn a_named_lease_is_renewed_and_never_released() {
    let server = one_gpu();
    let lease = server.lease(json!({"ttl_s": 9}));
    let mut job = inside(&server, &lease, "", &format!("echo began; {LINGER}"));
    job.says("began");
    await_renewal(&server, &lease);
    job.let_end();
    job.succeeds();
    assert_eq!(server.reread(&lease)["state"], "active");
}

#[test]
fn only_options_that_the_lease_does_not_meet_are_refused() {
    let server = Server::demo();
    let lease = server.lease(json!({"devices": [0, 1]}));
    for met in ["-n 2", "-d 1,0", "--model a100 --min-memory 80G --mode safe --no-wait"] {
        inside(&server, &lease, met, "true").succeeds();
    }
    for option in [
        "--count 1",
        "--devices 2,3",
        "--model h100",
        "--min-memory 96G",
        "--for 1h",
        "--preemptible",
    ] {
        let mut job = inside(&server, &lease, option, "echo ran");
        assert_has(
            &job.exits(125),
            &[&format!("does not match {}", option.split(' ').next().unwrap())],
        );
        assert_eq!(job.out(), "");
    }
    assert_eq!(server.reread(&lease)["state"], "active");
}

#[test]
fn a_lease_without_its_token_or_past_its_end_runs_nothing() {
    let server = one_gpu();
    let lease = server.lease(json!({}));
    let words = format!("run --lease {} true", text(&lease["id"]));
    assert_has(&refused(&server, &words, 125), &["LESSOR_LEASE_TOKEN"]);

    server.release(&lease);
    let mut forgotten = command(&server, "run true");
    forgotten
        .env("LESSOR_LEASE_ID", text(&lease["id"]))
        .env("LESSOR_LEASE_TOKEN", text(&lease["lease_token"]));
    assert_has(&Running::start(&mut forgotten).exits(123), &["unset LESSOR_LEASE_ID"]);
}

#[test]
fn a_lease_token_alone_renews_and_hears_of_the_end_at_once() {
    let server = Launch::demo().args(["--anonymous", "none"]).start();
    let admin = enrol(&server, "ops", "admin");
    let lease = admin.lease(json!({}));
    let mut renew = command(&server, &format!("renew {}", text(&lease["id"])));
    Running::start(renew.env("LESSOR_LEASE_TOKEN", text(&lease["lease_token"]))).succeeds();

    let mut job = inside(&server, &lease, "", &format!("echo began; {LINGER}"));
    job.says("began");
    admin.delete(&format!("/leases/{}?force=true", text(&lease["id"]))).expect(200);
    assert_has(&job.exits(123), &["was revoked by ops"]);
    let refusals = admin.get("/metrics").text;
    assert!(!refusals.contains(r#"status="401""#), "{refusals}");
}
