//! Every set of a small machine's GPUs, with its widest ring.

use std::cmp::Reverse;

use super::Shape;
use super::topology::{Profile, Topology};
use crate::limits::EXACT_PLACEMENT_DEVICES as SLOTS;
use crate::machine::{DeviceSet, Slot, Speed};

/// A speed's place among the table's speeds. It compares as they do, in a quarter of the room.
type Grade = u8;

pub struct Table {
    /// For each count, its sets from the widest ring to the narrowest.
    by_count: Vec<Vec<(DeviceSet, Profile)>>,
    rings: Rings,
}

impl Table {
    /// Covers the first `slots` devices, unless they are too many.
    pub fn new(topology: &Topology, slots: usize) -> Option<Self> {
        if slots > SLOTS {
            return None;
        }
        let rings = Rings::new(topology, slots);
        let mut profiles = vec![Profile::EMPTY];
        let mut by_count = vec![Vec::new(); slots + 1];
        for bits in 1..1_usize << slots {
            let (last, set) = (bits.ilog2() as Slot, set_at(bits));
            let rest = set - DeviceSet::only(last);
            let profile = topology.joined(rest, &profiles[place_of(rest)], last);
            let ring = rings.speeds[usize::from(rings.widest(set))];
            profiles.push(profile);
            by_count[set.len()].push((set, Profile { ring, ..profile }));
        }
        for sets in &mut by_count {
            sets.sort_by_key(|(_, profile)| Reverse(profile.ring));
            sets.shrink_to_fit();
        }
        Some(Self { by_count, rings })
    }

    /// The sets of that shape, widest first.
    pub fn sets(
        &self,
        shape: Shape,
        within: DeviceSet,
    ) -> impl Iterator<Item = (DeviceSet, &Profile)> {
        let sets = self.by_count.get(shape.count).into_iter().flatten();
        sets.take_while(move |(_, profile)| profile.ring >= shape.slowest_hop)
            .filter(move |(set, profile)| set.is_subset(within) && shape.admits(profile))
            .map(|(set, profile)| (*set, profile))
    }

    /// Of the widest rings through `set`, the one that takes the lowest slot at each step.
    pub fn ring(&self, set: DeviceSet) -> Vec<Slot> {
        let width = self.rings.widest(set);
        let mut unvisited = set;
        let step = |&from: &Slot| {
            let next = unvisited.iter().skip(1).find(|&next| {
                self.rings.grades[from][next].min(self.rings.paths[place_of(unvisited)][next])
                    >= width
            })?;
            unvisited.set(next, false);
            Some(next)
        };
        std::iter::successors(set.first(), step).collect()
    }
}

/// Held and Karp's recurrence, for the slowest hop instead of the total length.
struct Rings {
    speeds: Vec<Speed>,
    grades: [[Grade; SLOTS]; SLOTS],
    /// By set and end: the widest path from the set's first device through all of it to that end.
    paths: Vec<[Grade; SLOTS]>,
}

impl Rings {
    fn new(topology: &Topology, slots: usize) -> Self {
        let pairs = || (0..slots).flat_map(|from| (0..slots).map(move |to| (from, to)));
        let mut speeds: Vec<_> = pairs().map(|(from, to)| topology.speed(from, to)).collect();
        speeds.sort_unstable();
        speeds.dedup();
        let mut grades = [[0; SLOTS]; SLOTS];
        for (from, to) in pairs() {
            let grade = speeds.partition_point(|&speed| speed < topology.speed(from, to));
            grades[from][to] = grade.try_into().expect("a table has fewer pairs than grades");
        }

        let mut rings = Self { speeds, grades, paths: vec![[0; SLOTS]; 1 << slots] };
        for slot in 0..slots {
            rings.paths[1 << slot][slot] = Grade::MAX;
        }
        for bits in 1..1 << slots {
            for end in set_at(bits).iter().skip(1) {
                rings.paths[bits][end] = rings.extended(bits ^ 1 << end, end);
            }
        }
        rings
    }

    /// The widest path through the set at `place`, and then on to `next`.
    fn extended(&self, place: usize, next: Slot) -> Grade {
        let ways = self.paths[place].iter().zip(&self.grades[next]);
        ways.fold(0, |widest, (&path, &hop)| widest.max(path.min(hop)))
    }

    fn widest(&self, set: DeviceSet) -> Grade {
        set.first().map_or(0, |first| self.extended(place_of(set), first))
    }
}

fn set_at(place: usize) -> DeviceSet {
    DeviceSet::from_bits(place as u128)
}

fn place_of(set: DeviceSet) -> usize {
    set.bits().try_into().expect("the table covers the set")
}
