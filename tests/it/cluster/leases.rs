//! Granting, keeping and ending, with everything in order.

use serde_json::{Value, json};

use super::rig::{Etcd, Fleet, members, pair, path, plain};
use crate::support::{Launch, column, eventually, text, until};

#[test]
#[ignore = "needs etcd"]
fn any_machine_answers_for_all() {
    let fleet = Fleet::new([plain().args(["--label", "rack=r1"]), plain()]);
    fleet[1].lease(json!({}));
    let machines = &fleet[0].read("/cluster/machines")["machines"];
    assert_eq!(column(machines, "name"), json!(["a", "b"]));
    assert_eq!(column(machines, "labels"), json!([{"rack": "r1"}, {}]));
    assert_eq!(column(machines, "available_count"), json!([2, 1]));
    assert_eq!(machines[1]["url"], fleet[1].url);
    let all = fleet[1].read("/cluster/devices");
    assert_eq!(column(&all["devices"], "machine"), json!(["a", "a", "b", "b"]));
    assert_eq!(all["unreachable"], json!([]));
    assert_eq!(fleet[0].read("/cluster/machines/b/devices"), fleet[1].read("/devices"));
    fleet[0].get("/cluster/machines/z/devices").problem(404, "not_found");
}

#[test]
#[ignore = "needs etcd"]
fn a_lease_has_one_id_and_token_and_tells_torchrun_everything() {
    let fleet = Fleet::of(3);
    let lease = fleet[2].take(json!({"machines": 2, "count": 2, "holder": "job", "ttl_s": 500}));
    assert_eq!((members(&lease).as_str(), &lease["state"]), ("ab", &json!("active")));
    assert!(lease["expires_in_s"].as_f64().unwrap() > 400.0);
    for (rank, member) in lease["members"].as_array().unwrap().iter().enumerate() {
        let own = fleet[rank].reread(&lease);
        assert_eq!((&own["env"], &own["fence"]), (&member["env"], &member["fence"]));
        let env = &member["env"];
        assert_eq!(format!("http://{}:7460", text(&env["MASTER_ADDR"])), fleet[0].url);
        assert_eq!(env["PET_MASTER_PORT"], lease["members"][0]["env"]["MASTER_PORT"]);
        assert_eq!([&env["PET_NNODES"], &env["PET_NPROC_PER_NODE"]], ["2", "2"]);
        assert_eq!(env["PET_NODE_RANK"], rank.to_string());
    }
    assert_eq!(column(&fleet[2].read("/cluster/leases")["leases"], "holder"), json!(["job"]));
    assert!(fleet[0].read(&path(&lease)).get("lease_token").is_none());

    for machine in &fleet.machines {
        machine.delete(&path(&lease)).problem(403, "forbidden");
        machine.with("Lease-Token", "lease_x").delete(&path(&lease)).problem(403, "forbidden");
        machine.renew_all(&lease).expect(200);
    }
    fleet[1].renew(&lease, json!({"ttl_s": 900})).expect(200);
    assert_eq!(fleet[0].reread(&lease)["ttl_s"], 900);

    let ended = fleet[2].release_all(&lease);
    assert_eq!(column(&ended["members"], "state"), json!(["released", "released"]));
    assert_eq!(fleet[0].release_all(&lease)["state"], "released");
    fleet[2].renew_all(&lease).problem(410, "lease_ended");
    assert_eq!(fleet[2].read("/cluster/leases")["leases"], json!([]));
    until("it is listed as ended", || {
        column(&fleet[2].read("/cluster/leases?state=ended")["leases"], "id")
            == json!([lease["id"]])
    });
}

#[test]
#[ignore = "needs etcd"]
fn a_request_gets_all_or_nothing() {
    let fleet = Fleet::of(3);
    let local = fleet[1].lease(json!({}));
    let request = json!({"machines": 3, "count": 2});
    let busy = fleet[0].ask(request.clone());
    assert!(busy.problem(409, "busy").contains("free: 2; needed: 3"));
    assert_eq!(fleet[0].read("/leases")["leases"], json!([]));
    fleet[1].release(&local);
    assert_eq!(members(&fleet[0].take(request)), "abc");

    let never = |request| fleet[0].ask(request).problem(422, "unsatisfiable");
    assert!(never(json!({"machines": 4})).contains("asked for: 4"));
    assert!(never(json!({"count": 3, "queue": true})).contains("this machine has 2"));
    assert!(never(json!({"match_labels": {"rack": "r9"}})).contains("passing the labels: 0"));
    let invalid = |request| fleet[0].ask(request).problem(400, "invalid_request");
    for (field, value) in [
        ("machines", json!(0)),
        ("machines", json!("2")),
        ("count", json!("2")),
        ("devices", json!([0])),
        ("machine", json!(2)),
        ("same_label", json!("")),
    ] {
        assert!(invalid(json!({field: value})).contains(&format!("`{field}`")), "{field}");
    }
}

#[test]
#[ignore = "needs etcd"]
fn the_choice_goes_by_ring_then_packing_within_one_model_and_domain() {
    let rack = |launch: Launch, rack| launch.args(["--label", &format!("rack={rack}")]);
    let fleet = Fleet::new([
        rack(pair("H100", "PIX"), "r1"),
        rack(pair("H100", "NV4"), "r2"),
        rack(pair("H100", "NV2"), "r1"),
        rack(pair("A100", "NV12"), "r2"),
    ]);
    let chosen = |request| {
        let lease = fleet[0].take(request);
        fleet[0].release_all(&lease);
        members(&lease)
    };
    assert_eq!(chosen(json!({"count": 2})), "d");
    assert_eq!(chosen(json!({"count": 2, "machines": 2})), "bc");
    assert_eq!(chosen(json!({"count": 2, "machines": 2, "same_label": "rack"})), "ac");
    assert_eq!(chosen(json!({"count": 2, "match_labels": {"rack": "r1"}})), "c");
    fleet[0].ask(json!({"machines": 4})).problem(422, "unsatisfiable");
    fleet[2].lease(json!({}));
    assert_eq!(chosen(json!({})), "c");
}

#[test]
#[ignore = "needs etcd"]
fn a_key_gives_the_same_lease_through_any_machine() {
    let fleet = Fleet::of(2);
    let keyed = |number: usize, key| fleet[number].with("Idempotency-Key", key);
    let request = json!({"machines": 2, "count": 2});
    let first = keyed(0, "one").take(request.clone());
    let again = keyed(1, "one").take(json!({"machines": 2, "count": 2, "wait_s": 5}));
    assert_eq!((&again["id"], &again["lease_token"]), (&first["id"], &first["lease_token"]));
    keyed(1, "one").ask(json!({"count": 2})).problem(422, "idempotency_conflict");
    keyed(1, "two").ask(request.clone()).problem(409, "busy");

    fleet[0].release_all(&first);
    assert_eq!(keyed(0, "one").take(request.clone())["state"], "released");
    assert_eq!(keyed(0, "two").take(request)["state"], "active");
}

#[test]
#[ignore = "needs etcd"]
fn one_member_that_ends_ends_them_all_and_is_named() {
    let fleet = Fleet::of(3);
    let lease = fleet[0].take(json!({"machines": 3}));
    fleet[1].delete(&format!("/leases/{}?force=true", text(&lease["id"]))).expect(200);
    fleet.await_all_free();
    let refusal = fleet[0].renew_all(&lease).problem(410, "lease_ended");
    assert!(refusal.contains("on b, revoked by anonymous"), "{refusal}");

    let short = fleet[0].take(json!({"machines": 2, "ttl_s": 3}));
    let poll = format!("{}?wait_s=60&state=active", path(&short));
    assert_eq!(fleet[2].read(&poll)["state"], "expired");
    fleet.await_all_free();
}

#[test]
#[ignore = "needs etcd"]
fn f4_neither_idleness_nor_renewal_writes_to_etcd() {
    let fleet = Fleet::of(3);
    let lease = fleet[0].take(json!({"machines": 2, "count": 2}));
    let waiter = fleet[0].ask(json!({"machines": 3, "count": 2, "queue": true})).expect(202);
    // Longer than a membership and a hold last, so that both have to be kept up.
    let is_still = || {
        let before = fleet.etcd.revision();
        fleet[1].read(&format!("{}?wait_s=12", path(&waiter)));
        fleet.machines.iter().for_each(|machine| drop(machine.renew_all(&lease).expect(200)));
        fleet[2].renew_all(&waiter).expect(200);
        (fleet.etcd.revision() == before).then_some(())
    };
    eventually("etcd's revision stands still", is_still);
}

#[test]
#[ignore = "needs etcd"]
fn old_records_are_pruned_with_their_keys() {
    let mut fleet = Fleet::of(1);
    let [old, young] = ["old", "young"].map(|key| {
        let lease = fleet[0].with("Idempotency-Key", key).take(json!({}));
        fleet[0].release_all(&lease);
        format!("/lessor/ended/{}", text(&lease["id"]))
    });
    fleet[0].post("/cluster/lease", json!({"count": 9})).problem(422, "unsatisfiable");
    let keys = |etcd: &Etcd, prefix| {
        let listed = etcd.ctl(&format!("get /lessor/{prefix} --prefix --keys-only"));
        Vec::from_iter(listed.split_whitespace().map(str::to_owned))
    };
    until("both have ended", || keys(&fleet.etcd, "ended").len() == 2);
    let [refused] = keys(&fleet.etcd, "refused").try_into().unwrap();
    for key in [old, refused] {
        let record = fleet.etcd.ctl(&format!("get {key} --print-value-only"));
        let mut record: Value = serde_json::from_str(&record).unwrap();
        record["value"]["ending"]["at"] = json!("2020-01-01T00:00:00Z");
        fleet.etcd.put(&key, &record.to_string());
    }

    // A new coordinator prunes at once.
    fleet.machines[0].restart();
    until("the old one is gone", || keys(&fleet.etcd, "ended") == [young.clone()]);
    until("the refusal is gone", || keys(&fleet.etcd, "refused").is_empty());
    assert_eq!(keys(&fleet.etcd, "keys").len(), 1);
}
