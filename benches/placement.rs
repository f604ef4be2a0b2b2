//! How fast placement is beside brute force, and how good beside simpler rules.

#[path = "../src/placement/tests/brute_force.rs"]
mod brute_force;
#[path = "../src/placement/tests/machines.rs"]
mod machines;

use std::hint::black_box;
use std::time::{Duration, Instant};

use fastrand::Rng;
use lessor::unstable::machine::{DeviceSet, Link, Machine};
use lessor::unstable::placement::{Demand, Placer};
use lessor::unstable::simulate;
use lessor::unstable::vocabulary::{Connectivity, Mode};

use self::brute_force::{BruteForce, subsets};

const LEAST_SPEED_UP: f64 = 100.0;

fn main() {
    let random = &mut Rng::with_seed(1);
    println!("{:>4} {:>10} {:>10}  slowest choice of several", "GPUs", "tables", "one GPU");
    slowest_choice(8, random);
    let (ours, machine) = slowest_choice(16, random);
    slowest_choice(128, random);

    // Brute force only gets slower above 8, and would soon take hours.
    let all: Vec<_> = machine.all().iter().collect();
    let eight = Demand { count: 8, ..Demand::default() };
    let theirs = quickest(1, || BruteForce::new(&machine).choose(&eight, &all, &all, &all));
    let speed_up = theirs.div_duration_f64(ours);
    println!("\nbrute force, 8 of 16: {theirs:.1?}, {speed_up:.0} times our slowest of 16\n");

    let demo = simulate::load("demo", "bench").unwrap();
    share_of_widest_rings("the demo machine", vec![demo]);
    share_of_widest_rings("real machines with uneven links", machines::real());
    bounded_beside_exact(random);
    assert!(speed_up >= LEAST_SPEED_UP, "placement must be {LEAST_SPEED_UP} times as fast");
}

/// The quickest of several runs, since other work on the machine only ever adds time.
fn quickest<T>(runs: usize, mut work: impl FnMut() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    };
    (0..runs).map(time).min().unwrap()
}

/// Over every connectivity and many counts, on idle machines, where there is most to choose from.
fn slowest_choice(size: usize, random: &mut Rng) -> (Duration, Machine) {
    use Connectivity::{Any, Best, Nvlink, Peer};
    let (mut tables, mut one, mut slowest) = (Duration::ZERO, Duration::ZERO, Vec::new());
    for (name, machine) in [
        ("one switch", machines::linked(size, |_, _| "NV12")),
        ("boards", machines::boards(size)),
        ("hypercube", machines::hypercube(size)),
        ("random", machines::at_random(size, random)),
        ("random", machines::at_random(size, random)),
    ] {
        tables = tables.max(quickest(3, || Placer::new(machine.clone().into())));
        let (placer, all) = (Placer::new(machine.clone().into()), machine.all());
        let time = |demand: &Demand, runs| quickest(runs, || placer.choose(demand, all, all, all));
        one = one.max(time(&Demand::default(), 1000));
        let counts = (2..=size).filter(|count| size <= 16 || count % 31 == 2 || *count == 8);
        for (count, connectivity) in counts.flat_map(|n| [Any, Peer, Nvlink, Best].map(|c| (n, c)))
        {
            let demand = Demand { count, connectivity, ..Demand::default() };
            let case = format!("{count} {connectivity:?}, {name}");
            slowest.push((time(&demand, 1000 / size), case, placer.machine().clone()));
        }
    }
    let (time, case, machine) = slowest.into_iter().max_by_key(|it| it.0).unwrap();
    println!("{size:>4} {tables:>10.1?} {one:>10.1?}  {time:.1?} ({case})");
    (time, Machine::clone(&machine))
}

/// Over every set of free GPUs, and every count that leaves a choice.
fn share_of_widest_rings(title: &str, mut machines: Vec<Machine>) {
    machines.retain(|machine| {
        let mut links = machine.links.iter().flatten().filter(|&&link| link != Some(Link::Same));
        links.next().is_some_and(|first| links.any(|link| link != first))
    });
    let (mut cases, mut widest) = (0, [0; 3]);
    for machine in &mut machines {
        machine.devices.iter_mut().for_each(|device| device.may_time_out = false);
        let (placer, brute) = (Placer::new(machine.clone().into()), BruteForce::new(machine));
        let all: Vec<_> = machine.all().iter().collect();
        for free in (3..=all.len()).flat_map(|size| subsets(&all, size)) {
            for count in 2..free.len() {
                let sets = subsets(&free, count);
                let best = sets.iter().map(|set| brute.ring(set)).fold(0.0, f64::max);
                let highest_sum = sets.iter().min_by(|a, b| brute.sum(b).total_cmp(&brute.sum(a)));
                let set: DeviceSet = free.iter().copied().collect();
                let ours = placer.choose(&Demand { count, ..Demand::default() }, set, set, set);
                let rings = [
                    brute.ring(&free[..count]),
                    brute.ring(highest_sum.unwrap()),
                    brute.width(&ours.unwrap().ring),
                ];
                cases += 1;
                for (tally, ring) in widest.iter_mut().zip(rings) {
                    *tally += u32::from(ring == best);
                }
            }
        }
    }
    if cases > 0 {
        let [first_fit, highest_sum, ours] = widest.map(|tally| percent(tally, cases));
        println!(
            "widest ring on {title} ({}), {cases} choices: \
             first-fit {first_fit:.1}%, highest-sum {highest_sum:.1}%, ours {ours:.1}%",
            machines.len()
        );
    }
}

/// A seventeenth GPU that is never offered makes the placer search where the answer is known.
fn bounded_beside_exact(random: &mut Rng) {
    let (mut cases, mut widest) = (0, 0);
    for _ in 0..40 {
        let mut machine = machines::at_random(17, random);
        machine.devices[16].may_time_out = true;
        let bounded = Placer::new(machine.clone().into());
        machine.devices.pop();
        let exact = Placer::new(machine.into());
        for count in 2..=16 {
            let demand = Demand { count, ..Demand::default() };
            let ring = |placer: &Placer| {
                let offered = demand.eligible(placer.machine(), Mode::Safe);
                placer.choose(&demand, offered, offered, offered).unwrap().placement.ring_gb_per_s
            };
            cases += 1;
            widest += u32::from(ring(&bounded) == ring(&exact));
        }
    }
    let share = percent(widest, cases);
    println!("widest ring by the bounded search among 16 at random, {cases} choices: {share:.1}%");
}

fn percent(part: u32, whole: u32) -> f64 {
    f64::from(part) / f64::from(whole) * 100.0
}
