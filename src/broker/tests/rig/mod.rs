//! A broker with a store in memory, a made-up machine, and clocks that move when told.

mod ask;
mod calls;

use std::time::Duration;

use serde_json::{Value, json};

pub use self::ask::{Ask, ask};
use crate::broker::{Admin, Broker, Command, Config, Reply, Step};
use crate::driver::Report;
use crate::health::{Sample, Vitals};
use crate::ledger::{Policy, Request};
use crate::machine::{Machine, Slot};
use crate::simulate;
use crate::store::Store;
use crate::time::{Now, Uptime, seconds};

pub const MEMORY_MIB: u64 = 80_000;

pub struct Rig {
    /// Absent only during a restart.
    broker: Option<Broker>,
    pub config: Config,
    pub machine: Machine,
    pub now: Now,
    boots: u32,
    ids: u128,
}

pub fn uuid(slot: Slot) -> String {
    format!("GPU-{slot}")
}

/// A device for each name.
pub fn machine(names: &[&str]) -> Machine {
    let device = |(slot, name)| json!({"uuid": uuid(slot), "name": name, "memory_mib": MEMORY_MIB});
    let snapshot = json!({"devices": names.iter().enumerate().map(device).collect::<Value>()});
    simulate::parse(snapshot.to_string().as_bytes(), "rig").unwrap()
}

impl Rig {
    pub fn new(devices: usize) -> Self {
        Self::with(machine(&vec!["A100"; devices]), Policy::default())
    }

    pub fn with(machine: Machine, leases: Policy) -> Self {
        let now = Now { uptime: Uptime(0), wall: "2030-01-01T00:00:00Z".parse().unwrap() };
        let config = Config { leases, ..Config::default() };
        let broker = Broker::recover(Store::in_memory().unwrap(), config.clone(), "0", now);
        let mut rig =
            Self { broker: Some(broker.unwrap()), config, machine, now, boots: 0, ids: 0 };
        rig.discover();
        rig
    }

    pub fn broker(&self) -> &Broker {
        self.broker.as_ref().unwrap()
    }

    pub fn step(&mut self, commands: Vec<Command>) -> Step {
        self.broker.as_mut().unwrap().step(self.now, commands)
    }

    pub fn send(&mut self, command: Command) -> Reply {
        self.step(vec![command]).replies.remove(0)
    }

    /// Moves both clocks, unbeknown to the broker.
    pub fn skip(&mut self, time: Duration) {
        self.now = Now { uptime: self.now.uptime + time, wall: self.now.wall + time };
    }

    /// Moves both clocks, and wakes the broker whenever it has asked to be.
    pub fn pass(&mut self, time_s: u32) {
        let end = self.now.uptime + seconds(time_s);
        while self.now.uptime < end {
            self.skip(self.broker().wake_at().min(end).since(self.now.uptime));
            self.step(Vec::new());
        }
    }

    /// Loses all but the store, which passes through `meanwhile`. The driver is yet to answer.
    pub fn crash(&mut self, meanwhile: impl FnOnce(&mut Store)) {
        let mut store = self.broker.take().unwrap().into_store();
        store.refuse_writes(false).unwrap();
        meanwhile(&mut store);
        let broker = Broker::recover(store, self.config.clone(), &self.boots.to_string(), self.now);
        self.broker = Some(broker.unwrap());
    }

    /// Follow it with a crash.
    pub fn reset_uptime(&mut self) {
        self.boots += 1;
        self.now.uptime = Uptime(0) + seconds(20);
    }

    pub fn restart(&mut self, down_s: u32) {
        self.skip(seconds(down_s));
        self.crash(|_| {});
        self.discover();
    }

    pub fn reboot(&mut self, down_s: u32) {
        self.reset_uptime();
        self.restart(down_s);
    }

    pub fn discover(&mut self) {
        self.report(Report::Discovered { machine: self.machine.clone(), samples: Vec::new() });
    }

    pub fn report(&mut self, report: Report) {
        self.send(report.into()).unwrap();
    }

    pub fn sample(&self, slot: Slot, used_mib: u64) -> Sample {
        Sample {
            uuid: uuid(slot),
            began: self.now,
            memory_used_mib: Some(used_mib),
            processes: Vec::new(),
            vitals: Some(Vitals::default()),
        }
    }

    /// From its first sample on, a device must be seen unused before it is given again.
    pub fn measure(&mut self, slot: Slot, used_mib: u64) {
        self.report(Report::Samples(vec![self.sample(slot, used_mib)]));
    }

    pub fn order(&mut self, order: Admin) {
        self.send(Command::Admin { order, by: "root".into() }).unwrap();
    }

    /// Gives it an id that sorts by time, as the server does.
    pub fn request(&mut self, Ask(request): Ask) -> Command {
        self.ids += 1;
        let millis = self.now.wall.as_millisecond().cast_unsigned();
        let count = self.ids.to_be_bytes();
        let id = uuid::Builder::from_unix_timestamp_millis(millis, count.last_chunk().unwrap());
        Command::Request(Box::new(Request { id: id.into_uuid(), ..request }))
    }
}
