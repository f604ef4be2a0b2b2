use serde_json::{Value, json};

use super::AttributeValue::{Flag, Number};
use super::architecture::Architecture;
use super::closest::Neighbour;
use super::*;

fn machine(snapshot: Value) -> Machine {
    crate::simulate::parse(snapshot.to_string().as_bytes(), "test").unwrap()
}

fn shared(name: &str) -> Option<Value> {
    let path = format!("{}/../shared/hardware/{name}", env!("CARGO_MANIFEST_DIR"));
    let bytes = std::fs::read(&path).inspect_err(|_| println!("skipped: no {path}")).ok()?;
    Some(serde_json::from_slice(&bytes).unwrap())
}

fn of_capability(capability: &str) -> Device {
    Device { compute_capability: capability.parse().ok(), ..Device::default() }
}

fn named() -> Machine {
    machine(json!({"devices": [
        {"index": 0, "uuid": "GPU-4a1b-01", "pci_bus_id": "0000:3b:00.0"},
        {"index": 2, "uuid": "GPU-4a1b-012", "pci_bus_id": "000f:01:00.0"},
        {"index": 5, "uuid": "MIG-77c0"},
    ]}))
}

#[test]
fn resolves_an_index_or_any_spelling_of_a_uuid() {
    let names = [("0", 0), ("2", 1), (" 5 ", 2), ("gpu-4A1B-012", 1), ("4a1b-01", 0), ("77C", 2)];
    for (name, slot) in names {
        assert_eq!(named().resolve(name), Ok(slot), "{name}");
    }
}

#[test]
fn a6_resolves_a_bus_id_in_either_spelling() {
    for name in ["0000000F:01:00.0", "000f:01:00.0"] {
        assert_eq!(named().resolve(name), Ok(1));
    }
}

#[test]
fn refuses_unknown_and_ambiguous_names() {
    for name in ["1", "77", "", "-1", "99999999999999999999", "GPU-77c0", "0000:3c:00.0", "4é"] {
        assert!(matches!(named().resolve(name), Err(ResolveError::Unknown(_))), "{name}");
    }
    let detail = "\"4a\" fits devices 0, 2; give an index or a whole UUID.";
    assert_eq!(named().resolve("4a"), Err(ResolveError::Ambiguous(detail.into())));
}

#[test]
fn the_unsafe_pool_begins_with_the_safe_one() {
    let machine = machine(json!({"devices": [{"may_time_out": true}, {}, {}]}));
    assert_eq!(machine.pool(Mode::Safe), [1, 2]);
    assert_eq!(machine.pool(Mode::Unsafe), [1, 2, 0]);
}

fn estimate(device: &Value, link: Value, access: bool) -> Option<f64> {
    let (links, access) = (json!([["X", link], [link, "X"]]), [[false, access], [access, false]]);
    machine(json!({"devices": [device, device], "links": links, "access": access})).gb_per_s(0, 1)
}

#[test]
fn estimates_fall_strictly_with_distance_on_every_kind_of_machine() {
    let labels = ["NV18", "NV4", "NV2", "NV1", "PIX", "PXB", "PHB", "NODE", "SYS"];
    for capability in [None, Some("6.0"), Some("8.6"), Some("9.0"), Some("10.0")] {
        for generation in [None, Some(1), Some(4), Some(5), Some(99)] {
            let device = json!({"compute_capability": capability, "pcie_generation": generation});
            let speeds = labels.map(|label| estimate(&device, json!(label), true).unwrap());
            assert!(speeds.is_sorted_by(|near, far| near > far), "{device}: {speeds:?}");
        }
    }
}

#[test]
fn estimates_follow_count_architecture_and_access() {
    let hopper = json!({"compute_capability": "9.0", "pcie_generation": 5});
    assert_eq!(estimate(&hopper, json!("NV18"), true), Some(370.8));
    assert_eq!(estimate(&hopper, json!("NV18"), false), estimate(&hopper, json!("SYS"), true));
    assert_eq!(estimate(&json!({"compute_capability": "8.6"}), json!("NV4"), true), Some(48.0));
    assert_eq!(estimate(&hopper, Value::Null, true), None);
    assert_eq!(named().gb_per_s(1, 1), None);
}

/// With the host as 9.
fn closest(host_nvlinks: u32, origin: Node, policy: ClosestPolicy) -> Vec<Slot> {
    let machine = machine(json!({
        "devices": [{}, {}, {"host_nvlinks": host_nvlinks}, {}, {}],
        "links": [
            ["X", "SYS", "SYS", "SYS", "SYS"],
            ["SYS", "X", "PIX", "SYS", "SYS"],
            ["SYS", "PIX", "X", "NV4", "PIX"],
            ["SYS", "SYS", "NV4", "X", "SYS"],
            ["SYS", "SYS", "PIX", "SYS", "X"],
        ],
    }));
    let number = |it: Neighbour| if let Node::Device(slot) = it.node { slot } else { 9 };
    machine.closest(origin, policy).into_iter().map(number).collect()
}

#[test]
fn closest_lists_peers_then_the_host_then_the_rest() {
    assert_eq!(closest(0, Node::Device(2), ClosestPolicy::Distance), [2, 3, 1, 4, 9, 0]);
    assert_eq!(closest(0, Node::Host, ClosestPolicy::Distance), [9, 0, 1, 2, 3, 4]);
}

#[test]
fn nvlink_to_the_cpu_brings_the_host_nearer() {
    assert_eq!(closest(3, Node::Device(2), ClosestPolicy::Distance), [2, 3, 9, 1, 4, 0]);
    assert_eq!(closest(3, Node::Host, ClosestPolicy::Distance), [9, 2, 0, 1, 3, 4]);
}

#[test]
fn the_ring_policy_goes_round_by_index() {
    assert_eq!(closest(3, Node::Device(2), ClosestPolicy::Ring), [2, 3, 4, 9, 0, 1]);
    assert_eq!(closest(3, Node::Host, ClosestPolicy::Ring), [9, 0, 1, 2, 3, 4]);
}

#[test]
fn architectures_agree_with_real_cards() {
    let Some(cards) = shared("device-query.json") else { return };
    for card in cards.as_array().unwrap() {
        let traits = of_capability(card["cc"].as_str().unwrap()).architecture().traits;
        for (ours, theirs) in [
            ("max_threads_per_multiprocessor", "max_threads_per_sm"),
            ("max_shared_memory_per_multiprocessor", "shared_mem_per_sm_bytes"),
            ("max_registers_per_block", "registers_per_block"),
        ] {
            assert_eq!(json!(traits[ours]), card[theirs], "{ours} of {}", card["name"]);
        }
    }
}

#[test]
fn hopper_agrees_with_the_attributes_of_an_h200() {
    let Some(Value::Object(answers)) = shared("h200-attributes.json") else { return };
    let attributes = answers.into_iter().map(|(name, it)| (name, it["value"].as_i64().unwrap()));
    let h200 = Device { attributes: attributes.collect(), ..of_capability("99.0") };
    let (answered, hopper) = (h200.architecture(), of_capability("9.0").architecture());
    assert_eq!((hopper.known, hopper.family), (true, Some("Hopper")));
    assert_eq!(answered.traits.len(), 19);
    for (name, value) in answered.traits {
        assert_eq!(hopper.traits[name], value, "{name}");
    }
    for (name, value) in h200.typed_attributes() {
        assert_eq!(i64::from(value), h200.attributes[name], "{name} is no flag");
    }
}

#[test]
fn an_unknown_architecture_is_filled_from_the_attributes() {
    let attributes = [("warp_size", 64), ("cluster_launch", 1), ("clock_rate", 7)];
    let attributes = attributes.map(|(name, value)| (name.into(), value)).into();
    let traits = [("warp_size", Number(64)), ("cluster_launch", Flag(true))].into();
    assert_eq!(
        Device { attributes, ..of_capability("42.0") }.architecture(),
        Architecture { known: false, family: None, traits }
    );
}

#[test]
fn masks_enums_and_counts_are_numbers() {
    for name in [
        "compute_mode",
        "numa_config",
        "multi_gpu_board_group_id",
        "mempool_supported_handle_types",
        "logical_endpoint_supported_handle_types",
        "gpu_direct_rdma_flush_writes_options",
    ] {
        assert_eq!(AttributeValue::of(name, 1), Number(1), "{name}");
    }
    for name in ["can_use_stream_mem_ops_v1", "dma_buf_mmap_supported", "kernel_exec_timeout"] {
        assert_eq!(AttributeValue::of(name, 1), Flag(true), "{name}");
    }
}

#[test]
fn cpu_lists_merge_and_refuse_nonsense() {
    let list = |text: &str| text.parse::<CpuList>().unwrap();
    assert_eq!(list("8-11, 1-1,3-3,2,9-10\n").to_string(), "1-3,8-11");
    assert_eq!(list("0-15,64").union(&list("16-31")).to_string(), "0-31,64");
    assert_eq!(list("4,0-1").iter().collect::<Vec<_>>(), [0, 1, 4]);
    assert_eq!([5, 3, 4].into_iter().collect::<CpuList>(), list("3-5"));
    for text in ["3-1", "0-", "a", "1,,2", "-1", "0-4294967295"] {
        assert!(text.parse::<CpuList>().is_err(), "{text}");
    }
}
