//! The cluster's queue.

use std::io::Write;
use std::net::TcpStream;
use std::thread;

use serde_json::json;

use super::rig::{Fleet, members, path, whole};
use crate::support::{column, until};

#[test]
#[ignore = "needs etcd"]
fn small_jobs_local_or_not_cannot_starve_a_large_one() {
    let fleet = Fleet::of(2);
    let small = [0, 1].map(|number| fleet[number].lease(json!({})));
    let large = fleet[0].ask(whole(2)).expect(202);
    assert_eq!((&large["queue"]["position"], &large["members"]), (&json!(1), &json!([])));
    for (number, lease) in small.iter().enumerate() {
        fleet[number].post("/lease", json!({})).problem(409, "busy");
        fleet[number].ask(json!({})).problem(409, "busy");
        fleet[number].release(lease);
    }
    let granted = fleet[1].read(&format!("{}?wait_s=60&state=queued", path(&large)));
    assert_eq!((&granted["state"], members(&granted).as_str()), (&json!("active"), "ab"));
    assert_eq!(granted["members"][1]["env"]["NODE_RANK"], "1");
}

#[test]
#[ignore = "needs etcd"]
fn large_jobs_take_turns_by_priority_then_arrival() {
    let fleet = Fleet::of(3);
    let local = [0, 1].map(|number| fleet[number].lease(json!({})));
    let [first, second] = [0, 1].map(|number| fleet[number].ask(whole(2)).expect(202));
    let urgent =
        fleet[2].ask(json!({"machines": 2, "count": 2, "queue": true, "priority": 5})).expect(202);
    let listed = fleet[0].read("/cluster/leases?state=queued");
    assert_eq!(column(&column(&listed["leases"], "queue"), "position"), json!([2, 3, 1]));

    fleet[1].release(&local[1]);
    for lease in [&urgent, &first, &second] {
        assert_eq!(members(&fleet[0].await_state(lease, "active")), "bc");
        fleet[0].release_all(lease);
    }
    fleet[0].release(&local[0]);
    fleet.await_all_free();
}

#[test]
#[ignore = "needs etcd"]
fn a_waiter_that_cannot_start_reserves_nothing() {
    let fleet = Fleet::of(2);
    fleet[1].put("/devices/0/cordon", json!({})).expect(200);
    let waiter = fleet[0].ask(whole(2)).expect(202);
    assert_eq!(waiter["queue"]["code"], "out_of_service");
    fleet[0].release_all(&fleet[0].take(json!({"count": 2})));
    fleet[1].delete("/devices/0/cordon").expect(200);
    fleet[0].await_state(&waiter, "active");
}

#[test]
#[ignore = "needs etcd"]
fn a_place_goes_with_its_caller() {
    let fleet = Fleet::of(2);
    let local = fleet[1].lease(json!({}));
    let cancelled = fleet[0].ask(whole(2)).expect(202);
    assert_eq!(fleet[1].release_all(&cancelled)["state"], "cancelled");
    fleet[0].await_free();

    let forgotten =
        fleet[0].ask(json!({"machines": 2, "count": 2, "queue": true, "ttl_s": 2})).expect(202);
    fleet[1].await_state(&forgotten, "expired");
    fleet[0].await_free();

    fleet[0].ask(json!({"machines": 2, "count": 2, "wait_s": 1})).problem(409, "busy");
    fleet[0].await_free();

    let body = r#"{"machines": 2, "count": 2, "wait_s": 600}"#;
    let is_held = || fleet[0].read("/leases")["leases"] != json!([]);
    let mut line = TcpStream::connect(&fleet[0].url["http://".len()..]).unwrap();
    write!(line, "POST /cluster/lease HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    until("the waiter holds the free machine", is_held);
    drop(line);
    fleet[0].await_free();

    thread::scope(|scope| {
        let waiting = scope.spawn(|| fleet[0].call("POST", "/cluster/lease", body).expect(201));
        until("the waiter holds the free machine", is_held);
        fleet[1].release(&local);
        assert_eq!(members(&waiting.join().unwrap()), "ab");
    });
}

#[test]
#[ignore = "needs etcd"]
fn the_queue_outlives_its_coordinator() {
    let mut fleet = Fleet::of(3);
    let old = fleet.coordinator();
    let other = (old + 1) % 3;
    let local = fleet[other].lease(json!({}));
    let waiter = fleet[other].ask(whole(3)).expect(202);
    assert!(fleet.machines[old].stop().success());
    fleet[other].await_reachable(2);
    fleet.machines[old].restart();
    fleet[other].release(&local);
    assert_eq!(members(&fleet[other].await_state(&waiter, "active")), "abc");
}
