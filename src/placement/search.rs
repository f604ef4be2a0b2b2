//! Good sets on a machine with too many GPUs to rank them all.

use std::collections::BTreeSet;

use super::Shape;
use super::contest::Contest;
use super::graph::Graph;
use super::topology::{Profile, Topology};
use crate::limits::SEARCH_FINALISTS;
use crate::machine::{DeviceSet, Slot, Speed};

#[derive(Clone, Copy)]
pub struct Search<'a>(pub &'a Topology);

impl Search<'_> {
    /// Some set of that shape, in an order that shows it.
    pub fn any(self, shape: Shape, within: DeviceSet) -> Option<Vec<Slot>> {
        if shape.all_peers {
            Graph::new(within, |slot| self.0.peers(slot)).clique(shape.count)
        } else {
            self.ring_at(shape.slowest_hop, shape.count, within).or_else(|| {
                // A search that gave up among many links may succeed among the few fastest.
                let widest = self.widest_ring(shape.count, within);
                (self.0.width(&widest) >= shape.slowest_hop).then_some(widest)
            })
        }
    }

    /// Enters promising sets, and returns the winner's ring. It finds one whenever `any` does.
    pub fn best(self, shape: Shape, within: DeviceSet, contest: &mut Contest) -> Option<Vec<Slot>> {
        let mut winner = self.any(shape, within)?;
        let witness = winner.iter().copied().collect();
        contest.enter(witness, &self.profile(&winner));

        let finalists = self.finalists(shape, within, contest);
        // Growth follows sums and can miss a ring, so look among all the devices like those.
        let alike = finalists.first().map(|&set| self.alike(set, within));
        for pool in finalists.into_iter().chain(alike).chain([witness, within]) {
            let ring = self.widest_ring(shape.count, pool);
            let profile = self.profile(&ring);
            if shape.admits(&profile) && contest.enter(ring.iter().copied().collect(), &profile) {
                winner = ring;
            }
        }
        Some(winner)
    }

    /// `within` must hold at least `count` devices.
    pub fn widest_ring(self, count: usize, within: DeviceSet) -> Vec<Slot> {
        let mut widest: Vec<_> = within.iter().take(count).collect();
        let mut untried = &self.0.speeds[..];
        loop {
            let width = self.0.width(&widest);
            untried = &untried[untried.partition_point(|&speed| speed <= width)..];
            let middle = untried.len() / 2;
            let Some(&speed) = untried.get(middle) else { return widest };
            match self.ring_at(speed, count, within) {
                Some(ring) => widest = ring,
                None => untried = &untried[..middle],
            }
        }
    }

    fn ring_at(self, speed: Speed, count: usize, within: DeviceSet) -> Option<Vec<Slot>> {
        Graph::new(within, |slot| self.0.reached_at(slot, speed)).ring(count)
    }

    fn profile(self, ring: &[Slot]) -> Profile {
        Profile { ring: self.0.width(ring), ..self.0.profile(ring.iter().copied().collect()) }
    }

    /// The best of the sets grown from each device, rings aside.
    fn finalists(self, shape: Shape, within: DeviceSet, contest: &Contest) -> Vec<DeviceSet> {
        let mut covered = DeviceSet::EMPTY;
        let mut grown = BTreeSet::new();
        for (tried, seed) in within.iter().enumerate() {
            // Large sets are dear to grow, and seeds within one mostly grow into it again.
            if covered.contains(seed) && tried * shape.count > within.len() {
                continue;
            }
            if let Some((set, profile)) = self.grow(seed, shape, within, contest) {
                covered |= set;
                let left = self.speed_to_rest(set, within);
                grown.insert((contest.standing(&profile), left, set));
            }
        }
        grown.into_iter().take(SEARCH_FINALISTS).map(|(.., set)| set).collect()
    }

    fn speed_to_rest(self, set: DeviceSet, within: DeviceSet) -> u32 {
        set.iter().map(|slot| self.0.sum_to(slot, within - set)).sum()
    }

    /// Adds whichever device suits the set best, until there are enough.
    fn grow(
        self,
        seed: Slot,
        shape: Shape,
        within: DeviceSet,
        contest: &Contest,
    ) -> Option<(DeviceSet, Profile)> {
        let (mut set, mut profile) = (DeviceSet::only(seed), *self.0.alone(seed));
        for _ in 1..shape.count {
            let (next, joined) = (within - set)
                .iter()
                .map(|slot| (slot, self.0.joined(set, &profile, slot)))
                .filter(|(_, joined)| joined.all_peers || !shape.all_peers)
                .min_by_key(|(_, joined)| contest.standing(joined))?;
            set.set(next, true);
            profile = joined;
        }
        Some((set, profile))
    }

    /// Those of `within` that would bring `set` no new model and no first watchdog.
    fn alike(self, set: DeviceSet, within: DeviceSet) -> DeviceSet {
        let may_time_out = self.0.profile(set).may_time_out;
        within.filter(|slot| {
            set.intersects(self.0.same_model(slot))
                && self.0.alone(slot).may_time_out <= may_time_out
        })
    }
}
