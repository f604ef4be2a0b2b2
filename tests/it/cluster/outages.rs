//! When etcd, a machine or the network fails.

use std::thread;

use nix::sys::signal::Signal;
use serde_json::json;

use super::rig::{Etcd, Fleet, Relay, address, behind_relay, joining, members, name, path, plain};
use crate::support::{column, eventually, text, until};

#[test]
#[ignore = "needs etcd"]
fn f1_leases_carry_on_without_etcd_and_the_machine_that_granted_them() {
    let mut fleet = Fleet::of(3);
    let granter = fleet.coordinator();
    let (one, other) = ((granter + 1) % 3, (granter + 2) % 3);
    let own = fleet[granter].lease(json!({}));
    let lease = fleet[granter].take(json!({"machines": 2, "count": 2}));
    fleet.etcd.kill();
    fleet.machines[granter].kill();
    fleet.machines[one].restart();

    assert_eq!(fleet[one].read(&path(&lease))["members"], lease["members"]);
    assert_eq!(fleet[other].renew_all(&lease).expect(200)["warnings"], json!([]));
    assert!(fleet[other].ask(json!({})).problem(503, "unavailable").contains("etcd"));
    until("the list warns of etcd", || {
        column(&fleet[other].read("/cluster/machines")["warnings"], "code") == json!(["no_etcd"])
    });
    assert_eq!(fleet[other].read("/cluster/devices")["unreachable"], json!([name(granter)]));
    assert_eq!(fleet[one].release_all(&lease)["state"], "released");
    fleet[other].await_free();

    fleet.etcd.restart();
    fleet.machines[granter].restart();
    fleet[granter].await_reachable(3);
    fleet[granter].await_state(&lease, "released");
    assert_eq!(fleet[granter].reread(&own)["state"], "active");
}

#[test]
#[ignore = "needs etcd"]
fn f1_a_machine_whose_membership_is_revoked_rejoins_with_its_leases() {
    let fleet = Fleet::of(2);
    let lease = fleet[0].take(json!({"machines": 2}));
    for session in fleet.etcd.ctl("lease list").lines().skip(1) {
        fleet.etcd.ctl(&format!("lease revoke {session}"));
    }
    fleet[1].renew_all(&lease).expect(200);
    until("both are back", || {
        fleet.etcd.ctl("get /lessor/present/ --prefix").matches("url").count() == 2
    });
    fleet[0].await_reachable(2);
    assert_eq!(members(&fleet[0].take(json!({"machines": 2, "wait_s": 60}))), "ab");
    assert_eq!(fleet[0].read(&path(&lease))["state"], "active");
}

#[test]
#[ignore = "needs etcd"]
fn f1_a_silent_member_is_named_never_free_and_told_of_the_end_later() {
    let fleet = Fleet::of(3);
    let caller = &fleet[fleet.coordinator()];
    let silent = (fleet.coordinator() + 1) % 3;
    let lease = caller.take(json!({"machines": 3}));
    fleet[silent].signal(Signal::SIGSTOP);

    let renewed = caller.renew_all(&lease).expect(200);
    assert_eq!(
        (&renewed["state"], &renewed["members"][silent]["reachable"]),
        (&json!("active"), &json!(false))
    );
    assert_eq!(column(&renewed["warnings"], "code"), json!(["member_unreachable"]));
    assert!(text(&renewed["warnings"][0]["detail"]).starts_with(&name(silent)));
    let listed = &caller.read("/cluster/machines")["machines"][silent];
    assert_eq!((&listed["reachable"], &listed["available_count"]), (&json!(false), &json!(null)));
    assert_eq!(caller.release_all(&lease)["state"], "released");
    assert!(caller.ask(json!({"machines": 3})).problem(409, "busy").contains(&name(silent)));

    fleet[silent].signal(Signal::SIGCONT);
    fleet.await_all_free();
}

#[test]
#[ignore = "needs etcd"]
fn f2_of_two_large_requests_one_gets_all_though_the_coordinator_dies_midway() {
    let etcd = Etcd::start();
    let start = |name| joining(plain(), name, &etcd.url).start();
    // The first to join coordinates. It has no part in the lease, since its devices are taken.
    let mut coordinator = start("z");
    coordinator.await_reachable(1);
    coordinator.lease(json!({}));
    let (a, relay) = behind_relay("a", &etcd);
    let machines = [a, start("b"), start("c"), start("d")];
    coordinator.await_reachable(5);

    relay.swallow(r#"{"hold":"#);
    let replies = thread::scope(|scope| {
        let ask = |number: usize| {
            let machine = &machines[number];
            scope.spawn(move || machine.ask(json!({"machines": 3, "count": 2, "wait_s": 30})))
        };
        let asking = [ask(1), ask(3)];
        let is_holding = || machines[2].read("/leases")["leases"] != json!([]);
        until("some holds are taken, and one is not", || relay.has_swallowed() && is_holding());
        coordinator.kill();
        relay.mend();
        asking.map(|thread| thread.join().unwrap())
    });
    let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 201);
    assert_eq!((won.len(), members(&won[0].json).len()), (1, 3));
    lost[0].problem(409, "busy");
    machines[0].release_all(&won[0].json);
    machines.iter().for_each(|machine| machine.await_free());
}

#[test]
#[ignore = "needs etcd"]
fn f3_the_view_converges_after_a_partition_and_a_compaction() {
    let etcd = Etcd::start();
    let relay = Relay::new(address(), etcd.url["http://".len()..].parse().unwrap());
    // One refuses connections, and one takes them and says nothing.
    let (refusing, mute) = (address(), std::net::TcpListener::bind(address()).unwrap());
    let endpoints = format!("{refusing},{},{}", mute.local_addr().unwrap(), relay.address);
    let cut_off = joining(plain(), "a", &endpoints).start();
    cut_off.lease(json!({}));
    let mut leaver = joining(plain(), "b", &etcd.url).start();
    cut_off.await_reachable(2);

    relay.swallow("");
    let joiner = joining(plain(), "c", &etcd.url).start();
    until("c has joined", || joiner.get("/cluster/machines").status == 200);
    joiner.delete("/cluster/machines/b").problem(409, "busy");
    leaver.stop();
    joiner.delete("/cluster/machines/b").expect(200);
    etcd.ctl(&format!("compact {}", etcd.revision()));
    until("the machine that is cut off loses its membership", || {
        joiner.read("/cluster/machines")["machines"][0]["reachable"] == false
    });
    relay.mend();

    until("the view has converged", || {
        column(&cut_off.read("/cluster/machines")["machines"], "name") == json!(["a", "c"])
    });
    joiner.await_reachable(2);
    assert_eq!(members(&cut_off.take(json!({"machines": 2, "wait_s": 60}))), "ac");
}

#[test]
#[ignore = "needs etcd"]
fn f5_a_clone_is_refused_with_the_cause_and_a_restart_is_not() {
    let mut fleet = Fleet::of(2);
    let clone = joining(plain(), "a", &fleet.etcd.url).start();
    let cause = eventually("the clone is refused", || {
        let reply = clone.get("/cluster/machines");
        (reply.status == 503)
            .then(|| reply.problem(503, "unavailable"))
            .filter(|it| it.contains("in use"))
    });
    assert!(cause.contains(&fleet[0].url) && cause.contains("--name"), "{cause}");
    assert!(clone.launch.log().contains("The name a is in use"));
    clone.ask(json!({})).problem(503, "unavailable");
    assert_eq!(fleet[1].read("/cluster/machines")["machines"][0]["url"], fleet[0].url);
    drop(clone);

    fleet.machines[0].restart();
    until("it is back", || fleet[0].launch.log().contains("in the cluster"));
    assert!(!fleet[0].launch.log().contains("in use"));
}

#[test]
#[ignore = "needs etcd"]
fn a_machine_that_only_etcd_can_hear_does_not_stop_the_queue() {
    let fleet = Fleet::of(2);
    let (_deaf, relay) = behind_relay("z", &fleet.etcd);
    fleet.machines.iter().for_each(|machine| machine.await_reachable(3));
    relay.swallow("");
    let local = fleet[0].lease(json!({}));
    let waiter = fleet[0].ask(json!({"machines": 2, "count": 2, "queue": true})).expect(202);
    for _ in 0..3 {
        fleet[0].ask(json!({"count": 2})).problem(409, "busy");
    }
    fleet[0].release(&local);
    assert_eq!(members(&fleet[0].await_state(&waiter, "active")), "ab");
}

#[test]
#[ignore = "needs etcd"]
fn a_lease_whose_members_are_all_away_can_be_released() {
    let mut fleet = Fleet::of(2);
    let lease = fleet[1].take(json!({}));
    fleet.machines[0].kill();
    assert!(fleet[1].renew_all(&lease).problem(503, "unavailable").starts_with("a: "));
    assert_eq!(fleet[1].release_all(&lease)["state"], "released");
    fleet.machines[0].restart();
    fleet[0].await_free();
}

#[test]
#[ignore = "needs etcd"]
fn a_coordinator_that_only_etcd_can_hear_gives_up_its_office() {
    let etcd = Etcd::start();
    let (deaf, relay) = behind_relay("z", &etcd);
    deaf.await_reachable(1);
    let machines = ["a", "b"].map(|name| joining(plain(), name, &etcd.url).start());
    deaf.await_reachable(3);
    relay.swallow("");
    until("another coordinates", || machines[0].coordinator() != 2);
    assert_eq!(members(&machines[0].take(json!({"machines": 2}))), "ab");
}
