//! A notebook day: `lease`, `leases`, `renew`, `release` and `revoke`.

use nix::sys::signal::Signal;
use serde_json::json;

use super::rig::*;
use crate::support::{Server, column, text};

fn script(server: &Server, script: &str) -> Running {
    Running::start(shell(server).args(["-ec", script]))
}

#[test]
fn a_shell_takes_uses_extends_and_releases_a_lease() {
    let server = Server::demo();
    let day = r#"eval "$(lessor lease -d 2,3 --for 8h --ids index)"
        echo on $CUDA_VISIBLE_DEVICES; lessor run true; lessor renew --for 12h; lessor release"#;
    let mut day = script(&server, day);
    assert_has(&day.succeeds(), &["on 2,3", "has GPUs 2,3 for 1", "was released"]);
    assert_has(&day.err(), &["has GPUs 2,3 for ", "unset LESSOR_LEASE_ID"]);
    let lease = newest(&server);
    assert_eq!(
        (&lease["ttl_s"], &lease["request"]["max_duration_s"]),
        (&json!(43_200), &json!(43_200))
    );
}

#[test]
fn a_lease_outlives_the_command_by_an_hour_unless_told() {
    let server = Server::demo();
    for (options, ttl_s) in
        [("", 3600), ("--for 8h", 28_800), ("--for 30d", 604_800), ("--for 8h --ttl 5m", 300)]
    {
        let lease = ask_json(&server, &format!("lease {options}"));
        assert_eq!(lease["env"]["LESSOR_LEASE_TOKEN"], lease["lease_token"]);
        assert_eq!(server.renew(&lease, json!({})).expect(200)["ttl_s"], ttl_s);
    }
}

#[test]
fn a_refusal_fails_the_eval() {
    let server = one_gpu();
    server.lease(json!({}));
    for options in ["--no-wait", "--for soon", "--cuont 2", "--url ftp://here"] {
        let line = format!(r#"eval "$(lessor lease {options})"; echo on every GPU"#);
        let mut script = script(&server, &line);
        script.exits(1);
        assert_eq!(script.out(), "", "{options}");
    }
}

#[test]
fn a_lease_that_nobody_receives_is_given_back() {
    let server = one_gpu();
    script(&server, "lessor lease >/dev/full").exits(1);
    assert_eq!(newest(&server)["state"], "released");

    server.lease(json!({}));
    let mut waiter = Running::start(&mut command(&server, "lease"));
    waiter.says("in the queue");
    waiter.signal(Signal::SIGINT);
    waiter.dies_by(Signal::SIGINT);
    assert_eq!(newest(&server)["state"], "cancelled");
}

#[test]
fn a_lease_is_named_by_the_end_of_its_id_and_needs_its_token() {
    let server = one_gpu();
    let lease = server.lease(json!({"holder": "ann"}));
    let short = &text(&lease["id"])[28..];
    assert_has(&ask(&server, "leases"), &[&format!("{short} active 0 ann")]);
    assert_has(&ask(&server, &format!("leases {short}")), &[text(&lease["id"]), "Holder ann"]);
    assert_has(
        &refused(&server, &format!("release {short}"), 1),
        &["LESSOR_LEASE_TOKEN", "lessor revoke"],
    );
    assert_has(&refused(&server, "revoke 0", 1), &["too short"]);
    assert_has(&refused(&server, "release", 1), &["LESSOR_LEASE_ID is not set"]);
    assert_eq!(ask_json(&server, &format!("revoke {}", short.to_uppercase()))["state"], "revoked");
    assert_eq!(ask(&server, "leases"), "No leases.\n");
    assert_has(&ask(&server, "leases --all"), &[&format!("{short} revoked")]);
}

#[test]
fn leases_are_filtered_and_listed_newest_first() {
    let server = Server::demo();
    for (holder, labels) in
        [("a", json!({"x": "1", "y": "1"})), ("b", json!({"x": "1"})), ("c", json!({}))]
    {
        server.lease(json!({"holder": holder, "labels": labels}));
    }
    let holders =
        |options| column(&ask_json(&server, &format!("leases {options}"))["leases"], "holder");
    assert_eq!(holders(""), json!(["c", "b", "a"]));
    assert_eq!(holders("--limit 2"), json!(["c", "b"]));
    assert_eq!(holders("-l x=1 -l y=1 --limit 1"), json!(["a"]));
    assert_eq!(holders("--holder b --since 1h"), json!(["b"]));
    assert_eq!(holders("--state queued"), json!([]));

    server.release(&server.lease(json!({"holder": "d"})));
    assert_eq!(holders("--since 2020-01-31 --limit 2"), json!(["d", "c"]));
    assert_eq!(holders("--since 1h --state active --limit 2"), json!(["c", "b"]));
}
