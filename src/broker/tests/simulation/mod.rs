//! Random callers and random faults against the real broker, with a witness to every step.

mod account;
mod callers;
mod mishaps;
mod promise;
mod witness;

use std::time::Duration;

use fastrand::Rng;

use self::promise::require;
pub use self::promise::{Broken, Promise};
use self::witness::Witness;
use super::rig::{Rig, machine, uuid};
use crate::broker::{Admin, Command, Notice};
use crate::driver::Report;
use crate::ledger::{Lease, LeaseId, Policy, Quota, Renewal};
use crate::limits;
use crate::machine::{Link, Machine};
use crate::vocabulary::{LeaseState, Mode};

pub const STEPS_PER_EPISODE: u64 = 1000;
/// The filters `a`, `b` and `c` overlap in every way.
const MODELS: [&str; 6] = ["a", "a b", "b", "b c", "c", "a c"];

/// A bug to plant: at each crash it may change the stored live leases and the stored fence.
pub type Sabotage = Box<dyn FnMut(&mut Vec<Lease>, &mut u64)>;

/// One machine, from an empty store to an empty queue. The seed decides everything.
pub struct Episode {
    random: Rng,
    rig: Rig,
    witness: Witness,
    /// No faults and no priorities, so that every `starts_by` must hold.
    calm: bool,
    preemptive: bool,
    sampled: bool,
    /// Callers stop asking when this many leases are live.
    crowd: usize,
    /// Callers on the line, each with its attempt.
    waiting: Vec<(LeaseId, u32)>,
    /// Since the last commit. A reboot would then move deadlines.
    wall_was_set: bool,
    sabotage: Option<Sabotage>,
}

impl Episode {
    pub fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut random = Rng::with_seed(seed);
        let max_devices = random.bool().then(|| random.usize(2..=5));
        let default_quota = Quota { max_devices, max_queued: Some(12), ..Quota::default() };
        let policy = Policy { backfill_s: 20, default_quota, ..Policy::default() };
        let calm = random.u8(..3) == 0;
        Self {
            rig: Rig::with(whole_machine(), policy),
            witness: Witness::new(max_devices),
            calm,
            preemptive: random.u8(..3) > 0,
            sampled: !calm && random.bool(),
            crowd: random.usize(4..40),
            waiting: Vec::new(),
            wall_was_set: false,
            sabotage,
            random,
        }
    }

    /// The number of grants, if every promise held.
    pub fn run(mut self) -> Result<u64, Broken> {
        for _ in 0..STEPS_PER_EPISODE {
            let longest = self.rig.broker().wake_at().since(self.rig.now.uptime);
            let pause = Duration::from_millis(self.random.u64(..2000)).min(longest);
            self.skip(pause);
            let mut commands = if self.calm { Vec::new() } else { self.mishaps()? };
            for _ in 0..self.random.u8(..4) {
                commands.extend(self.call());
            }
            self.step(commands)?;
            if self.calm {
                let notice = limits::PREEMPTION_NOTICE * u32::from(self.preemptive);
                self.witness.check_starts(&self.rig, notice)?;
            }
        }
        self.heal()?;
        self.drain()?;
        Ok(self.rig.view().ledger.last_fence())
    }

    fn skip(&mut self, time: Duration) {
        self.rig.skip(time);
        self.witness.time += time;
    }

    fn step(&mut self, commands: Vec<Command>) -> Result<(), Broken> {
        let before = self.rig.broker().view().clone();
        let step = self.rig.step(commands.clone());
        for (command, reply) in commands.iter().zip(&step.replies) {
            if let (Command::Request(request), Ok(Some(lease))) = (command, reply)
                && request.waits
                && lease.state == LeaseState::Queued
            {
                self.waiting.push((lease.id, lease.attempt));
            }
        }
        self.wall_was_set &= step.leases.is_empty();
        self.witness.observe(&before, &commands, &step)?;
        self.witness.compare(self.rig.view())
    }

    /// Stops the faults, and keeps every waiter's place.
    fn heal(&mut self) -> Result<(), Broken> {
        self.rig.broker().store().refuse_writes(false).unwrap();
        self.rig.machine = whole_machine();
        let repairs = (0..MODELS.len()).map(uuid).flat_map(|device| {
            [Admin::Uncordon { device: device.clone() }, Admin::ClearFault { device }]
        });
        let orders = [Admin::EndMaintenance, Admin::SetMode(Mode::Unsafe)].into_iter();
        let mut commands: Vec<_> = orders.chain(repairs).map(mishaps::order).collect();
        commands.push(self.discovery());
        for id in self.witness.live(LeaseState::Queued) {
            commands.push(Command::Notice(Notice::PollOpened(id)));
            commands.push(Command::Renew(id, Renewal::default()));
        }
        self.step(commands)
    }

    /// Holders leave one by one, and so every waiter must get its turn.
    fn drain(&mut self) -> Result<(), Broken> {
        loop {
            self.skip(Duration::from_millis(10));
            let unused = (0..MODELS.len()).map(|slot| self.rig.sample(slot, 0)).collect();
            self.step(vec![Command::from(Report::Samples(unused))])?;
            match self.random.choice(self.witness.live(LeaseState::Active)) {
                Some(holder) => self.step(vec![Command::Release(holder)])?,
                None => break,
            }
        }
        let left = self.witness.live(LeaseState::Queued).first().map(|&id| self.rig.place(id));
        require(left.is_none(), Promise::TheQueueDrains, &left)
    }
}

/// Pairs on NVLink, and one device that may time out.
fn whole_machine() -> Machine {
    let mut machine = machine(&MODELS);
    let link: Link = "NV4".parse().unwrap();
    for slot in 0..MODELS.len() {
        (machine.links[slot][slot ^ 1], machine.access[slot][slot ^ 1]) = (Some(link), true);
    }
    machine.devices[4].may_time_out = true;
    machine
}
