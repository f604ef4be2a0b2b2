//! Waiting for a turn.

use nix::sys::signal::{Signal, kill, killpg};
use serde_json::json;

use super::rig::*;
use crate::support::{Server, column, until};

#[test]
fn jobs_take_turns_and_are_told_their_place() {
    let server = one_gpu();
    let held = server.lease(json!({}));
    let mut first = job(&server, "", &format!("echo began; {LINGER}"));
    first.says("#1 in the queue for");
    let mut second = job(&server, "", "echo began");
    second.says("#2 in the queue for");
    let reason = live(&server)[1]["queue"]["reason"].as_str().unwrap().to_owned();
    assert_has(&first.err(), &[reason.split(' ').next().unwrap()]);

    server.release(&held);
    first.says("began");
    second.says("#1 in the queue for");
    assert_eq!(second.out(), "");
    first.let_end();
    first.succeeds();
    assert_has(&second.exits(0), &["got GPU 0 after"]);
    assert!(!second.err().contains(['\r', '\x1b']), "a log is not redrawn");
}

#[test]
fn a_free_gpu_that_is_kept_for_a_waiter_is_shown_as_reserved() {
    let server = Server::demo();
    server.lease(json!({"devices": [0]}));
    let waiter = server.post("/lease", json!({"devices": [0, 1], "queue": true})).expect(202);
    assert_eq!(
        column(&server.read("/devices")["devices"], "reserved"),
        json!([true, true, false, false, false, false, false, false])
    );
    assert_has(&ask(&server, "status"), &["1 Simulated A100 80GB reserved"]);
    server.release(&waiter);
    assert_has(&ask(&server, "status"), &["1 Simulated A100 80GB free"]);
}

#[test]
fn patience_has_limits_and_leaves_no_place() {
    let server = one_gpu();
    server.lease(json!({}));
    assert_has(
        &refused(&server, "run --no-wait true", 121),
        &["lessor status", "let `lessor run` wait"],
    );
    assert_has(&refused(&server, "run --wait 1s true", 121), &["no grant within 1s"]);
    assert_eq!(newest(&server)["state"], "cancelled");
    assert_eq!(live(&server).len(), 1);
}

#[test]
fn a_waiter_that_is_stopped_leaves_no_place() {
    let server = one_gpu();
    server.lease(json!({}));
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        let mut waiter = job(&server, "", "echo ran");
        waiter.says("in the queue");
        waiter.signal(signal);
        waiter.dies_by(signal);
        if signal == Signal::SIGKILL {
            until("the place is given up", || live(&server).len() == 1);
        }
        assert_eq!((newest(&server)["state"].as_str(), &*waiter.out()), (Some("cancelled"), ""));
    }
}

#[test]
fn stopped_at_any_moment_it_leaves_nothing() {
    let server = one_gpu();
    let mark = format!("300.{}", fastrand::u64(..));
    let is_ours = |entry: std::fs::DirEntry| {
        let words = std::fs::read(entry.path().join("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&words).contains(&mark)
    };
    for round in 0..40 {
        let signal = [Signal::SIGTERM, Signal::SIGKILL][round % 2];
        let mut job = Running::start(&mut command(&server, &format!("run --ttl 1h sleep {mark}")));
        std::thread::sleep(std::time::Duration::from_millis(round as u64));
        if round % 4 < 2 { kill(job.pid(), signal) } else { killpg(job.pid(), signal) }.unwrap();
        job.dies_by(signal);
        until("no process is left", || !std::fs::read_dir("/proc").unwrap().flatten().any(is_ours));
        assert!(live(&server).is_empty(), "{signal} in round {round}");
    }
}

#[test]
fn a_waiter_keeps_its_place_through_a_restart() {
    let mut server = one_gpu();
    let held = server.lease(json!({}));
    let mut waiter = job(&server, "", "echo $LESSOR_LEASE_ID");
    waiter.says("in the queue");
    let place = newest(&server);
    server.kill();
    waiter.says("cannot reach the server");
    server.restart();
    server.release(&held);
    assert_eq!(waiter.succeeds().trim(), place["id"]);
}

#[test]
fn a_place_that_is_revoked_is_no_grant() {
    let server = one_gpu();
    server.lease(json!({}));
    let mut waiter = job(&server, "--quiet", "echo ran");
    until("it waits", || live(&server).len() == 2);
    revoke(&server, &newest(&server));
    assert_eq!(waiter.exits(121).lines().count(), 1);
}
