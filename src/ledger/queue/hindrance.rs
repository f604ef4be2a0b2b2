//! What keeps a waiter from so much as reserving a device.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Group;
use super::order::Order;
use crate::ledger::Ledger;
use crate::machine::DeviceSet;
use crate::vocabulary::WaitCode;

pub struct Hindrances<'a> {
    ledger: &'a Ledger,
    out_of_service: DeviceSet,
    /// For owners with a quota: the devices that each of their first waiters needs, in order.
    awaited: BTreeMap<Arc<str>, Vec<(Order, usize)>>,
}

impl<'a> Hindrances<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        let out_of_service = ledger.floor.out_of_service(ledger.now.uptime);
        Self { ledger, out_of_service, awaited: BTreeMap::new() }
    }

    /// The devices that are worth waiting for.
    pub fn usable(&self, group: &Group) -> DeviceSet {
        group.eligible - self.ledger.unfit(&group.kind.demand, self.out_of_service)
    }

    pub fn of(&mut self, group: &Group, owner: &Arc<str>, order: Order) -> Option<WaitCode> {
        if self.ledger.pause.is_some() {
            Some(WaitCode::Paused)
        } else if !self.is_in_service(group) {
            Some(WaitCode::OutOfService)
        } else {
            self.exceeds_quota(owner, order, group.kind.demand.count).then_some(WaitCode::Quota)
        }
    }

    fn is_in_service(&self, group: &Group) -> bool {
        self.ledger.fits(group, self.usable(group))
    }

    fn exceeds_quota(&mut self, owner: &Arc<str>, order: Order, count: usize) -> bool {
        let Some(limit) = self.ledger.policy.quota(owner).max_devices else { return false };
        let Some(spare) = limit.checked_sub(self.ledger.held_by(owner) + count) else {
            return true;
        };
        if !self.awaited.contains_key(owner) {
            self.awaited.insert(owner.clone(), self.first_waiters(owner, limit));
        }
        let ahead = self.awaited[owner].iter().take_while(|(other, _)| *other < order);
        ahead.map(|(_, count)| count).sum::<usize>() > spare
    }

    /// Enough of them to use up the quota.
    fn first_waiters(&self, owner: &str, limit: usize) -> Vec<(Order, usize)> {
        let (ledger, mut waiters) = (self.ledger, Vec::new());
        for (kind, line) in ledger.queue.lines_of(owner) {
            // One from before the quota was lowered can never start, and must not block the rest.
            if kind.demand.count <= limit && self.is_in_service(&ledger.queue.groups[kind]) {
                let rank = ledger.rank(kind, line);
                let orders = line.waiters.iter().map(|it| Order { rank, arrival: it.arrival });
                waiters.extend(orders.take(limit).map(|order| (order, kind.demand.count)));
            }
        }
        waiters.sort_unstable();
        waiters.truncate(limit);
        waiters
    }
}
