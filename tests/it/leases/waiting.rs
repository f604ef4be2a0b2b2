//! `wait_s`, `queue` and the long poll. The ledger's own tests hold the queue's rules.

use std::io::Write;
use std::net::TcpStream;
use std::thread;

use serde_json::{Value, json};

use super::one_gpu;
use crate::support::{Server, column, eventually, text, until};

fn first_waiter(server: &Server) -> Value {
    eventually("a request is queued", || {
        server.read("/leases?state=queued")["leases"].get(0).cloned()
    })
}

/// Waits for a grant, and hangs up when the result is dropped.
fn call_and_hold(server: &Server, headers: &str) -> TcpStream {
    let (host, body) = (server.url.trim_start_matches("http://"), r#"{"wait_s":600}"#);
    let mut line = TcpStream::connect(host).unwrap();
    let head = format!("POST /lease HTTP/1.1\r\nHost: {host}\r\n{headers}");
    write!(line, "{head}Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    line
}

#[test]
fn a_release_wakes_the_caller_who_waits() {
    let server = one_gpu();
    let holder = server.lease(json!({}));
    thread::scope(|scope| {
        let caller = scope.spawn(|| server.lease(json!({"wait_s": 600})));
        let waiter = first_waiter(&server);
        server.release(&holder);
        assert_eq!(caller.join().unwrap()["id"], waiter["id"]);
    });
}

#[test]
fn a_wait_that_runs_out_is_busy_or_keeps_its_place_if_asked() {
    let server = one_gpu();
    server.lease(json!({}));
    server.post("/lease", json!({"wait_s": 1})).problem(409, "busy");
    assert_eq!(server.read("/machine")["queue_length"], 0);
    server.post("/lease", json!({"wait_s": 1, "queue": true})).expect(202);
    assert_eq!(server.read("/machine")["queue_length"], 1);
}

#[test]
fn a_waiter_sees_its_place_and_a_poll_tells_it_of_the_grant() {
    let server = one_gpu();
    let holder = server.lease(json!({"max_duration_s": 900}));
    let waiter = server.post("/lease", json!({"queue": true, "ttl_s": 300})).expect(202);
    for field in ["fence", "env", "placement", "granted_at"] {
        assert_eq!(waiter[field], Value::Null, "{field}");
    }
    assert_eq!((&waiter["queue"]["position"], &waiter["devices"]), (&json!(1), &json!([])));
    let moment = |value| text(value).parse::<jiff::Timestamp>().unwrap();
    let gap = moment(&waiter["queue"]["starts_by"]).duration_since(moment(&holder["ends_by"]));
    assert_eq!(gap.as_secs(), 0);

    thread::scope(|scope| {
        let poll = format!("/leases/{}?wait_s=600&state=queued", text(&waiter["id"]));
        let (api, poll) = (&server, poll);
        let poller = scope.spawn(move || api.read(&poll));
        server.release(&holder);
        let granted = poller.join().unwrap();
        assert_eq!((&granted["state"], &granted["queue"]), (&json!("active"), &Value::Null));
        assert!(granted["expires_in_s"].as_f64().unwrap() > 200.0);
    });
}

#[test]
fn the_queue_keeps_its_order_across_a_restart_and_skips_who_left() {
    let mut server = one_gpu();
    let holder = server.lease(json!({}));
    let waiters = [(); 3].map(|()| server.post("/lease", json!({"queue": true})).expect(202));
    assert_eq!(server.release(&waiters[0])["state"], "cancelled");
    server.restart();

    let queued = &server.read("/leases?state=queued")["leases"];
    assert_eq!(column(&column(queued, "queue"), "position"), json!([1, 2]));
    server.release(&holder);
    let states = waiters.map(|waiter| server.reread(&waiter)["state"].clone());
    assert_eq!(states, ["cancelled", "active", "queued"]);
}

#[test]
fn hanging_up_cancels_the_request() {
    let server = one_gpu();
    let holder = server.lease(json!({}));
    let line = call_and_hold(&server, "");
    let waiter = first_waiter(&server);
    drop(line);
    until("the request is cancelled", || server.reread(&waiter)["state"] == "cancelled");
    server.release(&holder);
    assert_eq!(server.read("/devices/0")["state"], "free");
}

#[test]
fn a_retry_with_its_key_finds_its_place_after_hanging_up() {
    let server = one_gpu();
    let holder = server.lease(json!({}));
    let line = call_and_hold(&server, "Idempotency-Key: mine\r\n");
    let waiter = first_waiter(&server);
    server.post("/lease", json!({"queue": true})).expect(202);
    drop(line);

    thread::scope(|scope| {
        let retry =
            scope.spawn(|| server.with("Idempotency-Key", "mine").lease(json!({"wait_s": 60})));
        server.release(&holder);
        let lease = retry.join().unwrap();
        assert_eq!((&lease["id"], &lease["state"]), (&waiter["id"], &json!("active")));
    });
}

#[test]
fn a_preemptible_holder_is_told_when_it_must_end() {
    let server = one_gpu();
    let filler = server.lease(json!({"preemptible": true}));
    let waiter = server.post("/lease", json!({"queue": true})).expect(202);
    let poll =
        format!("/leases/{}?wait_s=600&revision={}", text(&filler["id"]), filler["revision"]);
    assert!(server.read(&poll)["preempt_at"].is_string());

    server.release(&waiter);
    assert_eq!(server.renew(&filler, json!({})).expect(200)["preempt_at"], Value::Null);
}

#[test]
fn sigterm_answers_those_who_wait_and_stops_cleanly() {
    let mut server = one_gpu();
    server.lease(json!({}));
    let api = (*server).clone();
    let caller = thread::spawn(move || api.post("/lease", json!({"wait_s": 600})));
    first_waiter(&server);
    assert!(server.stop().success());
    assert!(caller.join().unwrap().problem(503, "unavailable").contains("stopping"));
}
