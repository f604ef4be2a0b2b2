//! Choices whose right answer can be seen by eye.

use serde_json::json;

use super::*;

#[test]
fn a_choice_says_where_it_lies_and_why() {
    let Choice { ring, placement } = place(&demo(), &demand(json!({"count": 2}))).unwrap();
    assert_eq!(ring, [1, 3]);
    let reason = "Chosen for the widest ring, then leaving the most for the next request; \
                  the slowest hop is NV6, an estimated 120 GB/s.";
    assert_eq!(
        json!(placement),
        json!({
            "ring_gb_per_s": 120.0, "numa_nodes": [0], "cpus": "0-31,64-95",
            "nics": ["mlx5_0", "mlx5_1"], "reason": reason, "exact": true,
        })
    );
}

#[test]
fn named_devices_are_put_in_ring_order() {
    let placer = demo();
    let uuids = [0, 2, 4, 5, 6].map(|slot| &placer.machine().devices[slot].uuid);
    let choice = place(&placer, &demand(json!({"count": 5, "devices": uuids}))).unwrap();
    assert_eq!(choice.ring, [0, 2, 6, 5, 4]);
    assert_eq!(choice.placement.cpus.as_deref(), Some("0-127"));
    assert_eq!(choice.placement.numa_nodes, [0, 1]);
}

#[test]
fn a_watchdog_outweighs_a_wider_ring() {
    let choice = place(&demo(), &demand(json!({"count": 4, "mode": "unsafe"}))).unwrap();
    assert_eq!(choice.ring, [0, 1, 2, 3]);
    assert!(choice.placement.reason.starts_with("Chosen for the fewest devices that may time out"));
}

#[test]
fn a_memory_filter_takes_the_smallest_card_that_is_enough() {
    let placer =
        placer(json!({"devices": [{"memory_mib": 8}, {"memory_mib": 80}, {"memory_mib": 24}]}));
    assert_eq!(place(&placer, &Demand::default()).unwrap().ring, [1]);
    let choice = place(&placer, &demand(json!({"min_memory_mib": 10}))).unwrap();
    assert_eq!(choice.ring, [2]);
    assert_eq!(choice.placement.reason, "Chosen for the least memory that is enough.");
    assert_eq!((choice.placement.ring_gb_per_s, choice.placement.cpus), (None, None));
}

#[test]
fn best_waits_for_what_the_idle_machine_offers() {
    let (placer, best) = (demo(), demand(json!({"count": 2, "connectivity": "best"})));
    let all = placer.machine().all();
    assert!(placer.fits(&best, all, all - DeviceSet::only(0)));
    assert!(!placer.fits(&best, all, all - [0, 1].into_iter().collect()));
}

#[test]
fn a6_two_unknown_numa_nodes_are_not_one_node() {
    let placer = placer(json!({"devices": [{}, {}, {"numa_node": 3}, {"numa_node": 3}]}));
    assert_eq!(place(&placer, &demand(json!({"count": 2}))).unwrap().ring, [2, 3]);
}

#[test]
fn b9_a_pair_that_lost_its_access_is_no_longer_counted_on() {
    let mut machine = simulate::load("demo", "test").unwrap();
    machine.access[3][1] = false;
    let placer = Placer::new(machine.into());
    assert_eq!(place(&placer, &demand(json!({"count": 2}))).unwrap().ring, [0, 2]);
    assert_eq!(placer.ring_gb_per_s([1, 3].into_iter().collect()), Some(12.0));
}

#[test]
fn a_large_machine_fills_one_board_and_says_that_the_search_was_bounded() {
    let placer = Placer::new(machines::boards(128).into());
    let free = placer.machine().all().filter(|slot| slot % 8 > 0 || slot == 72);
    for connectivity in ["any", "peer", "nvlink", "best"] {
        let demand = demand(json!({"count": 8, "connectivity": connectivity}));
        let choice = placer.choose(&demand, placer.machine().all(), free, free).unwrap();
        assert_eq!(choice.ring.into_iter().collect::<DeviceSet>(), (72..80).collect());
        assert!(!choice.placement.exact && choice.placement.reason.contains("bounded search"));
    }
    for count in [1, 9, 127, 128] {
        let choice = place(&placer, &Demand { count, ..Demand::default() }).unwrap();
        assert_eq!(choice.ring.into_iter().collect::<DeviceSet>().len(), count);
        assert_eq!(choice.placement.exact, count == 1);
    }
}

#[test]
fn slices_do_not_make_a_machine_too_large_to_be_exact() {
    let devices = [vec![json!({}); 4], vec![json!({"mig": {"profile": "1g.10gb"}}); 28]].concat();
    let placer = placer(json!({"devices": devices}));
    assert!(place(&placer, &demand(json!({"count": 2}))).unwrap().placement.exact);
    assert_eq!(place(&placer, &demand(json!({"mig": "any"}))).unwrap().ring, [4]);
}

#[test]
fn a_demand_is_stored_without_what_it_does_not_ask() {
    assert_eq!(json!(Demand::default()), json!({"count": 1, "connectivity": "any"}));
}
