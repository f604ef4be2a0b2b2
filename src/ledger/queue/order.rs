//! Who comes before whom.

use std::cmp::{Ordering, Reverse};

use super::{Line, LineKey};
use crate::ledger::{Lease, Ledger};
use crate::limits;

/// Lower goes first, and arrival breaks ties.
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

impl Ledger {
    pub(super) fn rank(&self, line: &Line) -> Rank {
        // Without this, owners who hold nothing could pass one who holds something for ever.
        let overdue = self.last_fence - line.head_since >= limits::GRANTS_BEFORE_OVERDUE;
        let tier = match line.key.front {
            Some(ticket) => Tier::Front(ticket),
            None if overdue => Tier::Behind(0),
            None => Tier::Behind(self.held_by(&line.key.owner)),
        };
        Rank { priority: Reverse(line.key.priority), tier }
    }

    /// A queued lease's place in the order, from 1.
    pub(in crate::ledger) fn position(&self, lease: &Lease) -> Option<usize> {
        let own = self.rank(self.queue.lines.get(&LineKey::of(lease))?);
        let ahead = self.queue.lines().map(|line| match self.rank(line).cmp(&own) {
            Ordering::Less => line.waiters.len(),
            Ordering::Equal => line.before(lease.arrival),
            Ordering::Greater => 0,
        });
        Some(1 + ahead.sum::<usize>())
    }
}
