//! The simulation at length: `cargo bench --features unstable --bench faults -- [STEPS [SEED]]`.

#[allow(dead_code)]
#[path = "../src/broker/tests/rig/mod.rs"]
mod rig;
#[path = "../src/broker/tests/simulation/mod.rs"]
mod simulation;

use std::panic::catch_unwind;
use std::time::Instant;

use lessor::unstable::{
    broker, driver, health, ledger, limits, machine, placement, simulate, store, time, vocabulary,
};

use self::simulation::{Episode, STEPS_PER_EPISODE};

fn main() {
    let args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let mut numbers =
        args.map(|arg| arg.parse::<u64>().expect("give a number of steps, and a seed"));
    let episodes = numbers.next().unwrap_or(1_000_000).div_ceil(STEPS_PER_EPISODE);
    let first_seed = numbers.next().unwrap_or_else(|| fastrand::u32(..).into());
    println!("{episodes} episodes of {STEPS_PER_EPISODE} steps, from seed {first_seed}");

    let (began, mut grants) = (Instant::now(), 0);
    for seed in first_seed..first_seed + episodes {
        match catch_unwind(|| Episode::new(seed, None).run()) {
            Ok(Ok(granted)) => grants += granted,
            failure => panic!("{failure:?}\n\nTo see it again: -- {STEPS_PER_EPISODE} {seed}"),
        }
    }
    println!("Every promise held through {grants} grants, in {:.0?}", began.elapsed());
}
