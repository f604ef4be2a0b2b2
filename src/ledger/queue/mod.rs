//! The waiters, kept in lines so that serving them costs nothing for each one more.
//!
//! Waiters in one line want the same thing for the same owner, so when the first cannot start,
//! those behind it need not be looked at.

mod forecast;
mod order;
mod reservation;
mod serving;
mod supply;
mod survey;
mod walk;

use std::sync::Arc;

use imbl::{OrdMap, Vector};

pub use self::survey::{Survey, Wait};
pub use self::walk::{Start, Verdict, Walk};
use super::{Lease, LeaseId};
use crate::machine::DeviceSet;
use crate::placement::Demand;

#[derive(Clone, Default)]
pub struct Queue {
    lines: OrdMap<LineKey, Arc<Line>>,
    len: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct LineKey {
    /// A waiter at the front has a line to itself.
    front: Option<u64>,
    priority: i32,
    preemptible: bool,
    owner: Arc<str>,
    demand: Arc<Demand>,
}

#[derive(Clone)]
struct Line {
    key: LineKey,
    /// The devices that pass the demand's filters.
    eligible: DeviceSet,
    /// By arrival.
    waiters: Vector<Waiter>,
    /// The fence when the first waiter became first.
    head_since: u64,
}

#[derive(Clone, Copy)]
struct Waiter {
    id: LeaseId,
    arrival: u64,
    max_duration_s: Option<u32>,
}

impl LineKey {
    fn of(lease: &Lease) -> Self {
        Self {
            front: lease.front,
            priority: lease.terms.priority,
            preemptible: lease.terms.preemptible,
            owner: lease.owner.clone(),
            demand: lease.terms.demand.clone(),
        }
    }
}

impl Waiter {
    fn of(lease: &Lease) -> Self {
        Self { id: lease.id, arrival: lease.arrival, max_duration_s: lease.terms.max_duration_s }
    }
}

impl Line {
    /// How many of its waiters came before `arrival`.
    fn before(&self, arrival: u64) -> usize {
        self.waiters
            .binary_search_by_key(&arrival, |waiter| waiter.arrival)
            .unwrap_or_else(|place| place)
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn len_of(&self, owner: &str) -> usize {
        self.lines().filter(|line| *line.key.owner == *owner).map(|line| line.waiters.len()).sum()
    }

    pub fn join(&mut self, lease: &Lease, fence: u64, filter: impl FnOnce(&Demand) -> DeviceSet) {
        let key = LineKey::of(lease);
        let line = self.lines.entry(key.clone()).or_insert_with(|| {
            Arc::new(Line {
                eligible: filter(&key.demand),
                key,
                waiters: Vector::new(),
                head_since: fence,
            })
        });
        let line = Arc::make_mut(line);
        line.waiters.insert(line.before(lease.arrival), Waiter::of(lease));
        self.len += 1;
    }

    pub fn leave(&mut self, lease: &Lease, fence: u64) {
        let key = LineKey::of(lease);
        let Some(line) = self.lines.get_mut(&key) else { return };
        self.len -= 1;
        if line.waiters.len() == 1 {
            self.lines.remove(&key);
            return;
        }
        let line = Arc::make_mut(line);
        let place = line.before(lease.arrival);
        line.waiters.remove(place);
        if place == 0 {
            line.head_since = fence;
        }
    }

    /// The machine or its mode changed.
    pub fn refilter(&mut self, filter: impl Fn(&Demand) -> DeviceSet) {
        let refiltered = self.lines().map(|line| {
            (
                line.key.clone(),
                Arc::new(Line { eligible: filter(&line.key.demand), ..line.clone() }),
            )
        });
        self.lines = refiltered.collect();
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.values().map(|line| &**line)
    }
}
