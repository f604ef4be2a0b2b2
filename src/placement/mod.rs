//! Which devices a request gets, and why not the others.
//!
//! [`Demand`] filters devices one by one, and a `Contest` ranks the sets that are left. The sets
//! come from a `Table` of all of them, or on a machine too large for that, from a `Search`.

mod contest;
mod demand;
mod describe;
mod graph;
mod search;
mod table;
#[cfg(test)]
mod tests;
mod topology;
mod unsatisfiable;

use std::sync::Arc;

use self::contest::Contest;
pub use self::demand::Demand;
use self::describe::Surroundings;
use self::search::Search;
use self::table::Table;
use self::topology::{Profile, Topology};
pub use self::unsatisfiable::Unsatisfiable;
use crate::machine::{DeviceSet, Machine, Slot, Speed};
use crate::vocabulary::{Connectivity, Placement};

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The devices, in ring order.
    pub ring: Vec<Slot>,
    pub placement: Placement,
}

/// Chooses devices on one machine. It keeps nothing from one answer to the next.
pub struct Placer {
    machine: Arc<Machine>,
    topology: Topology,
    /// `None` when there are too many GPUs to list every set.
    table: Option<Table>,
    surroundings: Surroundings,
}

/// A demand's count and connectivity, as a test of a set.
#[derive(Clone, Copy)]
struct Shape {
    count: usize,
    slowest_hop: Speed,
    all_peers: bool,
}

impl Shape {
    fn any(count: usize) -> Self {
        Self { count, slowest_hop: Speed::UNKNOWN, all_peers: false }
    }

    fn admits(self, profile: &Profile) -> bool {
        profile.ring >= self.slowest_hop && (profile.all_peers || !self.all_peers)
    }
}

impl Placer {
    pub fn new(machine: Arc<Machine>) -> Self {
        let topology = Topology::new(&machine);
        // A MIG slice is leased alone, so slices need no place in the table.
        let last_gpu = machine.devices.iter().rposition(|device| device.mig.is_none());
        let table = Table::new(&topology, last_gpu.map_or(0, |slot| slot + 1));
        Self { surroundings: Surroundings::new(&machine), machine, topology, table }
    }

    pub fn machine(&self) -> &Arc<Machine> {
        &self.machine
    }

    /// Whether [`Self::choose`] would find a set.
    ///
    /// `candidates` is part of `eligible`, which is what `connectivity: best` compares with.
    pub fn fits(&self, demand: &Demand, eligible: DeviceSet, candidates: DeviceSet) -> bool {
        if !(1..=candidates.len()).contains(&demand.count) {
            return false;
        }
        if demand.count == 1 || demand.connectivity == Connectivity::Any {
            return true;
        }
        let shape = self.shape(demand, eligible);
        match &self.table {
            Some(table) => table.sets(shape, candidates).next().is_some(),
            None => Search(&self.topology).any(shape, candidates).is_some(),
        }
    }

    /// The best set of `candidates`. What it leaves of `free` breaks ties.
    pub fn choose(
        &self,
        demand: &Demand,
        eligible: DeviceSet,
        candidates: DeviceSet,
        free: DeviceSet,
    ) -> Option<Choice> {
        if !(1..=candidates.len()).contains(&demand.count) {
            return None;
        }
        let mut contest = Contest::new(&self.topology, demand, free);
        let ring = if demand.count == 1 {
            for slot in candidates.iter() {
                contest.enter(DeviceSet::only(slot), self.topology.alone(slot));
            }
            contest.winner()?.iter().collect()
        } else if let Some(table) = &self.table {
            for (set, profile) in table.sets(self.shape(demand, eligible), candidates) {
                contest.enter(set, profile);
            }
            table.ring(contest.winner()?)
        } else {
            Search(&self.topology).best(self.shape(demand, eligible), candidates, &mut contest)?
        };
        let placement = self.describe(demand, &ring, &contest);
        Some(Choice { ring, placement })
    }

    /// The slowest hop of the widest ring through all of `set`.
    #[cfg(test)]
    pub fn ring_gb_per_s(&self, set: DeviceSet) -> Option<f64> {
        self.widest(set.len(), set).gb_per_s()
    }

    fn shape(&self, demand: &Demand, eligible: DeviceSet) -> Shape {
        let any = Shape::any(demand.count);
        match demand.connectivity {
            Connectivity::Any => any,
            Connectivity::Peer => Shape { all_peers: true, ..any },
            Connectivity::Nvlink => Shape { slowest_hop: self.topology.slowest_nvlink, ..any },
            Connectivity::Best => Shape { slowest_hop: self.widest(demand.count, eligible), ..any },
        }
    }

    fn widest(&self, count: usize, within: DeviceSet) -> Speed {
        if !(2..=within.len()).contains(&count) {
            return Speed::UNKNOWN;
        }
        match &self.table {
            Some(table) => {
                let widest = table.sets(Shape::any(count), within).next();
                widest.map_or(Speed::UNKNOWN, |(_, profile)| profile.ring)
            }
            None => self.topology.width(&Search(&self.topology).widest_ring(count, within)),
        }
    }
}

impl std::fmt::Debug for Placer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Placer").field("machine", &self.machine).finish_non_exhaustive()
    }
}
