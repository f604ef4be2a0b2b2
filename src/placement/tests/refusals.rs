//! The filters, and what a request that can never be granted is told.

use serde_json::{Value, json};

use super::*;
use crate::vocabulary::RejectionCode;

fn mixed() -> Placer {
    placer(json!({"devices": [
        {"name": "NVIDIA H200", "memory_mib": 140, "compute_capability": "9.0"},
        {"name": "RTX 5090", "memory_mib": 32, "compute_capability": "12.0", "may_time_out": true},
        {},
        {"uuid": "MIG-a", "memory_mib": 10, "mig": {"profile": "1g.10gb"}},
        {"uuid": "MIG-b", "memory_mib": 40, "mig": {"profile": "3g.40gb"}},
    ]}))
}

fn eligible(request: Value) -> Vec<Slot> {
    let (placer, demand) = (mixed(), demand(request));
    let eligible = demand.eligible(placer.machine(), Mode::Unsafe);
    for (slot, device) in placer.machine().devices.iter().enumerate() {
        assert_eq!(demand.rejection(device, Mode::Unsafe).is_none(), eligible.contains(slot));
    }
    eligible.iter().collect()
}

fn detail(placer: &Placer, request: Value) -> String {
    placer.unsatisfiable(&demand(request), Mode::Safe).unwrap().detail
}

#[test]
fn filters_pass_what_they_should() {
    assert_eq!(eligible(json!({})), [0, 1, 2]);
    assert_eq!(eligible(json!({"mode": "safe"})), [0, 2]);
    assert_eq!(eligible(json!({"model": "h20"})), [0]);
    assert_eq!(eligible(json!({"min_compute_capability": "10.0"})), [1]);
    assert_eq!(eligible(json!({"share_mib": 33, "min_memory_mib": 1})), [0]);
}

#[test]
fn b2_a_memory_filter_rules_out_unknown_memory() {
    assert_eq!(eligible(json!({"min_memory_mib": 32})), [0, 1]);
    let rejection = demand(json!({"share_mib": 1}))
        .rejection(&mixed().machine().devices[2], Mode::Safe)
        .unwrap();
    assert_eq!(rejection.code, RejectionCode::Memory);
    assert!(rejection.detail.contains("unknown"));
}

#[test]
fn a5_slices_go_only_to_those_who_ask_and_one_to_a_lease() {
    assert_eq!(eligible(json!({"mig": "any"})), [3, 4]);
    assert_eq!(eligible(json!({"mig": "3G.40gb"})), [4]);
    assert_eq!(eligible(json!({"devices": ["MIG-a"]})), [3]);
    assert!(eligible(json!({"count": 2, "devices": ["MIG-a", "MIG-b"]})).is_empty());
    assert_eq!(
        detail(&mixed(), json!({"count": 2, "mig": "1g.10gb"})),
        "A lease can have only one MIG slice; \
         it could be granted with \"count\": 1, or without \"mig\"."
    );
}

#[test]
fn what_the_idle_machine_could_grant_is_not_refused() {
    assert_eq!(demo().unsatisfiable(&demand(json!({"count": 8})), Mode::Unsafe), None);
}

#[test]
fn a_refusal_names_the_nearest_miss() {
    let watched = demo().machine().devices[7].uuid.clone();
    for (request, ending) in [
        (
            json!({"count": 8}),
            r#"pass 7 of 8; it could be granted with "mode": "unsafe", or with "count": 7."#,
        ),
        (json!({"count": 9, "mode": "unsafe"}), r#"has 8; it could be granted with "count": 8."#),
        (json!({"count": usize::MAX}), r#"with "count": 7."#),
        (
            json!({"count": 5, "connectivity": "peer"}),
            r#"with "connectivity": "any", or with "count": 4."#,
        ),
        (json!({"min_memory_mib": 99_999}), r#"granted with "min_memory_mib": 81152."#),
        (json!({"share_mib": 99_999}), r#"granted with "share_mib": 81152."#),
        (json!({"min_compute_capability": "9.0"}), r#"with "min_compute_capability": "8.0"."#),
        (json!({"model": "H100"}), r#"granted without "model"."#),
        (json!({"model": "H100", "count": 9}), "what rules out each device."),
        (
            json!({"devices": [watched]}),
            r#"out device 7; it could be granted with "mode": "unsafe"."#,
        ),
    ] {
        let detail = detail(&demo(), request);
        assert!(detail.ends_with(ending), "{detail}");
    }
}

#[test]
fn poor_links_are_given_as_the_cause_for_devices_that_pass_the_filters() {
    let demand = demand(json!({"count": 2, "connectivity": "nvlink"}));
    let refusal = mixed().unsatisfiable(&demand, Mode::Safe).unwrap();
    let codes: Vec<_> = refusal.rejected.iter().map(|it| it.code.as_str()).collect();
    assert_eq!(codes, ["connectivity", "may_time_out", "connectivity", "mig", "mig"]);
    assert!(refusal.detail.starts_with("No NVLink ring of 2 devices"), "{}", refusal.detail);
}

#[test]
fn a2_a_device_that_has_vanished_is_named() {
    let detail = detail(&demo(), json!({"devices": ["GPU-gone"]}));
    assert!(detail.starts_with("Device GPU-gone is no longer on this machine"), "{detail}");
}
