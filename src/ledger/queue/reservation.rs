//! Devices that are kept for waiters, and who may use them meanwhile.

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
        self.barred_unless(guest, |end| {
            guest.duration_s.is_some_and(|duration| self.now + seconds(duration) <= end)
        })
    }

    /// The devices that `guest` cannot count on later, since windows close.
    pub fn barred_later(&self, guest: Guest) -> DeviceSet {
        self.barred_unless(guest, |_| false)
    }

    fn barred_unless(&self, guest: Guest, ends_by: impl Fn(Uptime) -> bool) -> DeviceSet {
        let admits = |reservation: &Reservation| match reservation.window {
            _ if guest.preemptible && reservation.admits_preemptible => true,
            Window::Until(end) => ends_by(end),
            Window::ShortLeases => {
                guest.duration_s.is_some_and(|duration| duration <= self.backfill_s)
            }
            Window::Closed => false,
        };
        self.made
            .iter()
            .filter(|made| !admits(made))
            .fold(DeviceSet::EMPTY, |barred, made| barred | made.devices)
    }
}
