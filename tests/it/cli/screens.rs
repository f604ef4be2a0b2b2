//! The commands that only look.

use serde_json::{Value, json};

use super::rig::*;
use crate::support::stand_in::{Machine, Process, StandIn};
use crate::support::{Launch, Server, text, until};

#[test]
fn json_is_what_the_api_answers() {
    let server = Server::demo();
    for (words, path) in [
        ("devices", "/devices"),
        ("devices --mode safe --available", "/devices?mode=safe&available=true"),
        ("devices 3", "/devices/3"),
        ("attributes", "/devices/0/attributes"),
        ("attributes 1 warp_size", "/devices/1/attributes/warp_size"),
        ("attributes 1 --arch", "/devices/1/arch"),
        ("topology", "/peers"),
        ("closest host", "/nodes/host/closest"),
        ("closest 2 1 --policy ring", "/nodes/2/closest/1?policy=ring"),
        ("mode", "/pools"),
        ("leases", "/leases"),
    ] {
        assert_eq!(ask_json(&server, words), server.read(path), "{words}");
    }
    assert_eq!(
        ask_json(&server, "explain -n 2"),
        server.post("/placement", json!({"count": 2})).expect(200)
    );
    assert_eq!(ask_json(&server, "status")["machine"], server.read("/machine"));
}

#[test]
fn the_machine_is_shown_for_people_and_single_values_for_scripts() {
    let server = Server::demo();
    assert_has(&ask(&server, "devices"), &["7 Simulated A100 80GB 79G 8.0 1 unsafe GPU-"]);
    assert_has(&ask(&server, "devices 7"), &["Memory 81152 MiB", "Kernels may time out yes"]);
    assert_has(
        &ask(&server, "topology"),
        &[
            "GPU0 X NV2 NV6 NV2 NV2 SYS* SYS* SYS* 0 0-31,64-95",
            "GPU0 PXB NODE SYS SYS",
            "* no direct access",
        ],
    );
    assert!(!ask(&server, "topology").contains("PIX"), "the legend has only what is shown");
    assert_has(&ask(&server, "closest 0"), &["0 GPU 0 X", "1 GPU 2 NV6", "host"]);
    assert_has(
        &ask(&server, "explain -n 2"),
        &["You would get GPUs 1,3.", "GPUs 0,2,4,5,6 It is free", "GPU 7 Its"],
    );
    assert_eq!(ask(&server, "closest 0 1"), "2\n");
    assert_eq!(ask(&server, "attributes 0 warp_size"), "32\n");
    assert!(live(&server).is_empty());
}

#[test]
fn status_has_holders_use_trouble_and_the_queue() {
    let driver = StandIn::new(Machine::pcie(5));
    let server = Launch::new().envs(driver.env()).start().ready();
    let whole = server.lease(json!({"devices": [0], "holder": "ann", "max_duration_s": 7000}));
    server.lease(json!({"devices": [1], "holder": "bob", "share_mib": 10_240}));
    server.put("/devices/4/cordon", json!({"reason": "new fan"})).expect(200);
    driver.update(|machine| {
        (machine.gpus[0].unlisted_mib, machine.gpus[0].utilization_percent) = (20 << 10, 97);
        machine.gpus[2].compute.push(Process::new(4_000_000, 2048));
        machine.gpus[3].remap_failed = true;
    });
    let waiter = server
        .post("/lease", json!({"devices": [0], "holder": "cy", "queue": true, "ttl_s": 600}))
        .expect(202);
    let screen = crate::support::eventually("the samples show it", || {
        server.renew(&waiter, json!({}));
        Some(ask(&server, "status"))
            .filter(|screen| ["97%", "occupied", "faulty"].iter().all(|it| screen.contains(it)))
    });
    assert_has(
        &screen,
        &[
            "0 of 5 GPUs free",
            &format!("0 H200 leased 20G/140G 97% ann {}", &text(&whole["id"])[28..]),
            "1h5",
            "share 10G bob",
            "GPU 2: in use with no lease by pid 4000000 (2G)",
            "GPU 3: faulty: ",
            "ago: new fan",
            "1 1 GPU cy",
            text(&server.reread(&waiter)["queue"]["reason"]),
        ],
    );
}

#[test]
fn watching_follows_changes_and_outlasts_the_server() {
    let mut server = one_gpu();
    let watcher = Running::start(&mut command(&server, "status --watch 100ms --json"));
    watcher.says("\"free\"");
    server.kill();
    watcher.says("cannot reach");
    server.restart();
    server.lease(json!({}));
    until("the lease is shown", || {
        let mut frames =
            Vec::from_iter(watcher.out().lines().flat_map(serde_json::from_str::<Value>));
        frames.pop().is_some_and(|frame| frame["devices"][0]["state"] == "leased")
    });
}

#[test]
fn other_peoples_text_cannot_reach_the_terminal() {
    let is_command = |it: char| it != '\n' && it.is_control() || it == '\u{202e}';
    let hostile = "x\u{1b}]0;title\u{7}\r\n\u{9b}2J\u{202e}";
    let server = Launch::simulating(json!({"devices": [{}, {}]})).start();
    let request = json!({"holder": hostile, "labels": {"k": hostile}, "queue": true});
    server.put("/devices/1/cordon", json!({"reason": hostile})).expect(200);
    let lease = server.lease(request.clone());
    server.post("/lease", request).expect(202);

    let id = text(&lease["id"]);
    for words in [
        "status",
        "devices 0",
        "devices 1",
        "leases",
        &format!("leases {id}"),
        "explain",
        "lease --wait 1s",
        &format!("revoke {id}"),
    ] {
        for form in ["", "--json"] {
            let mut shown = Running::start(&mut command(&server, &format!("{words} {form}")));
            shown.wait();
            let all = shown.out() + &shown.err();
            assert!(!all.is_empty() && !all.contains(is_command), "{words} {form}: {all:?}");
        }
    }
    assert_has(&ask(&server, "status"), &[r"x\u{1b}]0;title"]);
}
