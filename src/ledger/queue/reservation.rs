//! Devices that are kept for waiters, and who may use them meanwhile.

use super::Kind;
use crate::machine::DeviceSet;
use crate::time::{Uptime, seconds};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Window {
    /// For leases that end by then.
    Until(Uptime),
    /// The waiter's start is unknown: for leases no longer than the policy says.
    ShortLeases,
    /// The waiter is about to start.
    Closed,
}

#[derive(Clone, Copy)]
pub struct Reservation {
    pub devices: DeviceSet,
    pub window: Window,
    pub admits_preemptible: bool,
}

/// What matters of a lease that wants a reserved device.
#[derive(Clone, Copy)]
pub struct Guest {
    pub duration_s: Option<u32>,
    pub preemptible: bool,
}

pub struct Reservations {
    made: Vec<Reservation>,
    all: DeviceSet,
    now: Uptime,
    backfill_s: u32,
}

impl Reservations {
    pub fn new(now: Uptime, backfill_s: u32) -> Self {
        Self { made: Vec::new(), all: DeviceSet::EMPTY, now, backfill_s }
    }

    pub fn add(&mut self, new: Reservation) {
        self.all |= new.devices;
        let alike = |made: &&mut Reservation| {
            (made.window, made.admits_preemptible) == (new.window, new.admits_preemptible)
        };
        match self.made.iter_mut().find(alike) {
            Some(made) => made.devices |= new.devices,
            None => self.made.push(new),
        }
    }

    pub fn all(&self) -> DeviceSet {
        self.all
    }

    /// The devices that `guest` may not have now.
    pub fn barred(&self, guest: Guest) -> DeviceSet {
        self.barred_unless(guest.preemptible, |window| match (window, guest.duration_s) {
            (Window::Until(end), Some(duration_s)) => self.now + seconds(duration_s) <= end,
            (Window::ShortLeases, Some(duration_s)) => duration_s <= self.backfill_s,
            (Window::Closed, _) | (_, None) => false,
        })
    }

    /// The devices that a waiter cannot count on later, since windows close.
    pub(super) fn barred_later(&self, kind: &Kind) -> DeviceSet {
        self.barred_unless(kind.preemptible, |window| window == Window::ShortLeases && kind.short)
    }

    fn barred_unless(&self, preemptible: bool, fits: impl Fn(Window) -> bool) -> DeviceSet {
        self.made
            .iter()
            .filter(|made| !(fits(made.window) || preemptible && made.admits_preemptible))
            .fold(DeviceSet::EMPTY, |barred, made| barred | made.devices)
    }
}
