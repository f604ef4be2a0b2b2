//! Finds a ring or a clique of a given size, or gives up after a fixed number of steps.

use crate::limits::{SEARCH_STEPS, SEARCH_STEPS_PER_START};
use crate::machine::{DeviceSet, Slot};

pub struct Graph {
    members: DeviceSet,
    /// By slot. Each edge is there both ways.
    edges: Vec<DeviceSet>,
    /// What is left to the search from the present start.
    steps: usize,
}

impl Graph {
    pub fn new(members: DeviceSet, edges: impl Fn(Slot) -> DeviceSet) -> Self {
        let slots = members.iter().last().map_or(0, |last| last + 1);
        Self { members, edges: (0..slots).map(edges).collect(), steps: 0 }
    }

    /// `count` members, each joined to the next and the last to the first.
    pub fn ring(self, count: usize) -> Option<Vec<Slot>> {
        self.search(count, 2.min(count - 1), |graph, path, unused| {
            graph.close_ring(path, unused, count)
        })
    }

    /// `count` members, each joined to all the others.
    pub fn clique(self, count: usize) -> Option<Vec<Slot>> {
        self.search(count, count - 1, |graph, clique, unused| {
            graph.fill_clique(clique, unused & graph.edges[clique[0]], count)
        })
    }

    /// Tries each member as the start, so that one hard corner cannot use up all the steps.
    fn search(
        mut self,
        count: usize,
        least_degree: usize,
        complete: impl Fn(&mut Self, &mut Vec<Slot>, DeviceSet) -> bool,
    ) -> Option<Vec<Slot>> {
        let mut steps = SEARCH_STEPS;
        while steps > 0 {
            self.drop_below_degree(least_degree);
            let start = self.members.first().filter(|_| self.members.len() >= count)?;
            let unused = self.members - DeviceSet::only(start);
            let island = self.reach(start, unused, count);
            let mut found = vec![start];
            let allowance = steps.min(SEARCH_STEPS_PER_START);
            self.steps = allowance;
            if complete(&mut self, &mut found, island) {
                return Some(found);
            }
            steps -= allowance - self.steps;
            self.members = unused;
        }
        None
    }

    fn drop_below_degree(&mut self, least: usize) {
        loop {
            let kept = self.members.filter(|slot| (self.edges[slot] & self.members).len() >= least);
            if std::mem::replace(&mut self.members, kept) == kept {
                return;
            }
        }
    }

    /// Those of `through` that are at most `hops` from `origin`.
    fn reach(&self, origin: Slot, through: DeviceSet, hops: usize) -> DeviceSet {
        let mut reached = DeviceSet::EMPTY;
        let mut frontier = DeviceSet::only(origin);
        for _ in 0..hops {
            let next = frontier.iter().fold(DeviceSet::EMPTY, |next, slot| next | self.edges[slot]);
            frontier = (next & through) - reached;
            reached |= frontier;
            if frontier.is_empty() || reached == through {
                break;
            }
        }
        reached
    }

    fn take_step(&mut self) -> bool {
        self.steps.checked_sub(1).map(|left| self.steps = left).is_some()
    }

    fn close_ring(&mut self, path: &mut Vec<Slot>, unused: DeviceSet, count: usize) -> bool {
        let (start, end, missing) = (path[0], path[path.len() - 1], count - path.len());
        if missing == 0 {
            return true;
        }
        // The rest of the ring lies within reach of both ends, so its last member meets the start.
        let usable = self.reach(end, self.reach(start, unused, missing), missing);
        if usable.len() < missing || !self.take_step() {
            return false;
        }
        // Warnsdorff's rule: go first where the fewest ways lead on, before they are cut off.
        let mut options: Vec<_> = (self.edges[end] & usable).iter().collect();
        options.sort_by_cached_key(|&next| {
            ((self.edges[next] & usable).len(), self.edges[start].contains(next))
        });
        for next in options {
            path.push(next);
            if self.close_ring(path, usable - DeviceSet::only(next), count) {
                return true;
            }
            path.pop();
            if self.steps == 0 {
                break;
            }
        }
        false
    }

    fn fill_clique(&mut self, clique: &mut Vec<Slot>, mut common: DeviceSet, count: usize) -> bool {
        while clique.len() < count {
            if clique.len() + common.len() < count || !self.take_step() {
                return false;
            }
            let best_joined = common.iter().max_by_key(|&slot| (self.edges[slot] & common).len());
            let Some(next) = best_joined else { return false };
            common.set(next, false);
            clique.push(next);
            if !self.fill_clique(clique, common & self.edges[next], count) {
                clique.pop();
            }
        }
        true
    }
}
