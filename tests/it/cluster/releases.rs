//! A cluster's leases outlast an upgrade.
//!
//! Each folder in `tests/clusters` has etcd's keys and one member's state file as a release left
//! them, with the replies that it gave. Never edit one. A new format of either adds one:
//! `cargo test -- --ignored record_a_cluster`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::rig::{Fleet, plain};
use crate::serving::releases::{assert_holds, dump, restore};
use crate::support::{Api, Launch, text, until};

const CLUSTERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clusters");

fn launch() -> Launch {
    plain().args(["--retention-s", &u32::MAX.to_string()])
}

/// With the key that made it, a request finds its lease again.
fn ask_to_wait(machine: &Api) -> Value {
    let request = json!({
        "machines": 2, "match_labels": {"hall": "north"}, "same_label": "rack", "model": "h100",
        "queue": true, "priority": 5, "max_duration_s": 7200, "holder": "naïve 作业",
    });
    machine.with("Idempotency-Key", "job-812").ask(request).expect(202)
}

fn recordings() -> Vec<PathBuf> {
    let folders = Vec::from_iter(fs::read_dir(CLUSTERS).unwrap().map(|it| it.unwrap().path()));
    assert!(!folders.is_empty());
    folders
}

fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn every_released_member_keeps_its_parts_and_holds() {
    for folder in recordings() {
        let (launch, known) = (launch(), read(&folder, "known.json").parse::<Value>().unwrap());
        restore(&launch, &read(&folder, "member.sql"));
        let member = launch.start();
        assert_holds(&member.read("/leases?state=all"), &known["parts"], "/leases");
        member.renew(&known["lease"], json!({})).expect(200);
    }
}

#[test]
#[ignore = "needs etcd"]
fn every_released_waiter_keeps_its_place_key_and_token() {
    for folder in recordings() {
        let (fleet, dump) = (Fleet::of(1), read(&folder, "etcd.txt"));
        let then = &read(&folder, "known.json").parse::<Value>().unwrap()["waiter"];
        let pairs = dump.lines().step_by(2).zip(dump.lines().skip(1).step_by(2));
        // The other records name machines that are gone.
        for (key, value) in pairs {
            if key.ends_with(text(&then["id"])) || key.starts_with("/lessor/keys/") {
                fleet.etcd.put(key, value);
            }
        }
        let now = ask_to_wait(&fleet[0]);
        assert_eq!([&now["id"], &now["lease_token"]], [&then["id"], &then["lease_token"]]);
    }
}

#[test]
#[ignore = "it writes into tests/clusters"]
fn record_a_cluster() {
    let labelled = || launch().args(["--label", "hall=north,rack=r1"]);
    let mut fleet = Fleet::new([labelled(), labelled()]);
    fleet[0].release_all(&fleet[0].take(json!({"machines": 2})));
    fleet[0].ask(json!({"count": 3})).problem(422, "unsatisfiable");
    let lease = fleet[0].take(json!({"machines": 2, "ttl_s": 600, "labels": {"run": "7"}}));
    fleet[1].lease(json!({}));
    let waiter = ask_to_wait(&fleet[0]);
    let keys = || fleet.etcd.ctl("get /lessor/ --prefix");
    until("etcd has caught up", || {
        ["/ended/", "/refused/", r#""holds":1"#].iter().all(|sign| keys().contains(sign))
    });

    let (keys, parts) = (keys(), fleet[0].read("/leases?state=all"));
    let known = json!({"lease": lease, "waiter": waiter, "parts": parts});
    fleet.machines[0].stop();
    let folder =
        Path::new(CLUSTERS).join(format!("format-{}", fs::read_dir(CLUSTERS).unwrap().count() + 1));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("etcd.txt"), keys).unwrap();
    fs::write(folder.join("member.sql"), dump(&fleet[0].launch).1).unwrap();
    fs::write(folder.join("known.json"), format!("{known}\n")).unwrap();
}
