//! What needs no etcd.

use serde_json::json;

use super::rig::{address, joining};
use crate::support::{Launch, Server};

#[test]
fn without_etcd_the_cluster_routes_name_the_flags() {
    let server = Server::demo();
    for reply in [server.get("/cluster/machines"), server.ask(json!({}))] {
        assert!(reply.problem(503, "unavailable").contains("--etcd"));
    }
}

#[test]
fn a_dead_etcd_holds_up_neither_the_start_nor_local_leases() {
    let etcd = address().to_string();
    let mut server = joining(Launch::demo(), "a", &etcd).start();
    server.lease(json!({}));
    assert!(server.ask(json!({})).problem(503, "unavailable").contains(&etcd));
    assert!(server.stop().success());
}

#[test]
fn settings_that_cannot_work_are_refused_with_a_remedy() {
    let (etcd, own) = (address(), address());
    let whole = format!("--etcd {etcd} --advertise {own}");
    for (args, remedy) in [
        (format!("--etcd {etcd}"), "--advertise"),
        ("--label rack=r1".into(), "--etcd"),
        (format!("--etcd {etcd} --advertise 0.0.0.0:7460"), "leads to this machine"),
        (format!("--etcd http://me:hunter2@{etcd} --advertise {own}"), "no user or password"),
        (format!("{whole} --label rack"), "KEY=VALUE"),
        (format!("{whole} --label a=1 --label a=2"), "twice"),
        (format!("{whole} --anonymous reader"), "--cluster-secret-file"),
        (format!("{whole} --cluster-secret-file /dev/null"), "openssl rand"),
        (format!("{whole} --etcd-user me"), "--etcd-password-file"),
        (format!("{whole} --etcd-ca-cert /dev/null"), "no PEM certificate"),
    ] {
        let said = Launch::demo().args(args.split(' ')).refusal();
        assert!(said.contains(remedy) && !said.contains("hunter2"), "{args}: {said}");
    }
}
