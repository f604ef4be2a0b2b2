//! The ranking of sets: each criterion breaks the ties of the one before.

use std::cmp::Reverse;

use super::Demand;
use super::topology::{Profile, Topology};
use crate::machine::DeviceSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Criterion {
    FewestTimeOuts,
    FewestModels,
    Memory,
    WidestRing,
    HighestSum,
    FewestNumaNodes,
    MostSpeedLeft,
    MostLeftTogether,
    LowestIndices,
}

const CRITERIA: [Criterion; 9] = [
    Criterion::FewestTimeOuts,
    Criterion::FewestModels,
    Criterion::Memory,
    Criterion::WidestRing,
    Criterion::HighestSum,
    Criterion::FewestNumaNodes,
    Criterion::MostSpeedLeft,
    Criterion::MostLeftTogether,
    Criterion::LowestIndices,
];

/// How a set does by the criteria that need only its profile. Lower is better.
pub type Standing = [u64; 6];

/// Keeps the best of the sets that enter, and what the others lost by.
pub struct Contest<'a> {
    topology: &'a Topology,
    wants_least_memory: bool,
    free: DeviceSet,
    /// By slot, the sum of a free device's speeds to the other free ones.
    speed_to_free: Vec<u32>,
    /// The free devices of each known NUMA node and their number, fullest first.
    free_by_node: Vec<(DeviceSet, usize)>,
    leader: Option<Leader>,
    /// By criterion, whether some set was level with the leader until there, and then fell behind.
    decided: [bool; CRITERIA.len()],
}

struct Leader {
    set: DeviceSet,
    standing: Standing,
    speed_taken: u32,
    left_together: usize,
}

impl<'a> Contest<'a> {
    pub fn new(topology: &'a Topology, demand: &Demand, free: DeviceSet) -> Self {
        let mut speed_to_free = vec![0; topology.device_count()];
        for slot in free.iter() {
            speed_to_free[slot] = topology.sum_to(slot, free);
        }
        let nodes = topology.numa_nodes.iter().map(|&node| node & free);
        let mut free_by_node: Vec<_> = nodes.map(|node| (node, node.len())).collect();
        free_by_node.sort_unstable_by_key(|&(_, count)| Reverse(count));
        Self {
            topology,
            wants_least_memory: demand.min_memory_mib.is_some(),
            free,
            speed_to_free,
            free_by_node,
            leader: None,
            decided: [false; CRITERIA.len()],
        }
    }

    pub fn standing(&self, profile: &Profile) -> Standing {
        let most = |value: u64| u64::MAX - value;
        [
            profile.may_time_out.into(),
            profile.models.into(),
            if self.wants_least_memory { profile.memory_mib } else { most(profile.memory_mib) },
            most(profile.ring.0.into()),
            most(profile.pair_sum.into()),
            profile.numa_nodes.into(),
        ]
    }

    /// Returns whether `set` took the lead.
    pub fn enter(&mut self, set: DeviceSet, profile: &Profile) -> bool {
        if let Some(leader) = &self.leader {
            let Some((criterion, wins)) = self.compare(set, profile, leader) else { return false };
            self.decided[criterion as usize] = true;
            if !wins {
                return false;
            }
            // Whatever lost to the old leader later than this loses to the new one here.
            self.decided[criterion as usize + 1..].fill(false);
        }
        self.leader = Some(Leader {
            set,
            standing: self.standing(profile),
            speed_taken: self.speed_taken(set, profile),
            left_together: self.left_together(set),
        });
        true
    }

    pub fn winner(&self) -> Option<DeviceSet> {
        self.leader.as_ref().map(|leader| leader.set)
    }

    /// The criteria by which the winner beat some other set, in their order.
    pub fn deciding(&self) -> impl Iterator<Item = Criterion> {
        CRITERIA.into_iter().filter(|&criterion| self.decided[criterion as usize])
    }

    /// The first criterion that tells `set` from the leader, and whether it favours `set`.
    fn compare(
        &self,
        set: DeviceSet,
        profile: &Profile,
        leader: &Leader,
    ) -> Option<(Criterion, bool)> {
        let standing = self.standing(profile);
        if let Some(at) = (0..standing.len()).find(|&at| standing[at] != leader.standing[at]) {
            return Some((CRITERIA[at], standing[at] < leader.standing[at]));
        }
        let speed_taken = self.speed_taken(set, profile);
        if speed_taken != leader.speed_taken {
            return Some((Criterion::MostSpeedLeft, speed_taken < leader.speed_taken));
        }
        let left_together = self.left_together(set);
        if left_together != leader.left_together {
            return Some((Criterion::MostLeftTogether, left_together > leader.left_together));
        }
        let lowest_difference = ((set - leader.set) | (leader.set - set)).first()?;
        Some((Criterion::LowestIndices, set.contains(lowest_difference)))
    }

    /// How far the sum over pairs of free devices falls when `set` goes.
    fn speed_taken(&self, set: DeviceSet, profile: &Profile) -> u32 {
        let counted_twice = if set.is_subset(self.free) {
            profile.pair_sum
        } else {
            self.topology.profile(set & self.free).pair_sum
        };
        set.iter().map(|slot| self.speed_to_free[slot]).sum::<u32>() - counted_twice
    }

    /// The most free devices that one NUMA node has when `set` goes.
    fn left_together(&self, set: DeviceSet) -> usize {
        // A device whose node is unknown is a node of its own.
        let mut most = usize::from(!self.free.is_subset(set));
        for &(node, count) in &self.free_by_node {
            if count <= most {
                break;
            }
            most = most.max(if node.intersects(set) { (node - set).len() } else { count });
        }
        most
    }
}
