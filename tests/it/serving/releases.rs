//! What any release has stored opens, whole, in this one.
//!
//! Each folder in `tests/stores` is a state folder as a release left it, with the replies that the
//! release gave. Never edit one. A new format adds one: `cargo test -- --ignored record_a_store`.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::access::new_token;
use crate::support::stand_in::Machine;
use crate::support::{Api, Launch, Rig, text, until};

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");
const READS: [&str; 5] = ["/machine", "/pools", "/devices", "/peers", "/leases?state=all"];
/// What time, a restart or a release may change.
const PASSING: [&str; 6] = ["expires_at", "expires_in_s", "idle_s", "usage", "version", "queue"];

fn launch() -> Launch {
    Launch::new().args(["--anonymous", "none", "--retention-s", &u32::MAX.to_string()])
}

fn caller(rig: &Rig, token: &str) -> Api {
    rig.with("Authorization", &format!("Bearer {token}"))
}

fn keyed_request() -> Value {
    json!({"devices": [0, 1], "ttl_s": 600, "holder": "naïve 作业", "labels": {"run": "7"}, "ids": "index"})
}

/// Later releases may add fields.
pub fn assert_holds(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, then) in fields.iter().filter(|(name, _)| !PASSING.contains(&name.as_str()))
            {
                assert_holds(&now[name], then, &format!("{at}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter()
                .zip(then)
                .for_each(|(now, then)| assert_holds(now, then, &format!("{at}[]")));
        }
        _ => assert_eq!(now, then, "at {at}"),
    }
}

fn open(folder: &Path) {
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    let (launch, known) = (launch(), read("known.json").parse::<Value>().unwrap());
    restore(&launch, &read("lessor.sql"));
    fs::write(launch.path("state/tokens.json"), read("tokens.json")).unwrap();

    let rig = Rig::launch(launch, Machine::nvswitch(5)).ready();
    let admin = caller(&rig, text(&known["token"]));
    for (path, then) in known["replies"].as_object().unwrap() {
        assert_holds(&admin.read(path), then, path);
    }
    let usage = admin.read("/usage").to_string();
    assert!(usage.contains("(lessor)"), "the ended link check is missing from {usage}");
    let repeat = admin.with("Idempotency-Key", "job-812").lease(keyed_request());
    assert_eq!(repeat["lease_token"], known["lease"]["lease_token"]);
    rig.release(&known["lease"]);
    assert_eq!(admin.reread(&known["waiter"])["queue"]["code"], "out_of_service");
    assert!(admin.lease(json!({"devices": [2], "share_mib": 1}))["fence"].as_u64() > Some(5));
}

#[test]
fn every_released_store_opens_whole() {
    let folders: Vec<_> =
        fs::read_dir(STORES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders.iter().for_each(|folder| open(folder));
}

#[test]
fn this_releases_tables_are_among_the_recorded() {
    let mut server = Launch::demo().start();
    server.stop();
    let (version, dump) = dump(&server.launch);
    let recorded = fs::read_to_string(format!("{STORES}/format-{version}/lessor.sql")).unwrap();
    let tables = |dump: &str| dump.split("INSERT INTO").next().unwrap().to_owned();
    assert_eq!(tables(&dump), tables(&recorded), "raise the format version, and record a store");
}

#[test]
#[ignore = "it writes into tests/stores"]
fn record_a_store() {
    let launch = launch().args(["--name", "gpu-07"]);
    let mut rig = Rig::launch(launch, Machine::nvswitch(5)).ready();
    let token = new_token(&rig.launch, "ops", "admin");
    let (admin, user) =
        (caller(&rig, &token), caller(&rig, &new_token(&rig.launch, "vision", "user")));
    admin.post("/peers/check", json!({})).expect(200);
    admin.put("/mode", json!({"mode": "unsafe"})).expect(200);
    admin.put("/devices/4/cordon", json!({"reason": "loud fan"})).expect(200);
    let all_free = || until("all is free", || !admin.get("/devices").text.contains("clearing"));
    all_free();

    let filters = json!({"model": "h200", "min_memory_mib": 1, "min_compute_capability": "9.0", "max_duration_s": 60});
    user.release(&user.with("Idempotency-Key", "ended").lease(filters));
    all_free();
    let lease = admin.with("Idempotency-Key", "job-812").lease(keyed_request());
    user.lease(json!({"devices": [2], "share_mib": 1000, "idle_timeout_s": 900}));
    let warned =
        admin.lease(json!({"devices": [3], "preemptible": true, "priority": 5, "mode": "safe"}));
    rig.driver.xid(&rig.driver.uuid(3), 13);
    admin.read(&format!(
        "/leases/{}?wait_s=60&revision={}",
        text(&warned["id"]),
        warned["revision"]
    ));
    let waiter = json!({"count": 5, "connectivity": "nvlink", "queue": true});
    let waiter = user.post("/lease", waiter).expect(202);

    let replies: Value = READS.into_iter().map(|path| (path, admin.read(path))).collect();
    let known = json!({"token": token, "lease": lease, "waiter": waiter, "replies": replies});
    rig.stop();
    let (version, dump) = dump(&rig.launch);
    let folder = Path::new(STORES).join(format!("format-{version}"));
    fs::create_dir(&folder).expect("a recorded store is never replaced");
    fs::write(folder.join("lessor.sql"), dump).unwrap();
    fs::write(folder.join("known.json"), format!("{known}\n")).unwrap();
    fs::write(folder.join("tokens.json"), fs::read(rig.launch.path("state/tokens.json")).unwrap())
        .unwrap();
}

pub fn restore(launch: &Launch, dump: &str) {
    fs::create_dir(launch.path("state")).unwrap();
    Connection::open(launch.path("state/lessor.db")).unwrap().execute_batch(dump).unwrap();
}

/// The format version, and SQL that makes the file again as a reboot would find it.
pub fn dump(launch: &Launch) -> (i64, String) {
    let file = Connection::open(launch.path("state/lessor.db")).unwrap();
    file.execute(r#"UPDATE facts SET record = '"an earlier one"' WHERE name = 'boot'"#, [])
        .unwrap();
    let select = |sql: &str| -> Vec<String> {
        let mut statement = file.prepare(sql).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let pragma = |name| file.pragma_query_value(None, name, |row| row.get::<_, i64>(0)).unwrap();
    let mut lines: Vec<_> = ["application_id", "user_version"]
        .map(|name| format!("PRAGMA {name} = {}", pragma(name)))
        .into();
    lines.extend(select("SELECT sql FROM sqlite_schema WHERE sql NOT NULL"));
    for table in select("SELECT name FROM sqlite_schema WHERE type = 'table'") {
        let columns =
            select(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"));
        let rows = select(&format!("SELECT concat_ws(', ', {}) FROM {table}", columns.join(", ")));
        lines.extend(rows.iter().map(|row| format!("INSERT INTO {table} VALUES ({row})")));
    }
    (pragma("user_version"), lines.join(";\n") + ";\n")
}
