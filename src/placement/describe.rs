//! What a lease is told about the devices that were chosen.

use super::contest::{Contest, Criterion};
use super::topology::hops;
use super::{Demand, Placer};
use crate::machine::{CpuList, Link, Machine, Slot};
use crate::vocabulary::Placement;

/// What lies near each device, by slot.
pub struct Surroundings {
    cpus: Vec<CpuList>,
    /// Places in [`Machine::nics`].
    nearest_nics: Vec<Vec<usize>>,
}

impl Surroundings {
    pub fn new(machine: &Machine) -> Self {
        let cpus = |slot: Slot| machine.devices[slot].cpus.as_ref()?.parse().ok();
        let nearest_nics = |slot: Slot| {
            let links = machine.nic_links.get(slot).map_or(&[][..], Vec::as_slice);
            let nearest = links.iter().flatten().max().copied();
            (0..links.len()).filter(|&nic| nearest.is_some() && links[nic] == nearest).collect()
        };
        Self {
            cpus: machine.all().iter().map(|slot| cpus(slot).unwrap_or_default()).collect(),
            nearest_nics: machine.all().iter().map(nearest_nics).collect(),
        }
    }
}

impl Placer {
    pub(super) fn describe(&self, demand: &Demand, ring: &[Slot], contest: &Contest) -> Placement {
        let Surroundings { cpus, nearest_nics } = &self.surroundings;
        let cpus = ring.iter().fold(CpuList::default(), |all, &slot| all.union(&cpus[slot]));
        let nodes = ring.iter().filter_map(|&slot| self.machine.devices[slot].numa_node);
        let nics = distinct(ring.iter().flat_map(|&slot| &nearest_nics[slot]));
        let exact = ring.len() == 1 || self.table.is_some();
        let ring_gb_per_s = self.topology.width(ring).gb_per_s();

        let mut reason = grounds(demand, contest, exact);
        if let Some((link, gb_per_s)) = self.slowest_link(ring).zip(ring_gb_per_s) {
            reason += &format!("; the slowest hop is {link}, an estimated {gb_per_s} GB/s");
        }
        reason.push('.');
        Placement {
            ring_gb_per_s,
            numa_nodes: distinct(nodes),
            cpus: (!cpus.is_empty()).then(|| cpus.to_string()),
            nics: nics.into_iter().map(|&nic| self.machine.nics[nic].clone()).collect(),
            reason,
            exact,
        }
    }

    fn slowest_link(&self, ring: &[Slot]) -> Option<Link> {
        let (one, other) = hops(ring).min_by_key(|&(from, to)| self.topology.speed(from, to))?;
        self.machine.usable_link(one, other).min(self.machine.usable_link(other, one))
    }
}

fn grounds(demand: &Demand, contest: &Contest, exact: bool) -> String {
    let mut phrases: Vec<_> = contest.deciding().map(|it| phrase(it, demand)).collect();
    phrases.dedup();
    let criteria = phrases.join(", then ");
    match (exact, criteria.is_empty()) {
        (true, _) if demand.devices.is_some() => "As named in the request".into(),
        (true, true) if demand.count == 1 => "The only available device that fits".into(),
        (true, true) => "The only available set that fits".into(),
        (true, false) => ["Chosen for ", &criteria].concat(),
        (false, _) if demand.devices.is_some() => {
            "As named in the request, and put in order by a bounded search".into()
        }
        (false, true) => "The best set that a bounded search found".into(),
        (false, false) => ["Chosen by a bounded search for ", &criteria].concat(),
    }
}

fn phrase(criterion: Criterion, demand: &Demand) -> &'static str {
    let alone = demand.count == 1;
    match criterion {
        Criterion::FewestTimeOuts if alone => "having no kernel watchdog",
        Criterion::FewestTimeOuts => "the fewest devices that may time out",
        Criterion::FewestModels => "the fewest different models",
        Criterion::Memory if demand.min_memory_mib.is_some() => "the least memory that is enough",
        Criterion::Memory => "the most memory",
        Criterion::WidestRing => "the widest ring",
        Criterion::HighestSum => "the fastest links overall",
        Criterion::FewestNumaNodes => "the fewest NUMA nodes",
        Criterion::MostSpeedLeft | Criterion::MostLeftTogether => {
            "leaving the most for the next request"
        }
        Criterion::LowestIndices if alone => "the lowest index",
        Criterion::LowestIndices => "the lowest indices",
    }
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
