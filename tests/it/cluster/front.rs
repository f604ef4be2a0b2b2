//! The first waiter: which machines it holds and waits for, and who follows it.

use serde_json::{Value, json};

use super::rig::{Fleet, behind_relay, members, path, whole};
use crate::support::{Server, column, until};

fn waiters(machine: &Server) -> Value {
    column(&machine.read("/leases?state=queued")["leases"], "id")
}

#[test]
#[ignore = "needs etcd"]
fn it_keeps_its_holds_when_one_more_fails() {
    let fleet = Fleet::of(2);
    let (z, relay) = behind_relay("z", &fleet.etcd);
    fleet.machines.iter().for_each(|machine| machine.await_reachable(3));
    fleet[1].lease(json!({}));
    let local = z.lease(json!({"count": 2}));
    let waiter = fleet[0].ask(whole(2)).expect(202);
    let fence = fleet[0].reread(&waiter)["fence"].clone();

    relay.swallow(r#"{"hold":"#);
    z.release(&local);
    until("the hold on z is lost", || relay.has_swallowed());
    relay.mend();
    let granted = fleet[0].await_state(&waiter, "active");
    assert_eq!((members(&granted).as_str(), &granted["members"][0]["fence"]), ("az", &fence));
    assert_eq!(waiters(&fleet[1]), json!([]));
}

#[test]
#[ignore = "needs etcd"]
fn it_is_not_starved_by_small_jobs_while_the_machine_that_it_chose_stays_taken() {
    let fleet = Fleet::of(2);
    fleet[0].lease(json!({}));
    let mut small = fleet[1].lease(json!({}));
    let waiter = fleet[0].ask(whole(1)).expect(202);
    assert_eq!([waiters(&fleet[0]), waiters(&fleet[1])], [json!([waiter["id"]]), json!([])]);

    until("b is reserved too", || {
        fleet[0].renew_all(&waiter).expect(200);
        let next = fleet[1].post("/lease", json!({}));
        let is_refused = next.status == 409;
        fleet[1].release(&std::mem::replace(&mut small, next.json));
        is_refused
    });
    assert_eq!(members(&fleet[0].await_state(&waiter, "active")), "b");
    assert_eq!(waiters(&fleet[0]), json!([]));
}

#[test]
#[ignore = "needs etcd"]
fn it_waits_where_it_can_preempt_though_another_machine_is_emptier() {
    let fleet = Fleet::of(2);
    fleet[0].lease(json!({}));
    let victim = fleet[1].lease(json!({"count": 2, "preemptible": true}));
    let waiter = fleet[0].ask(whole(1)).expect(202);
    assert!(fleet[1].reread(&victim)["preempt_at"].is_string());
    fleet[1].release(&victim);
    assert_eq!(members(&fleet[0].await_state(&waiter, "active")), "b");
}

#[test]
#[ignore = "needs etcd"]
fn it_preempts_only_once_that_lets_it_start() {
    let fleet = Fleet::of(2);
    let local = fleet[0].lease(json!({}));
    let victim = fleet[1].lease(json!({"preemptible": true}));
    fleet[0].ask(whole(2)).expect(202);
    assert!(fleet[1].reread(&victim)["preempt_at"].is_null());
    fleet[0].release(&local);
    until("notice is given", || fleet[1].reread(&victim)["preempt_at"].is_string());
}

#[test]
#[ignore = "needs etcd"]
fn it_does_not_start_on_a_device_that_went_out_of_service_under_its_hold() {
    let fleet = Fleet::of(2);
    let local = fleet[1].lease(json!({}));
    let waiter = fleet[0].ask(whole(2)).expect(202);
    fleet[0].put("/devices/0/cordon", json!({})).expect(200);
    fleet[1].release(&local);
    let mut now = Value::Null;
    until("it has been looked at again", || {
        now = fleet[0].read(&path(&waiter));
        now["queue"]["code"] != "devices"
    });
    assert_eq!(now["queue"]["code"], "out_of_service");
    fleet.await_all_free();
}

#[test]
#[ignore = "needs etcd"]
fn when_it_leaves_the_next_waiter_comes_before_a_newcomer() {
    let fleet = Fleet::of(2);
    fleet[1].lease(json!({}));
    let mut front = fleet[0].ask(whole(2)).expect(202);
    for _ in 0..5 {
        let next = fleet[0].ask(whole(2)).expect(202);
        fleet[0].release_all(&std::mem::replace(&mut front, next));
        fleet[0].ask(json!({})).problem(409, "busy");
    }
}

#[test]
#[ignore = "needs etcd"]
fn waiters_that_cannot_start_do_not_use_up_the_time_of_those_behind() {
    let fleet = Fleet::of(2);
    let (_deaf, relay) = behind_relay("z", &fleet.etcd);
    fleet.machines.iter().for_each(|machine| machine.await_reachable(3));
    // Every survey now waits for z, so that a pass is too short for all the waiters.
    relay.swallow("");
    let stuck = [(); 8].map(|()| fleet[0].ask(whole(3)).expect(202));
    fleet[0].put("/devices/0/cordon", json!({})).expect(200);
    let last = fleet[0].ask(whole(2)).expect(202);
    fleet[0].delete("/devices/0/cordon").expect(200);
    until("the last has started", || {
        stuck.iter().for_each(|waiter| drop(fleet[0].renew_all(waiter).expect(200)));
        fleet[0].read(&format!("{}?wait_s=5&state=queued", path(&last)))["state"] == "active"
    });
}
