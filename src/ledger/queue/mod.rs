//! The waiters, arranged so that serving them costs next to nothing for each one more.
//!
//! A group holds all who want the same thing, so when one of them cannot start, the rest need not
//! be looked at. Within it each owner has a line, since an owner's waiters rise and fall together.

mod forecast;
mod hindrance;
mod order;
mod reservation;
mod reserving;
mod serving;
mod supply;
mod survey;
mod walk;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet, Vector};

pub use self::survey::{Survey, Wait};
pub use self::walk::{Start, Verdict, Walk};
use super::{Lease, LeaseId, Ledger};
use crate::machine::DeviceSet;
use crate::placement::Demand;

#[derive(Clone, Default)]
pub struct Queue {
    groups: OrdMap<Kind, Arc<Group>>,
    /// The groups' lines again, by owner.
    lines: OrdMap<Arc<str>, OrdMap<Kind, Arc<Line>>>,
    len: usize,
}

/// All that bears on what a waiter may reserve.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    /// A waiter at the front has a group to itself.
    front: Option<u64>,
    priority: i32,
    preemptible: bool,
    /// It may use the devices of a waiter whose start is unknown.
    short: bool,
    demand: Arc<Demand>,
}

#[derive(Clone)]
struct Group {
    kind: Kind,
    /// The devices that pass the demand's filters.
    eligible: DeviceSet,
    /// By the arrival of each line's first waiter.
    lines: OrdMap<u64, Arc<Line>>,
    /// The `max_duration_s` and arrival of each waiter that has one.
    durations: OrdSet<(u32, u64)>,
}

#[derive(Clone)]
struct Line {
    owner: Arc<str>,
    /// By arrival. Never empty in a queue.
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

impl Waiter {
    fn of(lease: &Lease) -> Self {
        Self { id: lease.id, arrival: lease.arrival, max_duration_s: lease.terms.max_duration_s }
    }
}

impl Line {
    fn head(&self) -> Option<u64> {
        self.waiters.front().map(|waiter| waiter.arrival)
    }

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
        self.lines_of(owner).map(|(_, line)| line.waiters.len()).sum()
    }

    /// The machine or its mode changed.
    pub fn refilter(&mut self, filter: impl Fn(&Demand) -> DeviceSet) {
        let refiltered = self.groups.iter().map(|(kind, group)| {
            (
                kind.clone(),
                Arc::new(Group { eligible: filter(&kind.demand), ..Group::clone(group) }),
            )
        });
        self.groups = refiltered.collect();
    }

    fn lines_of(&self, owner: &str) -> impl Iterator<Item = (&Kind, &Arc<Line>)> {
        self.lines.get(owner).into_iter().flatten()
    }
}

impl Ledger {
    pub(super) fn join_queue(&mut self, lease: &Lease) {
        self.queue.len += 1;
        self.edit_line(lease, |group, line| {
            group.durations.extend(lease.terms.max_duration_s.map(|it| (it, lease.arrival)));
            line.waiters.insert(line.before(lease.arrival), Waiter::of(lease));
        });
    }

    pub(super) fn leave_queue(&mut self, lease: &Lease) {
        self.queue.len -= 1;
        self.edit_line(lease, |group, line| {
            if let Some(duration_s) = lease.terms.max_duration_s {
                group.durations.remove(&(duration_s, lease.arrival));
            }
            line.waiters.remove(line.before(lease.arrival));
        });
    }

    /// Takes the lease's group and line out of the queue, and puts back what `edit` leaves.
    fn edit_line(&mut self, lease: &Lease, edit: impl FnOnce(&mut Group, &mut Line)) {
        let (kind, owner) = (self.kind_of(lease), &lease.owner);
        let group = self.queue.groups.remove(&kind);
        let mut group = group.map_or_else(|| self.empty_group(lease), Arc::unwrap_or_clone);
        let lines = self.queue.lines.entry(owner.clone()).or_default();
        let line = lines.remove(&kind);
        let head = line.as_ref().and_then(|line| line.head());
        head.and_then(|head| group.lines.remove(&head));
        let new = || Line { owner: owner.clone(), waiters: Vector::new(), head_since: 0 };
        let mut line = line.map_or_else(new, Arc::unwrap_or_clone);

        edit(&mut group, &mut line);

        if line.head() != head {
            line.head_since = self.last_fence;
        }
        if let Some(head) = line.head() {
            let line = Arc::new(line);
            group.lines.insert(head, line.clone());
            lines.insert(kind.clone(), line);
        } else if lines.is_empty() {
            self.queue.lines.remove(owner);
        }
        if !group.lines.is_empty() {
            self.queue.groups.insert(kind, Arc::new(group));
        }
    }

    fn kind_of(&self, lease: &Lease) -> Kind {
        let terms = &lease.terms;
        Kind {
            front: lease.front,
            priority: terms.priority,
            preemptible: terms.preemptible,
            short: terms.max_duration_s.is_some_and(|it| it <= self.policy.backfill_s),
            demand: terms.demand.clone(),
        }
    }

    fn empty_group(&self, lease: &Lease) -> Group {
        Group {
            kind: self.kind_of(lease),
            eligible: lease.terms.demand.eligible(self.machine(), self.mode),
            lines: OrdMap::new(),
            durations: OrdSet::new(),
        }
    }
}
