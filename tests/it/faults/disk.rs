//! A disk that is slow, full or failing. See `disk.c`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Launch, Server, column, until};

fn server() -> Server {
    let launch = Launch::demo();
    let (folder, library) = (launch.path(""), launch.path("disk.so"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/faults/disk.c");
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Wextra", "-shared", "-fPIC", source, "-ldl", "-o"]).arg(&library);
    assert!(cc.status().expect("the tests need a C compiler named `cc`").success());
    launch.envs([("LD_PRELOAD", library), ("DISK_FOLDER", folder)]).start()
}

fn switched_on<T>(server: &Server, switch: &str, work: impl FnOnce() -> T) -> T {
    fs::write(server.launch.path(switch), "").unwrap();
    let outcome = work();
    fs::remove_file(server.launch.path(switch)).unwrap();
    outcome
}

/// Makes one change of each kind, and counts those whose reply did not wait for their sync.
fn early_replies(server: &Server) -> usize {
    let trace = server.launch.path("trace");
    fs::write(&trace, "").unwrap();
    let lease = server.lease(json!({"count": 7}));
    server.renew(&lease, json!({})).expect(200);
    let waiter = server.post("/lease", json!({"queue": true})).expect(202);
    server.release(&lease);
    server.release(&waiter);
    server.put("/devices/0/cordon", json!({})).expect(200);
    server.put("/mode", json!({"mode": "unsafe"})).expect(200);

    let trace = fs::read_to_string(trace).unwrap();
    let replies: Vec<_> = trace.split_inclusive('R').filter(|it| it.ends_with('R')).collect();
    assert_eq!(replies.len(), 7, "{trace}");
    replies.iter().filter(|before| !before.ends_with("WSR")).count()
}

#[test]
fn nothing_is_acknowledged_before_its_sync() {
    assert_eq!(early_replies(&server()), 0);
}

#[test]
fn a_sync_that_is_skipped_or_late_is_caught() {
    for bug in ["sync-skipped", "sync-late"] {
        let server = server();
        assert_eq!(switched_on(&server, bug, || early_replies(&server)), 7, "{bug}");
    }
}

fn live_ids(server: &Server) -> Value {
    column(&server.read("/leases")["leases"], "id")
}

#[test]
fn d2_a_disk_that_is_full_or_cannot_sync_refuses_every_change_and_loses_nothing() {
    for fault in ["full", "sync-fails"] {
        let mut server = server();
        let held = server.lease(json!({"count": 2}));
        switched_on(&server, fault, || {
            let refused = server.post("/lease", json!({"count": 5}));
            assert!(refused.problem(503, "unavailable").contains("cannot be written"));
            refused.header("retry-after");
            server.renew(&held, json!({})).problem(503, "unavailable");
            let path = format!("/leases/{}", held["id"].as_str().unwrap());
            server.holding(&held).delete(&path).problem(503, "unavailable");
            server.put("/devices/0/cordon", json!({})).problem(503, "unavailable");

            server.get("/readyz").problem(503, "unavailable");
            server.post("/placement", json!({})).problem(503, "unavailable");
            assert_eq!(live_ids(&server), json!([held["id"]]));
            let states = column(&server.read("/devices")["devices"], "state");
            assert_eq!(states.as_array().unwrap().iter().filter(|it| **it == "leased").count(), 2);
        });

        until("it recovers by itself", || server.get("/readyz").status == 200);
        let rest = server.lease(json!({"count": 5}));
        server.restart();
        assert_eq!(live_ids(&server), json!([held["id"], rest["id"]]), "{fault}");
        server.renew(&held, json!({})).expect(200);
    }
}

#[test]
fn d2_a_server_that_starts_on_a_full_disk_never_shows_all_free() {
    let mut server = server();
    let held = server.lease(json!({"count": 7}));
    server.kill();
    fs::write(server.launch.path("full"), "").unwrap();
    let said = server.launch.refusal();
    assert!(said.contains("disk"), "{said}");

    fs::remove_file(server.launch.path("full")).unwrap();
    server.restart();
    assert_eq!(live_ids(&server), json!([held["id"]]));
}

#[test]
fn a_failed_write_that_goes_unnoticed_is_caught() {
    let mut server = server();
    let lost = switched_on(&server, "lossy", || server.lease(json!({})));
    server.restart();
    assert_ne!(live_ids(&server), json!([lost["id"]]));
}
