//! Who comes before whom.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use super::{Group, Kind, Line, Waiter};
use crate::ledger::{Lease, Ledger};
use crate::limits;

/// Lower goes first. No two waiters have the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    pub rank: Rank,
    pub arrival: u64,
}

/// What the waiters of a line have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    priority: Reverse<i32>,
    tier: Tier,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    /// In the order in which they got there.
    Front(u64),
    /// By the devices that the owner holds.
    Behind(usize),
}

impl Rank {
    fn new(kind: &Kind, held: usize) -> Self {
        let tier = kind.front.map_or(Tier::Behind(held), Tier::Front);
        Self { priority: Reverse(kind.priority), tier }
    }
}

impl Ledger {
    pub(super) fn rank(&self, kind: &Kind, line: &Line) -> Rank {
        // Without this, owners who hold nothing could pass one who holds something for ever.
        let overdue = self.last_fence - line.head_since >= limits::GRANTS_BEFORE_OVERDUE;
        Rank::new(kind, if overdue { 0 } else { self.held_by(&line.owner) })
    }

    /// Where a lease stands, or would if it joined.
    pub(super) fn order_of(&self, lease: &Lease) -> Order {
        let kind = self.kind_of(lease);
        let rank = match self.queue.lines.get(&lease.owner).and_then(|lines| lines.get(&kind)) {
            Some(line) => self.rank(&kind, line),
            None => Rank::new(&kind, self.held_by(&lease.owner)),
        };
        Order { rank, arrival: lease.arrival }
    }

    /// A queued lease's place in the order, from 1.
    pub(in crate::ledger) fn position(&self, lease: &Lease) -> usize {
        let own = self.order_of(lease);
        let lines = self.queue.lines.values().flatten();
        let ahead = lines.map(|(kind, line)| match self.rank(kind, line).cmp(&own.rank) {
            Ordering::Less => line.waiters.len(),
            Ordering::Equal => line.before(own.arrival),
            Ordering::Greater => 0,
        });
        1 + ahead.sum::<usize>()
    }
}

/// A waiter, and where in the queue it is.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub order: Order,
    pub group: &'a Group,
    pub line: &'a Line,
    pub place: usize,
    group_number: usize,
}

impl Turn<'_> {
    pub fn waiter(&self) -> Waiter {
        self.line.waiters[self.place]
    }
}

/// The first waiter of every line, and whichever others are called, in the queue's order.
///
/// A group's lines are ranked one at a time, as far as needed: each enters as if its owner held
/// nothing, and falls back to its true place when that turn comes.
pub struct Procession<'a> {
    ledger: &'a Ledger,
    coming: BTreeMap<Order, Coming<'a>>,
    dismissed: Vec<bool>,
}

enum Coming<'a> {
    AtBest(Turn<'a>),
    Ranked(Turn<'a>),
}

impl<'a> Procession<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        let groups = &ledger.queue.groups;
        let mut procession =
            Self { ledger, coming: BTreeMap::new(), dismissed: vec![false; groups.len()] };
        for (number, group) in groups.values().enumerate() {
            procession.admit_line(group, number, 0);
        }
        procession
    }

    /// Brings on the waiter at `place` in the same line, if there is one.
    pub fn call(&mut self, turn: Turn<'a>, place: usize) {
        if let Some(waiter) = turn.line.waiters.get(place) {
            let order = Order { arrival: waiter.arrival, ..turn.order };
            self.coming.insert(order, Coming::Ranked(Turn { order, place, ..turn }));
        }
    }

    /// Leaves out the rest of the group.
    pub fn dismiss(&mut self, turn: Turn<'a>) {
        self.dismissed[turn.group_number] = true;
    }

    fn admit_line(&mut self, group: &'a Group, group_number: usize, from_arrival: u64) {
        if let Some((&arrival, line)) = group.lines.get_next(&from_arrival) {
            let order = Order { rank: Rank::new(&group.kind, 0), arrival };
            let turn = Turn { order, group, line, place: 0, group_number };
            self.coming.insert(order, Coming::AtBest(turn));
        }
    }
}

impl<'a> Iterator for Procession<'a> {
    type Item = Turn<'a>;

    fn next(&mut self) -> Option<Turn<'a>> {
        loop {
            match self.coming.pop_first()?.1 {
                Coming::AtBest(turn) | Coming::Ranked(turn)
                    if self.dismissed[turn.group_number] => {}
                Coming::Ranked(turn) => return Some(turn),
                Coming::AtBest(mut turn) => {
                    self.admit_line(turn.group, turn.group_number, turn.order.arrival + 1);
                    turn.order.rank = self.ledger.rank(&turn.group.kind, turn.line);
                    self.call(turn, 0);
                }
            }
        }
    }
}
