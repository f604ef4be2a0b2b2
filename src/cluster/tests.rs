//! What any release has written to etcd is read, whole, by this one.

use std::collections::BTreeSet;
use std::fs;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::coordinator::ELECTED;
use super::etcd::read_value;
use super::membership::{MACHINES, PRESENT, Presence};
use super::record::{ENDED, KEYS, LIVE, REFUSED, Record};
use super::summary::SUMMARIES;
use super::{Listed, Summary};
use crate::ledger::LeaseId;

/// Reads a value, and tells what was kept of it.
type Reader = fn(&str) -> Option<Value>;

const KINDS: [(&str, Reader); 8] = [
    (MACHINES, reread::<Listed>),
    (PRESENT, reread::<Presence>),
    (SUMMARIES, reread::<Summary>),
    (ELECTED, reread::<String>),
    (LIVE, reread::<Record>),
    (ENDED, reread::<Record>),
    (REFUSED, reread::<Record>),
    (KEYS, reread::<LeaseId>),
];

fn reread<T: Serialize + DeserializeOwned>(text: &str) -> Option<Value> {
    read_value::<T>(text.as_bytes()).map(|value| json!(value))
}

/// Later releases may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, then)| holds(&now[name], then)),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn every_released_record_is_read_whole() {
    let mut seen = BTreeSet::new();
    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clusters")).unwrap() {
        let dump = fs::read_to_string(folder.unwrap().path().join("etcd.txt")).unwrap();
        for (key, text) in dump.lines().step_by(2).zip(dump.lines().skip(1).step_by(2)) {
            let is_its = |(kind, _): &(&str, _)| key.starts_with(&format!("/lessor/{kind}"));
            let (kind, read) = KINDS.into_iter().find(is_its).expect(key);
            let (now, then) = (read(text).expect(key), text.parse::<Value>().unwrap());
            assert!(holds(&now, &then["value"]), "{key} was {then}, and is read as {now}");
            seen.insert(kind);
        }
    }
    assert_eq!(seen.len(), KINDS.len());
}
