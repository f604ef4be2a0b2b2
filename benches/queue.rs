//! What a long queue costs, and what its order gains over strict arrival order.

#[path = "queue/day.rs"]
mod day;
#[allow(dead_code)]
#[path = "../src/broker/tests/rig/mod.rs"]
mod rig;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use lessor::unstable::vocabulary::LeaseState;
use lessor::unstable::{
    broker, driver, health, ledger, limits, machine, placement, simulate, store, time, vocabulary,
};

use self::rig::{Ask, Rig, ask};

const OTHERS: usize = limits::QUEUE_LENGTH - 1;
const ROUNDS: usize = 3000;

fn main() {
    println!("A release and the grant that it causes: one step of the broker, stored in memory\n");
    println!(
        "{:<32} {:>6} {:>9} {:>9} {:>6}",
        "9,999 others", "owners", "alone", "crowded", "ratio"
    );
    let mut within_bounds = true;
    for (others, wanted, most) in
        [("wait behind", 1, 2.0), ("wait ahead, for another device", 0, 5.0)]
    {
        for owners in [1, 100, OTHERS] {
            let [alone, crowded] =
                costs([0, OTHERS].map(|count| Relay::new(count, wanted, owners)));
            let ratio = crowded.div_duration_f64(alone);
            println!("{others:<32} {owners:>6} {alone:>9.1?} {crowded:>9.1?} {ratio:>6.2}");
            within_bounds &= ratio <= most;
        }
    }
    day::compare();
    assert!(within_bounds, "a full queue may cost twice as much, or five times from ahead");
}

/// Medians. The relays take turns, so that other work on the machine slows both alike.
fn costs(mut relays: [Relay; 2]) -> [Duration; 2] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| relays.each_mut().map(Relay::hand_over)).collect();
    [0, 1].map(|relay| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[relay]).collect();
        *times.select_nth_unstable(ROUNDS / 2).1
    })
}

/// A busy machine on which device 1 goes from hand to hand.
struct Relay {
    rig: Rig,
    holder: ledger::LeaseId,
    owners: VecDeque<String>,
}

impl Relay {
    fn new(others: usize, wanted: machine::Slot, owners: usize) -> Self {
        let mut rig = Rig::new(8);
        let holder = rig.grants(ask("root").devices(&[1]));
        rig.grants(ask("root").count(7));
        let owners = (0..owners).map(|number| format!("user-{number}")).collect();
        let mut relay = Self { rig, holder, owners };
        let asks: Vec<_> = (0..others).map(|_| relay.next_ask(wanted)).collect();
        relay.rig.queue_all(asks.into_iter());
        relay
    }

    fn next_ask(&mut self, slot: machine::Slot) -> Ask {
        self.owners.rotate_left(1);
        ask(&self.owners[0]).devices(&[slot]).lasting(3600)
    }

    fn hand_over(&mut self) -> Duration {
        let ask = self.next_ask(1);
        self.rig.queues(ask);
        let began = Instant::now();
        let step = self.rig.step(vec![broker::Command::Release(self.holder)]);
        let took = began.elapsed();
        self.holder = step.leases.iter().find(|it| it.state == LeaseState::Active).unwrap().id;
        took
    }
}
