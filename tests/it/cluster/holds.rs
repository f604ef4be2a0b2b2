//! A member's side of a grant, with the test as its coordinator.

use serde_json::{Value, json};

use super::rig::{address, joining, plain};
use crate::support::{Server, column, until};

const ID: &str = "019b5a3c-7e10-7c42-9d1e-5f0a8b6c2d34";

fn member() -> Server {
    joining(plain(), "a", &address().to_string()).start()
}

fn tell(member: &Server, call: Value) -> Value {
    member.post("/cluster/peer/1", json!({"to": "a", "call": call})).expect(200)
}

fn hold(member: &Server, term: u32) -> Value {
    let terms = json!({"ttl_s": 3600, "max_duration_s": 600});
    let order = json!({"id": ID, "owner": "ann", "by_admin": false, "terms": terms});
    tell(member, json!({"hold": {"order": order, "attempt": {"term": term, "serial": 0}}}))
}

fn drop_hold(member: &Server, term: u32) {
    tell(member, json!({"drop_hold": {"id": ID, "attempt": {"term": term, "serial": 0}}}));
}

fn visit(member: &Server, action: Value) -> Value {
    let members = json!([{"machine": "a", "url": member.url}]);
    let roster = json!({"members": members, "token_hash": "", "master_port": 20000});
    tell(member, json!({"visit": {"id": ID, "roster": roster, "action": action}}))["Ok"].take()
}

#[test]
fn a_hold_lapses_and_leaves_no_history() {
    let member = member();
    let held = &hold(&member, 1)["Ok"];
    assert!(held["expires_in_s"].as_f64().unwrap() <= 10.0 && held["ends_by"].is_null());
    assert_eq!(column(&held["warnings"], "code"), json!(["cluster_hold"]));
    until("it has lapsed", || member.read("/leases?state=all")["leases"] == json!([]));
    assert_eq!(visit(&member, json!("read")), Value::Null);
    assert_eq!(hold(&member, 1)["Ok"]["fence"], 2);
}

#[test]
fn a_late_message_undoes_nothing() {
    let member = member();
    assert_eq!(hold(&member, 1)["Ok"]["fence"], hold(&member, 2)["Ok"]["fence"]);
    assert!(hold(&member, 1)["Err"].is_object());
    drop_hold(&member, 1);

    let confirmed = visit(&member, json!("read"));
    assert!(
        confirmed["expires_in_s"].as_f64().unwrap() > 100.0 && confirmed["ends_by"].is_string()
    );
    drop_hold(&member, 3);
    assert_eq!(visit(&member, json!("read"))["state"], "active");

    visit(&member, json!({"end": {"state": "released", "reason": "done"}}));
    assert_eq!(hold(&member, 4)["Err"]["code"], "lease_ended");
}

#[test]
fn a_call_for_another_machine_is_not_answered() {
    let call = json!({"to": "b", "call": {"read": [ID]}});
    assert!(
        member()
            .post("/cluster/peer/1", call)
            .problem(400, "invalid_request")
            .contains("--advertise")
    );
}
