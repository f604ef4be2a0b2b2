mod brute_force;
mod examples;
mod machines;
mod properties;
mod refusals;

use super::*;
use crate::machine::Link;
use crate::simulate;
use crate::vocabulary::Mode;

fn placer(snapshot: serde_json::Value) -> Placer {
    Placer::new(simulate::parse(snapshot.to_string().as_bytes(), "test").unwrap().into())
}

fn demo() -> Placer {
    Placer::new(simulate::load("demo", "test").unwrap().into())
}

fn demand(request: serde_json::Value) -> Demand {
    serde_json::from_value(request).unwrap()
}

/// On the idle machine, in safe mode unless the demand says otherwise.
fn place(placer: &Placer, demand: &Demand) -> Option<Choice> {
    let eligible = demand.eligible(placer.machine(), Mode::Safe);
    placer.choose(demand, eligible, eligible, placer.machine().all())
}
