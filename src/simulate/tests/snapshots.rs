use serde_json::json;

use super::*;
use crate::machine::Link;

pub const SNAPSHOT: &str = r#"{
  "devices": [
    {"name": "RTX A6000", "memory_mib": 49140, "compute_capability": "8.6", "may_time_out": true,
     "machine": "gpu-07", "cpus": "0-3,8", "attributes": {"ecc_enabled": true, "warp_size": 32}},
    {},
    {"index": 5, "mig": {"profile": "1g.10gb"}}
  ],
  "links": [["X", "NV4", "SYS"], ["NV4", "X", null], ["SYS", null, "X"]],
  "nics": ["a,b"],
  "warnings": [{"code": "device_missing", "detail": "One, or two.", "device": null}]
}"#;

#[test]
fn what_is_left_out_takes_its_default() {
    let machine = read(SNAPSHOT);
    assert_eq!(machine.access, [[false, true, false], [true, false, false], [false; 3]]);
    assert_eq!(machine.nic_links, [[None]; 3]);
    assert_eq!(machine.indices(machine.all().iter()), "0, 1, 5");
    assert_eq!(machine.devices[0].attributes["ecc_enabled"], 1);
    assert_eq!((machine.devices[1].may_time_out, machine.devices[1].memory_mib), (false, None));
    assert!(machine.devices[2].uuid.starts_with("MIG-"));
    assert_eq!(read(r#"{"devices": [{}, {}]}"#).links[0], [Some(Link::Same), Some(Link::Sys)]);
}

/// Stored leases hold these, so the rule may never change.
#[test]
fn a_uuid_follows_from_the_name_and_the_index() {
    assert_eq!(read(SNAPSHOT).devices[1].uuid, "GPU-d17b8c93-df8d-5f9f-bb37-e25a0a0d2e1b");
    assert_ne!(parse(SNAPSHOT.as_bytes(), "other").unwrap().devices[1], read(SNAPSHOT).devices[1]);
}

#[test]
fn a_snapshot_reads_back_whole_under_any_name() {
    for machine in [load("demo", "other").unwrap(), read(SNAPSHOT), read(r#"{"devices": [{}]}"#)] {
        assert_eq!(read(&snapshot(&machine)), machine);
    }
    let text = snapshot(&read(SNAPSHOT));
    for part in ["\"version\": 1,", "\"ecc_enabled\": true", "\n    [\"NV4\", \"X\", null],\n"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn a_pasted_snapshot_reads_like_a_clean_one_and_errors_keep_their_lines() {
    let pasted = format!("$ lessor snapshot\n```json\n{SNAPSHOT}\n```\n").replace(' ', "\u{a0}");
    assert_eq!(read(&pasted), read(SNAPSHOT));
    assert!(refusal(&pasted.replace("49140", "4 9")).contains("at line 5"));
    assert_eq!(read(&format!("{}\n{{sic}}", tables::TABLE)), read(tables::TABLE));
}

#[test]
fn each_fault_is_refused_by_name() {
    let one = |device| json!({"devices": [device]});
    for (snapshot, beginning) in [
        (json!({"version": 2, "racks": []}), "`version`: this release reads version 1, not 2"),
        (json!({}), "the snapshot is not valid: missing field `devices`"),
        (json!({"devices": [{}], "link": []}), "`link`: unknown field"),
        (one(json!({"memory": 1})), "`devices[0].memory`: unknown field"),
        (one(json!({"memory_mib": -1})), "`devices[0].memory_mib`: invalid value"),
        (one(json!({"memory_mib": 85_045_477_376_u64})), "`devices[0].memory_mib`: give from 1"),
        (one(json!({"attributes": {"a": "1"}})), "`devices[0].attributes.a`: expected true"),
        (one(json!({"cpus": "0-"})), "`devices[0].cpus`: \"0-\" is not a list"),
        (one(json!({"name": "\u{1b}[2J"})), "`devices[0].name`: it has a control character"),
        (one(json!({"uuid": "GPU-a,GPU-b"})), "`devices[0].uuid`: \"GPU-a,GPU-b\" is not"),
        (
            json!({"devices": [{"uuid": "GPU-a"}, {"uuid": "GPU-A"}]}),
            "`devices[1].uuid`: devices[0]",
        ),
        (
            json!({"devices": [{"uuid": "GPU-a"}, {"mig": {"profile": "1g", "parent_uuid": "GPU-a"}}]}),
            "`devices[1].mig.parent_uuid`",
        ),
        (json!({"devices": [{}, {"index": 0}]}), "`devices[1].index`"),
        (json!({"devices": []}), "`devices`: there are 0"),
        (json!({"devices": vec![json!({}); 129]}), "`devices`: there are 129"),
        (json!({"devices": [{}], "links": []}), "`links`: it needs one row"),
        (json!({"devices": [{}], "links": [["NV"]]}), "`links[0][0]`: \"NV\" is none of"),
        (json!({"devices": [{}], "links": [["PIX"]]}), "`links[0][0]`: write X"),
        (json!({"devices": [{}], "access": [[false, true]]}), "`access[0]`: it needs one entry"),
        (json!({"devices": [{}], "nic_links": [["PIX"]]}), "`nic_links[0]`: it needs one entry"),
    ] {
        let refusal = refusal(&snapshot.to_string());
        assert!(refusal.starts_with(beginning), "{refusal}");
    }
    assert!(refusal(&SNAPSHOT[..40]).contains("at line 3"));
    assert!(refusal(&SNAPSHOT.repeat(2)).contains("trailing characters"));
}
