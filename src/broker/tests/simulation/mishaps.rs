//! What devices, admins, clocks, the disk and the process itself can do, at random.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;

use super::super::rig::uuid;
use super::{Broken, Episode, MODELS, whole_machine};
use crate::broker::{Admin, Command};
use crate::driver::Report;
use crate::health::Sample;
use crate::ledger::Lease;
use crate::store::Batch;
use crate::vocabulary::Mode;

pub fn order(order: Admin) -> Command {
    Command::Admin { order, by: "root".into() }
}

impl Episode {
    /// Repairs are likelier than harm, so that the machine works most of the time.
    pub(super) fn mishaps(&mut self) -> Result<Vec<Command>, Broken> {
        self.upset_the_process()?;
        let device = uuid(self.random.usize(..MODELS.len()));
        let command = match self.random.u16(..600) {
            0..=2 => order(Admin::Cordon { device, reason: None }),
            3..=29 => order(Admin::Uncordon { device }),
            30..=35 => Command::from(Report::Xid {
                uuid: device,
                code: [13, 79, 109][self.random.usize(..3)],
            }),
            36..=59 => order(Admin::ClearFault { device }),
            60 => order(Admin::BeginMaintenance { reason: None }),
            61..=99 => order(Admin::EndMaintenance),
            100 => order(Admin::SetMode(Mode::Safe)),
            101 => order(Admin::SetMode(Mode::Unsafe)),
            102 => Command::from(Report::Failed { cause: "The driver hangs.".into() }),
            103..=106 => {
                self.rig.machine = whole_machine();
                if self.random.bool() {
                    self.lose_a_device();
                }
                self.discovery()
            }
            107..=299 if self.rig.view().ledger.pause().is_some() => self.discovery(),
            300.. if self.sampled => Command::from(Report::Samples(self.samples())),
            _ => return Ok(Vec::new()),
        };
        Ok(vec![command])
    }

    pub(super) fn discovery(&mut self) -> Command {
        Command::from(Report::Discovered {
            machine: self.rig.machine.clone(),
            samples: self.samples(),
        })
    }

    fn samples(&mut self) -> Vec<Sample> {
        let mut used_mib = || if self.random.u8(..20) == 0 { self.random.u64(..60_000) } else { 0 };
        let slots = (0..MODELS.len()).filter(|_| self.sampled);
        slots.map(|slot| self.rig.sample(slot, used_mib())).collect()
    }

    /// The devices after it move up.
    fn lose_a_device(&mut self) {
        let (machine, slot) = (&mut self.rig.machine, self.random.usize(..MODELS.len()));
        machine.devices.remove(slot);
        machine.nic_links.remove(slot);
        machine.links.remove(slot);
        machine.access.remove(slot);
        for (links, access) in machine.links.iter_mut().zip(&mut machine.access) {
            links.remove(slot);
            access.remove(slot);
        }
    }

    fn upset_the_process(&mut self) -> Result<(), Broken> {
        let outage = Duration::from_secs(self.random.u64(4..120));
        match self.random.u16(..600) {
            // Just after a commit.
            0..=3 => self.crash(outage, false),
            // Just before one.
            4..=6 => {
                self.refuse_writes(true);
                let commands = self.call();
                self.step(commands)?;
                self.crash(Duration::ZERO, false);
            }
            7..=8 => self.crash(outage, !self.wall_was_set),
            9..=10 => {
                self.skip(outage);
                self.witness.outage_ends();
            }
            11..=12 => {
                self.rig.now.wall += SignedDuration::from_hours([-1, 1][self.random.usize(..2)]);
                self.wall_was_set = true;
            }
            13..=18 => self.refuse_writes(true),
            400.. => self.refuse_writes(false),
            _ => {}
        }
        Ok(())
    }

    fn refuse_writes(&self, refuse: bool) {
        self.rig.broker().store().refuse_writes(refuse).unwrap();
    }

    fn crash(&mut self, outage: Duration, reboots: bool) {
        self.skip(outage);
        self.waiting.clear();
        self.witness.outage_ends();
        if reboots {
            self.rig.reset_uptime();
        }
        let (ledger, now) = (self.rig.view().ledger.clone(), self.rig.now);
        self.rig.crash(|store| {
            let Some(sabotage) = self.sabotage.as_mut().filter(|_| !reboots) else { return };
            let mut leases = ledger.leases().values().map(|lease| Lease::clone(lease)).collect();
            let mut last_fence = ledger.last_fence();
            sabotage(&mut leases, &mut last_fence);
            let leases: Vec<_> = leases.into_iter().map(Arc::new).collect();
            let batch = Batch {
                now,
                leases: &leases,
                events: &[],
                settings: None,
                machine: None,
                last_fence,
            };
            store.commit(&batch).unwrap();
        });
    }
}
