//! The rules of placement, read literally: every set, and every way round it.
//!
//! It shares nothing with the placer but the estimates. The benchmark includes it too.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Connectivity, Demand, Link, Machine};

pub struct BruteForce<'a> {
    machine: &'a Machine,
    /// In the slower direction, and 0 if unknown.
    gb_per_s: Vec<Vec<f64>>,
}

impl<'a> BruteForce<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let one_way = |from, to| machine.gb_per_s(from, to).unwrap_or(0.0);
        let slots = || 0..machine.devices.len();
        let row = |from| slots().map(|to| one_way(from, to).min(one_way(to, from))).collect();
        Self { machine, gb_per_s: slots().map(row).collect() }
    }

    /// The best set, in rising order.
    pub fn choose(
        &self,
        demand: &Demand,
        eligible: &[usize],
        candidates: &[usize],
        free: &[usize],
    ) -> Option<Vec<usize>> {
        let idle_best = (demand.connectivity == Connectivity::Best).then(|| {
            subsets(eligible, demand.count).iter().map(|set| self.ring(set)).fold(0.0, f64::max)
        });
        let nvlink = |from: usize, to: usize| {
            self.machine.access[from][to]
                && matches!(self.machine.links[from][to], Some(Link::Nv(_)))
        };
        let linked = |set: &Vec<usize>| match demand.connectivity {
            _ if set.len() == 1 => true,
            Connectivity::Peer => {
                pairs(set).all(|(a, b)| self.machine.access[a][b] && self.machine.access[b][a])
            }
            Connectivity::Nvlink => {
                widest(set, &|a, b| (nvlink(a, b) && nvlink(b, a)).into()) > 0.0
            }
            _ => idle_best.is_none_or(|best| self.ring(set) >= best),
        };
        let sets = subsets(candidates, demand.count).into_iter().filter(linked);
        sets.min_by_key(|set| self.rank(demand, set, free))
    }

    pub fn ring(&self, set: &[usize]) -> f64 {
        widest(set, &|a, b| self.gb_per_s[a][b])
    }

    /// The slowest hop, going round in this very order.
    pub fn width(&self, ring: &[usize]) -> f64 {
        let hop = |at: usize| self.gb_per_s[ring[at]][ring[(at + 1) % ring.len()]];
        (0..ring.len()).map(hop).fold(f64::INFINITY, f64::min)
    }

    pub fn sum(&self, set: &[usize]) -> f64 {
        pairs(set).map(|(a, b)| tenths(self.gb_per_s[a][b])).sum()
    }

    fn rank(&self, demand: &Demand, set: &[usize], free: &[usize]) -> impl Ord + use<> {
        let devices = || set.iter().map(|&slot| &self.machine.devices[slot]);
        let memory: i128 = devices().filter_map(|it| it.memory_mib).map(i128::from).sum();
        let node = |&slot: &usize| self.machine.devices[slot].numa_node.ok_or(slot);
        let left: Vec<_> = free.iter().copied().filter(|slot| !set.contains(slot)).collect();
        let beside = |slot| left.iter().filter(|other| node(other) == node(slot)).count();
        // The bits of a positive float rise with it.
        let highest = |value: f64| Reverse(value.abs().to_bits());
        (
            devices().filter(|it| it.may_time_out).count(),
            devices().map(|it| &it.name).collect::<BTreeSet<_>>().len(),
            if demand.min_memory_mib.is_some() { memory } else { -memory },
            highest(self.ring(set)),
            highest(self.sum(set)),
            set.iter().map(node).collect::<BTreeSet<_>>().len(),
            highest(self.sum(&left)),
            Reverse(left.iter().map(beside).max()),
            set.to_vec(),
        )
    }
}

/// Whole numbers add up exactly, in any order.
fn tenths(gb_per_s: f64) -> f64 {
    (gb_per_s * 10.0).round()
}

pub fn subsets(of: &[usize], count: usize) -> Vec<Vec<usize>> {
    let Some(rest) = count.checked_sub(1) else { return vec![vec![]] };
    let beginning_at = |at: usize| {
        subsets(&of[at + 1..], rest).into_iter().map(move |it| [&[of[at]], &it[..]].concat())
    };
    (0..of.len()).flat_map(beginning_at).collect()
}

fn pairs(set: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    (0..set.len()).flat_map(move |at| set[..at].iter().map(move |&other| (other, set[at])))
}

fn widest(set: &[usize], hop: &impl Fn(usize, usize) -> f64) -> f64 {
    fn permute(order: &mut [usize], fixed: usize, hop: &impl Fn(usize, usize) -> f64) -> f64 {
        let from = order[fixed - 1];
        if fixed == order.len() {
            return hop(from, order[0]);
        }
        let mut widest: f64 = 0.0;
        for next in fixed..order.len() {
            order.swap(fixed, next);
            widest = widest.max(hop(from, order[fixed]).min(permute(order, fixed + 1, hop)));
            order.swap(fixed, next);
        }
        widest
    }
    permute(&mut set.to_vec(), 1, hop)
}
