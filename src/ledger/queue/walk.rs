//! One pass over the queue in its order: who can start, and what each of the others reserves.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use imbl::vector;

use super::forecast::Forecast;
use super::reservation::{Guest, Reservation, Reservations, Window};
use super::{Line, LineKey, Survey, Wait, Waiter};
use crate::ledger::{Lease, LeaseId, Ledger};
use crate::limits;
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

pub struct Walk<'a> {
    ledger: &'a Ledger,
    out_of_service: DeviceSet,
    /// For owners with a quota: what their waiters so far are going to need of it.
    awaited: BTreeMap<&'a str, usize>,
    /// Devices that waiters are about to get.
    claimed: DeviceSet,
    pub(super) survey: Survey,
}

impl<'a> Walk<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        let now = ledger.now.uptime;
        let survey = Survey {
            now,
            reservations: Reservations::new(now, ledger.policy.backfill_s),
            waits: Vec::new(),
            victims: BTreeSet::new(),
            promotions: Vec::new(),
        };
        Self {
            ledger,
            out_of_service: ledger.floor.out_of_service(now),
            awaited: BTreeMap::new(),
            claimed: DeviceSet::EMPTY,
            survey,
        }
    }

    /// Walks a queue in which nobody can start.
    pub fn survey(mut self) -> Survey {
        self.first_start(None);
        self.survey
    }

    /// Judges a request where it would stand, without letting it reserve or preempt.
    pub fn judge_newcomer(&mut self, lease: &Lease) -> Verdict {
        let ledger = self.ledger;
        let line = Line {
            key: LineKey::of(lease),
            eligible: lease.terms.demand.eligible(ledger.machine(), ledger.mode),
            waiters: vector![],
            head_since: ledger.last_fence,
        };
        self.first_start(Some((&line, lease.arrival)));
        self.judge(&line, Waiter::of(lease))
    }

    pub fn reserved(&self) -> DeviceSet {
        self.survey.reservations.all()
    }

    /// The first waiter that can start, among those ahead of `newcomer`.
    pub(super) fn first_start(
        &mut self,
        newcomer: Option<(&Line, u64)>,
    ) -> Option<(LeaseId, Start)> {
        let ledger = self.ledger;
        let stop = newcomer.map(|(line, arrival)| (ledger.rank(line), arrival));
        let lines: Vec<&Line> = ledger.queue.lines().collect();
        let cursor = |number: usize, place: usize| {
            let line = lines[number];
            Some(Reverse(((ledger.rank(line), line.waiters.get(place)?.arrival), number, place)))
        };
        let mut cursors: BinaryHeap<_> =
            (0..lines.len()).filter_map(|number| cursor(number, 0)).collect();
        while let Some(Reverse((order, number, place))) = cursors.pop()
            && stop.is_none_or(|stop| order < stop)
        {
            let line = lines[number];
            let waiter = line.waiters[place];
            let wait = match self.judge(line, waiter) {
                Verdict::Start(start) => return Some((waiter.id, start)),
                Verdict::Wait(wait) => wait,
            };
            self.survey.waits.push((waiter.id, wait));
            self.await_quota(line, wait);
            cursors.extend(
                self.next_of_interest(line, place, wait).and_then(|next| cursor(number, next)),
            );
        }
        None
    }

    fn judge(&mut self, line: &Line, waiter: Waiter) -> Verdict {
        let ledger = self.ledger;
        let usable = self.usable(line);
        let key = &line.key;
        let awaited = self.awaited.get(&*key.owner).copied().unwrap_or(0);
        let over_quota = |limit| ledger.held_by(&key.owner) + awaited + key.demand.count > limit;
        let obstacle = if ledger.pause.is_some() {
            WaitCode::Paused
        } else if !ledger.fits(line, usable) {
            WaitCode::OutOfService
        } else if self.device_quota(line).is_some_and(over_quota) {
            WaitCode::Quota
        } else {
            let guest = Guest { duration_s: waiter.max_duration_s, preemptible: key.preemptible };
            let allowed = usable - self.survey.reservations.barred(guest);
            return match ledger.place(line, allowed) {
                Some(choice) => {
                    let backfilled = choice.ring.iter().any(|&slot| self.reserved().contains(slot));
                    Verdict::Start(Start { choice, backfilled })
                }
                None => Verdict::Wait(self.reserve(line, waiter.id, guest, usable)),
            };
        };
        Verdict::Wait(obstacle.into())
    }

    /// Keeps devices for a waiter that only other leases hold up.
    fn reserve(&mut self, line: &Line, id: LeaseId, guest: Guest, usable: DeviceSet) -> Wait {
        let ledger = self.ledger;
        let unreserved = usable - self.reserved();
        let is_first = ledger.fits(line, unreserved);
        // A grant that is about to happen changes the order, so nobody behind it is promoted yet.
        let keeps_its_turn = line.key.front.is_some() || !usable.intersects(self.claimed);
        let open_later = usable - self.survey.reservations.barred_later(guest);
        let forecast =
            |devices| ledger.fits(line, devices).then(|| Forecast::new(ledger, line, devices));
        let behind = forecast(open_later);
        let mut reservation = Reservation {
            devices: usable,
            window: Window::ShortLeases,
            admits_preemptible: !guest.preemptible,
        };
        let mut wait = Wait::from(if is_first { WaitCode::Devices } else { WaitCode::Turn });

        if let Some(claim) =
            behind.as_ref().and_then(|forecast| forecast.claim(&self.survey.victims))
        {
            let notice = self.survey.now + limits::PREEMPTION_NOTICE;
            wait.starts_by =
                claim.victims.iter().map(|victim| victim.preempt_at.unwrap_or(notice)).max();
            wait.code =
                if claim.victims.is_empty() { WaitCode::Clearing } else { WaitCode::Preemption };
            self.survey.victims.extend(claim.victims.iter().map(|victim| victim.id));
            self.claimed |= claim.devices;
            reservation = Reservation {
                devices: claim.devices,
                window: Window::Closed,
                admits_preemptible: false,
            };
        } else if let Some(forecast) =
            if is_first && unreserved != open_later { forecast(unreserved) } else { behind }
        {
            let now = self.survey.now;
            let ready = forecast.start(|holder| {
                if forecast.may_preempt(holder) { Some(now) } else { holder.ends_by() }
            });
            reservation.window = ready.map_or(Window::ShortLeases, Window::Until);
            if is_first && keeps_its_turn {
                let by_preemption = ready.map(|ready| ready + limits::PREEMPTION_NOTICE);
                wait.starts_by =
                    forecast.start(Lease::ends_by).into_iter().chain(by_preemption).min();
            }
        } else if guest.preemptible {
            // What waiters ahead have reserved keeps their windows, but is closed to its like.
            reservation.devices = open_later;
        } else {
            // It cannot start before those ahead, so their windows cost it nothing.
            reservation.devices = unreserved;
        }

        if line.key.front.is_none() && keeps_its_turn && reservation.devices.intersects(unreserved)
        {
            self.survey.promotions.push(id);
        }
        self.survey.reservations.add(reservation);
        wait
    }

    fn await_quota(&mut self, line: &'a Line, wait: Wait) {
        if self.device_quota(line).is_some() && wait.code != WaitCode::OutOfService {
            *self.awaited.entry(&line.key.owner).or_default() += line.key.demand.count;
        }
    }

    /// The next waiter in the line whose verdict may differ, or may bear on others'.
    fn next_of_interest(&self, line: &Line, place: usize, wait: Wait) -> Option<usize> {
        match wait.code {
            WaitCode::Paused | WaitCode::OutOfService | WaitCode::Quota => None,
            WaitCode::Preemption | WaitCode::Clearing => Some(place + 1),
            _ if self.device_quota(line).is_some() => Some(place + 1),
            // Only reservations stand in the way, so a shorter lease may slip in.
            _ if self.ledger.fits(line, self.ledger.open(line, self.usable(line))) => {
                let duration = |waiter: &Waiter| waiter.max_duration_s.unwrap_or(u32::MAX);
                let too_long = duration(&line.waiters[place]);
                let behind = line.waiters.focus().narrow(place..).into_iter();
                behind
                    .map(duration)
                    .position(|duration| duration < too_long)
                    .map(|skipped| place + skipped)
            }
            _ => None,
        }
    }

    fn usable(&self, line: &Line) -> DeviceSet {
        line.eligible - self.ledger.unfit(&line.key.demand, self.out_of_service)
    }

    fn device_quota(&self, line: &Line) -> Option<usize> {
        self.ledger.policy.quota(&line.key.owner).max_devices
    }
}
