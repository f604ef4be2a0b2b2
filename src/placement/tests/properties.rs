//! The placer against brute force, and against rings planted in large machines.

use fastrand::Rng;
use proptest::prelude::*;

use super::brute_force::BruteForce;
use super::*;

const CONNECTIVITIES: [Connectivity; 4] =
    [Connectivity::Any, Connectivity::Peer, Connectivity::Nvlink, Connectivity::Best];

fn slots(set: DeviceSet) -> Vec<Slot> {
    set.iter().collect()
}

/// Each kind of unevenness is there only now and then, or the first criteria would settle all.
fn uneven_machine(count: usize, random: &mut Rng) -> Machine {
    let mut machine = machines::at_random(count, random);
    let [watchdogs, models, memories, nodes, chips, faults] = [(); 6].map(|()| random.u8(..3) == 0);
    for device in &mut machine.devices {
        let mut pick = |uneven: bool| if uneven { random.usize(..3) } else { 0 };
        device.may_time_out = pick(watchdogs) == 1;
        device.name = [Some("A"), Some("B"), None][pick(models)].map(Into::into);
        device.memory_mib = [Some(80), Some(40), None][pick(memories)];
        device.numa_node = [device.numa_node, Some(7), None][pick(nodes)];
        device.compute_capability = ["8.0", "8.6", ""][pick(chips)].parse().ok();
        device.pcie_generation = [None, Some(4), Some(5)][pick(chips)];
    }
    for _ in 0..if faults { count } else { 0 } {
        let (from, to) = (random.usize(..count), random.usize(..count));
        match random.u8(..3) {
            _ if from == to => {}
            0 => machine.access[from][to] ^= true,
            1 => machine.links[from][to] = None,
            _ => machine.links[from][to] = Some(Link::Nv(3)),
        }
    }
    machine
}

struct Case {
    demand: Demand,
    eligible: DeviceSet,
    candidates: DeviceSet,
    free: DeviceSet,
}

impl Case {
    fn at_random(all: DeviceSet, count: usize, random: &mut Rng) -> Self {
        let demand = Demand {
            count,
            connectivity: CONNECTIVITIES[random.usize(..4)],
            min_memory_mib: random.bool().then_some(1),
            ..Demand::default()
        };
        let mut most_of = |set: DeviceSet| set.filter(|_| random.u8(..8) > 0);
        let eligible = most_of(all);
        Self { demand, eligible, candidates: most_of(eligible), free: most_of(all) }
    }

    /// What the placer chooses, having checked what it says of its choice, and what it should.
    fn run(&self, placer: &Placer) -> (Option<Vec<Slot>>, Option<Vec<Slot>>) {
        let Self { demand, eligible, candidates, free } = self;
        let brute = BruteForce::new(placer.machine());
        let choice = placer.choose(demand, *eligible, *candidates, *free);
        assert_eq!(placer.fits(demand, *eligible, *candidates), choice.is_some());
        let chosen = choice.map(|Choice { ring, placement }| {
            let set: DeviceSet = ring.iter().copied().collect();
            assert_eq!((ring.len(), (set & *candidates).len()), (demand.count, demand.count));
            assert_eq!(brute.width(&ring), brute.ring(&ring), "{ring:?} is in a poor order");
            assert_eq!(placement.ring_gb_per_s.unwrap_or(0.0), brute.width(&ring));
            assert_eq!(placer.ring_gb_per_s(set), placement.ring_gb_per_s);
            slots(set)
        });
        (chosen, brute.choose(demand, &slots(*eligible), &slots(*candidates), &slots(*free)))
    }
}

fn assert_exact(machine: Machine, counts: impl Iterator<Item = usize>, random: &mut Rng) {
    let placer = Placer::new(machine.into());
    for count in counts {
        let case = Case::at_random(placer.machine().all(), count, random);
        let (chosen, best) = case.run(&placer);
        assert_eq!(chosen, best, "{:?} on {placer:?}", case.demand);
    }
}

proptest! {
    #[test]
    fn equals_brute_force_on_small_machines(size in 1..=8_usize, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        assert_exact(uneven_machine(size, random), 1..=size + 1, random);
    }

    #[test]
    fn the_bounded_search_meets_the_request_whenever_few_devices_can(seed: u64) {
        let random = &mut Rng::with_seed(seed);
        let placer = Placer::new(uneven_machine(20, random).into());
        let few = (0..7).map(|_| random.usize(..20)).collect();
        for count in 1..=6 {
            let case = Case::at_random(few, count, random);
            let (chosen, best) = case.run(&placer);
            prop_assert_eq!(chosen.is_some(), best.is_some());
            let brute = BruteForce::new(placer.machine());
            let meets = |set: &Vec<Slot>| brute.choose(&case.demand, &slots(case.eligible), set, &[]);
            prop_assert!(chosen.iter().all(|set| meets(set).is_some()));
            prop_assert!(count > 1 || chosen == best);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(8))]

    #[test]
    fn equals_brute_force_on_up_to_sixteen(size in 9..=16_usize, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        assert_exact(uneven_machine(size, random), 1..=5, random);
    }

    #[test]
    fn finds_a_planted_ring(size in prop_oneof![Just(16_usize), 17..=128_usize], seed: u64) {
        let random = &mut Rng::with_seed(seed);
        let mut ring: Vec<_> = (0..size).collect();
        random.shuffle(&mut ring);
        ring.truncate(random.usize(3..=size));
        let on_ring = |a, b| topology::hops(&ring).any(|hop| hop == (a, b) || hop == (b, a));
        let label = |a, b| if on_ring(a, b) { "NV1" } else { ["PIX", "SYS"][random.usize(..2)] };
        let placer = Placer::new(machines::linked(size, label).into());
        for connectivity in [Connectivity::Any, Connectivity::Nvlink, Connectivity::Best] {
            let demand = Demand { count: ring.len(), connectivity, ..Demand::default() };
            let chosen = place(&placer, &demand).unwrap();
            prop_assert_eq!(chosen.ring.len(), ring.len());
            prop_assert!(topology::hops(&chosen.ring).all(|(a, b)| on_ring(a, b)));
        }
    }
}

#[test]
fn equals_brute_force_on_real_machines() {
    let random = &mut Rng::with_seed(0);
    for machine in machines::real().into_iter().chain([simulate::load("demo", "test").unwrap()]) {
        let counts = 1..=machine.devices.len();
        assert_exact(machine, counts.cycle().take(64), random);
    }
}

#[test]
fn the_bounded_search_finds_rings_in_a_hypercube_and_gives_up_where_there_are_none() {
    let placer = Placer::new(machines::hypercube(128).into());
    let all = placer.machine().all();
    for count in (2..=128).step_by(2).chain([3, 33, 127]) {
        let demand = Demand { count, connectivity: Connectivity::Nvlink, ..Demand::default() };
        assert_eq!(placer.fits(&demand, all, all), count % 2 == 0, "{count}");
    }
}
