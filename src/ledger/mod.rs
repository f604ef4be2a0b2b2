//! Leases, the queue, deadlines, and which devices may be given.
//!
//! A [`Ledger`] is a value: time and ids arrive from outside, changes leave through
//! [`Ledger::take_changes`], and a clone shares its structure, so that one can be published or
//! kept to go back to after every commit.

mod admission;
mod deadlines;
mod explain;
mod filing;
mod floor;
mod footprint;
mod lease;
mod lifecycle;
mod observation;
mod offer;
mod part;
mod policy;
mod queue;
mod refusal;
mod renewal;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

pub use self::explain::{Place, Places};
use self::filing::Record;
use self::floor::Floor;
pub use self::floor::{Condition, Trouble};
pub use self::lease::{Ending, Grant, GrantedDevice, IdempotencyKey, Lease, LeaseId, Terms};
pub use self::observation::Tie;
pub use self::offer::Offer;
pub use self::part::{Attempt, Member, Part, Roster};
pub use self::policy::{Owner, Policy, Quota, Standing};
use self::queue::Queue;
pub use self::{admission::Request, refusal::Refusal, renewal::Renewal};
use crate::machine::{DeviceSet, Machine, Slot};
use crate::placement::Placer;
use crate::time::{Now, Uptime};
use crate::vocabulary::{DeviceState, EventKind, LeaseState, Mode};

#[derive(Clone)]
pub struct Ledger {
    policy: Arc<Policy>,
    placer: Arc<Placer>,
    mode: Mode,
    /// Why nothing may be granted now.
    pause: Option<Arc<str>>,
    now: Now,

    /// The live ones only, so that memory does not grow with history.
    leases: OrdMap<LeaseId, Arc<Lease>>,
    keys: OrdMap<(Arc<str>, Arc<str>), LeaseId>,
    deadlines: OrdSet<(Uptime, LeaseId)>,
    /// Devices held, by owner. A share counts as one.
    held: OrdMap<Arc<str>, usize>,
    /// Each `preempt_at`.
    notices: OrdSet<(Uptime, LeaseId)>,
    floor: Floor,
    queue: Queue,
    last_fence: u64,
    /// Numbers both arrivals and promotions to the front.
    last_ticket: u64,

    /// Something happened that may let a waiter start.
    unsettled: bool,
    changes: Vec<Change>,
}

/// A lease as it must be stored, and the event to tell of it.
#[derive(Clone, Debug)]
pub struct Change {
    pub lease: Arc<Lease>,
    pub event: Option<EventKind>,
    pub detail: Option<String>,
}

impl Ledger {
    /// Takes up where the stored leases left off. Call [`Self::set_machine`] next.
    pub fn recover(policy: Policy, stored: Vec<Lease>, last_fence: u64, now: Now) -> Self {
        let mut ledger = Self {
            policy: Arc::new(policy),
            placer: Arc::new(Placer::new(Arc::default())),
            mode: Mode::Safe,
            pause: None,
            now,
            leases: OrdMap::new(),
            keys: OrdMap::new(),
            deadlines: OrdSet::new(),
            held: OrdMap::new(),
            notices: OrdSet::new(),
            floor: Floor::default(),
            queue: Queue::default(),
            last_fence,
            last_ticket: 0,
            unsettled: true,
            changes: Vec::new(),
        };
        for lease in stored {
            ledger.last_ticket = ledger.last_ticket.max(lease.front.unwrap_or(lease.arrival));
            ledger.enter(Arc::new(lease));
        }
        ledger.hang_up_on_waiting_callers();
        ledger.grant_grace(now);
        ledger
    }

    /// Leases and conditions follow their devices by UUID. Report those of new devices next.
    pub fn set_machine(&mut self, machine: Arc<Machine>) {
        self.floor = self.floor.moved(self.machine(), &machine);
        self.placer = Arc::new(Placer::new(machine));
        for id in self.ids_in(LeaseState::Active) {
            self.take_up_devices(id);
        }
        self.refilter_queue();
    }

    pub fn set_mode(&mut self, mode: Mode) {
        if std::mem::replace(&mut self.mode, mode) != mode {
            self.refilter_queue();
        }
    }

    pub fn set_pause(&mut self, cause: Option<Arc<str>>) {
        self.unsettled |= self.pause != cause;
        self.pause = cause;
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    pub fn machine(&self) -> &Arc<Machine> {
        self.placer.machine()
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn pause(&self) -> Option<&str> {
        self.pause.as_deref()
    }

    pub fn last_fence(&self) -> u64 {
        self.last_fence
    }

    pub fn queue_length(&self) -> usize {
        self.queue.len()
    }

    pub fn lease(&self, id: LeaseId) -> Option<&Arc<Lease>> {
        self.leases.get(&id)
    }

    /// The live leases, by id.
    pub fn leases(&self) -> &OrdMap<LeaseId, Arc<Lease>> {
        &self.leases
    }

    pub fn holders(&self, slot: Slot) -> impl Iterator<Item = &Arc<Lease>> {
        self.floor.holders(slot).iter().map(|id| &self.leases[id])
    }

    pub fn device_state(&self, slot: Slot) -> DeviceState {
        self.floor.state(slot)
    }

    /// The lease whose job has yet to be seen leaving the device.
    pub fn last_holder(&self, slot: Slot) -> Option<&Arc<Lease>> {
        self.floor.last_holder(slot)
    }

    pub fn clearing(&self) -> DeviceSet {
        self.floor.clearing()
    }

    /// Free, healthy, not cordoned and in the active pool.
    pub fn is_available(&self, slot: Slot) -> bool {
        let in_pool = self.mode == Mode::Unsafe || !self.machine().devices[slot].may_time_out;
        in_pool && self.pause.is_none() && self.floor.free().contains(slot)
    }

    fn held_by(&self, owner: &str) -> usize {
        self.held.get(owner).copied().unwrap_or(0)
    }

    fn ids_in(&self, state: LeaseState) -> Vec<LeaseId> {
        self.leases.values().filter(|lease| lease.state == state).map(|lease| lease.id).collect()
    }

    fn next_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    fn refilter_queue(&mut self) {
        let (machine, mode) = (self.placer.machine(), self.mode);
        self.queue.refilter(|demand| demand.eligible(machine, mode));
        self.unsettled = true;
    }
}
