//! Field case D2: a doubtful state file is refused and kept, never read as "all free".

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Launch, Server};

const PAGE_BYTES: usize = 4096;

fn state_file(server: &Server) -> PathBuf {
    server.launch.path("state/lessor.db")
}

fn stopped_with_a_lease() -> Server {
    let mut server = Server::demo();
    server.lease(json!({"holder": "a job that must be kept"}));
    server.stop();
    server
}

#[test]
fn d2_a_damaged_file_is_refused_and_kept() {
    let server = stopped_with_a_lease();
    let whole = fs::read(state_file(&server)).unwrap();
    let record = whole.windows(7).position(|bytes| bytes == b"must be").unwrap();
    let zeroed = |from: usize, length: usize| {
        let mut bytes = whole.clone();
        bytes[from..from + length].fill(0);
        bytes
    };
    for (how, bytes) in [
        ("emptied", Vec::new()),
        ("replaced", b"not a database, but long enough to be taken for the head of one".repeat(9)),
        ("cut short", whole[..2 * PAGE_BYTES].to_vec()),
        ("without the lease's page", zeroed(record / PAGE_BYTES * PAGE_BYTES, PAGE_BYTES)),
        ("without part of the lease", zeroed(record, 100)),
    ] {
        fs::write(state_file(&server), &bytes).unwrap();
        let said = server.launch.refusal();
        assert!(said.contains("damaged") && said.contains("lessor.db"), "{how}: {said}");
        assert!(fs::read(state_file(&server)).unwrap() == bytes, "{how}: the file was changed");
    }
}

#[test]
fn d2_a_file_from_a_newer_release_is_refused_and_kept() {
    let server = stopped_with_a_lease();
    let file = rusqlite::Connection::open(state_file(&server)).unwrap();
    file.pragma_update(None, "user_version", 999).unwrap();
    drop(file);
    let before = fs::read(state_file(&server)).unwrap();
    let said = server.launch.refusal();
    assert!(said.contains("999") && said.contains("newer"), "{said}");
    assert!(fs::read(state_file(&server)).unwrap() == before);
}

#[test]
fn d2_a_second_server_cannot_have_the_same_folder() {
    let server = Server::demo();
    let lease = server.lease(json!({}));
    assert!(server.launch.refusal().contains("another server"));
    server.renew(&lease, json!({})).expect(200);
}

#[test]
fn a_real_server_does_not_take_a_simulations_leases() {
    let simulated = stopped_with_a_lease();
    let real = Launch::new();
    fs::rename(simulated.launch.path("state"), real.path("state")).unwrap();
    assert!(real.refusal().contains("simulated"));
}

#[test]
fn only_its_user_can_read_the_state() {
    let server = stopped_with_a_lease();
    for file in fs::read_dir(server.launch.path("state")).unwrap().map(Result::unwrap) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
}
