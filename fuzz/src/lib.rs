//! What the readers of `--simulate` must do with any bytes.
//!
//! Their modules are compiled in by path, which spares instrumenting the whole server.

#![allow(dead_code, unexpected_cfgs, unused_imports)]

#[path = "../../src/limits.rs"]
mod limits;
#[path = "../../src/machine/mod.rs"]
mod machine;
#[path = "../../src/placement/mod.rs"]
mod placement;
#[path = "../../src/simulate/mod.rs"]
mod simulate;
#[path = "../../src/vocabulary/mod.rs"]
mod vocabulary;

use self::placement::{Demand, Placer};

/// A refusal is safe to print. A machine survives its own snapshot, and can be leased from.
pub fn read(bytes: &[u8]) {
    let machine = match simulate::parse(bytes, "fuzz") {
        Ok(machine) => machine,
        Err(refusal) => {
            let said = refusal.to_string();
            return assert!(!said.contains(char::is_control), "{said:?}");
        }
    };
    let snapshot = simulate::snapshot(&machine);
    assert_eq!(simulate::parse(snapshot.as_bytes(), "another").unwrap(), machine);

    let demand = Demand { count: machine.devices.len().min(3), ..Demand::default() };
    let eligible = demand.eligible(&machine, vocabulary::Mode::Unsafe);
    let choice = Placer::new(machine.into()).choose(&demand, eligible, eligible, eligible);
    assert_eq!(choice.is_some(), eligible.len() >= demand.count);
}
