//! Everything that a caller can do, at random.

use super::super::rig::{Ask, MEMORY_MIB, ask};
use super::{Episode, MODELS};
use crate::broker::{Command, Notice};
use crate::ledger::Renewal;
use crate::vocabulary::{Connectivity, Mode};

const OWNERS: [&str; 4] = ["ann", "bob", "cat", "dan"];

impl Episode {
    pub(super) fn call(&mut self) -> Vec<Command> {
        let ids = self.witness.recent();
        let crowded = self.rig.view().ledger.leases().len() >= self.crowd;
        let Some(id) = self.random.choice(ids).filter(|_| crowded || self.random.bool()) else {
            let ask = self.any_ask();
            return vec![self.rig.request(ask)];
        };
        let random = &mut self.random;
        let command = match random.u8(..20) {
            0..=5 => Command::Release(id),
            6 => Command::Revoke { id, by: "root".into() },
            7 => {
                self.waiting.push((id, u32::MAX));
                Command::Notice(Notice::PollOpened(id))
            }
            8..=10 if !self.waiting.is_empty() => {
                let (id, attempt) = self.waiting.swap_remove(random.usize(..self.waiting.len()));
                let leaves = match random.bool() {
                    true => Command::GiveUp { id, attempt },
                    false => Command::Notice(Notice::HungUp { id, attempt }),
                };
                return vec![leaves, Command::Notice(Notice::PollClosed(id))];
            }
            _ => {
                let mut sometimes = |range| (random.u8(..4) == 0).then(|| random.u32(range));
                let renewal =
                    Renewal { ttl_s: sometimes(1..200), max_duration_s: sometimes(1..90) };
                Command::Renew(id, renewal)
            }
        };
        vec![command]
    }

    fn any_ask(&mut self) -> Ask {
        let random = &mut self.random;
        let ask = ask(OWNERS[random.usize(..OWNERS.len())]).ttl(random.u32(1..200));
        let mut ask = match random.u8(..12) {
            0..=2 => ask.share(random.u64(1..=8) * MEMORY_MIB / 10),
            3 => ask.devices(&[random.usize(..MODELS.len())]),
            4..=6 => ask.model(["a", "b", "c"][random.usize(..3)]).count(random.usize(1..=2)),
            7 => ask.count(2).demand(|demand| demand.connectivity = Connectivity::Nvlink),
            8 => ask.count(random.usize(3..=6)).demand(|demand| demand.mode = Some(Mode::Unsafe)),
            _ => ask.count(random.usize(1..=2)),
        };
        if random.u8(..4) > 0 {
            ask = ask.lasting(random.u32(1..60));
        }
        if self.preemptive && random.u8(..3) == 0 {
            ask = ask.preemptible();
        }
        if !self.calm && random.u8(..4) == 0 {
            ask = ask.priority(random.i32(-1..=1));
        }
        if random.u8(..3) == 0 {
            ask = ask.key(&random.u8(..50).to_string());
        }
        if random.u8(..10) == 0 {
            ask.0.terms.idle_timeout_s = Some(random.u32(1..20));
        }
        (ask.0.waits, ask.0.terms.queue) = (random.bool(), random.bool());
        ask
    }
}
