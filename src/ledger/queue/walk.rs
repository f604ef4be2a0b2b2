//! One pass over the queue in its order, up to the first waiter that can move.

use super::hindrance::Hindrances;
use super::order::{Order, Procession, Turn};
use super::reservation::Guest;
use super::{Group, Survey, Wait, Waiter};
use crate::ledger::{Lease, LeaseId, Ledger};
use crate::machine::DeviceSet;
use crate::placement::Choice;
use crate::vocabulary::WaitCode;

pub enum Verdict {
    Start(Start),
    Wait(Wait),
}

pub struct Start {
    pub choice: Choice,
    pub backfilled: bool,
}

/// Either changes the order, so a walk ends with it.
pub(super) enum Move {
    Start(LeaseId, Start),
    ToFront(LeaseId),
}

pub struct Walk<'a> {
    pub(super) ledger: &'a Ledger,
    hindrances: Hindrances<'a>,
    /// Every device that a waiter so far could end up with.
    pub(super) wanted: DeviceSet,
    /// The same, for just those waiters that are not at the front.
    contested: DeviceSet,
    /// Devices that a share is about to get, and that may then have room for more.
    pub(super) opening: DeviceSet,
    pub(super) survey: Survey,
}

impl<'a> Walk<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        Self {
            ledger,
            hindrances: Hindrances::new(ledger),
            wanted: DeviceSet::EMPTY,
            contested: DeviceSet::EMPTY,
            opening: DeviceSet::EMPTY,
            survey: Survey::new(ledger),
        }
    }

    /// Walks a queue in which nobody can move.
    pub fn survey(mut self) -> Survey {
        self.first_move(None);
        self.survey
    }

    /// Judges a request where it would stand.
    pub fn judge_newcomer(&mut self, lease: &Lease) -> Verdict {
        let (group, order) = (self.ledger.empty_group(lease), self.ledger.order_of(lease));
        self.first_move(Some(order));
        if let Some(code) = self.hindrances.of(&group, &lease.owner, order) {
            return Verdict::Wait(code.into());
        }
        let (usable, waiter) = (self.hindrances.usable(&group), Waiter::of(lease));
        match self.start(&group, waiter, usable) {
            Some(start) => Verdict::Start(start),
            None => Verdict::Wait(self.reserve(&group, usable, self.reaches_front(usable))),
        }
    }

    pub fn reserved(&self) -> DeviceSet {
        self.survey.reserved()
    }

    pub(super) fn first_move(&mut self, before: Option<Order>) -> Option<Move> {
        let mut procession = Procession::new(self.ledger);
        while let Some(turn) = procession.next()
            && before.is_none_or(|before| turn.order < before)
        {
            let (group, waiter) = (turn.group, turn.waiter());
            match self.hindrances.of(group, &turn.line.owner, turn.order) {
                Some(WaitCode::Quota) => continue,
                Some(_) => {
                    procession.dismiss(turn);
                    continue;
                }
                None => {}
            }
            let (usable, at_front) = (self.hindrances.usable(group), group.kind.front.is_some());
            if let Some(start) = self.start(group, waiter, usable) {
                return Some(Move::Start(waiter.id, start));
            } else if !at_front && self.reaches_front(usable) {
                return Some(Move::ToFront(waiter.id));
            } else if !at_front {
                self.contested |= usable;
            }
            let wait = self.reserve(group, usable, at_front);
            self.survey.waits.insert(waiter.id, wait);
            match wait.code {
                // It has left the other devices to those behind.
                WaitCode::Preemption | WaitCode::Clearing => procession.call(turn, turn.place + 1),
                _ if self.can_backfill(group, usable) => procession.call(turn, next_shorter(turn)),
                _ => procession.dismiss(turn),
            }
        }
        None
    }

    fn start(&self, group: &Group, waiter: Waiter, usable: DeviceSet) -> Option<Start> {
        let allowed = self.allowed(group, waiter.max_duration_s, usable);
        let choice = self.ledger.place(group, allowed)?;
        let backfilled = choice.ring.iter().any(|&slot| self.reserved().contains(slot));
        Some(Start { choice, backfilled })
    }

    /// It is the first to want some device, and would pass nobody who wants any of its others.
    ///
    /// Without the second condition, two streams of requests could starve one for their overlap.
    fn reaches_front(&self, usable: DeviceSet) -> bool {
        !usable.is_subset(self.wanted) && !usable.intersects(self.contested)
    }

    /// Whether the shortest lease of the group could start now.
    fn can_backfill(&self, group: &Group, usable: DeviceSet) -> bool {
        group.durations.get_min().is_some_and(|&(duration_s, _)| {
            let allowed = self.allowed(group, Some(duration_s), usable);
            self.ledger.fits(group, self.ledger.open(group, allowed))
        })
    }

    fn allowed(&self, group: &Group, duration_s: Option<u32>, usable: DeviceSet) -> DeviceSet {
        let guest = Guest { duration_s, preemptible: group.kind.preemptible };
        usable - self.survey.reservations.barred(guest)
    }
}

/// The place of the next waiter in the line that asks for less time, or the line's end.
fn next_shorter(turn: Turn) -> usize {
    let duration = |waiter: &Waiter| waiter.max_duration_s.unwrap_or(u32::MAX);
    let too_long = duration(&turn.waiter());
    let rest = turn.line.waiters.focus().narrow(turn.place..).into_iter();
    turn.place + rest.take_while(|waiter| duration(waiter) >= too_long).count()
}
