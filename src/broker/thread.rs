//! The broker on its own thread, with real time and a real or simulated driver.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;

use tokio::sync::watch;

use super::meters::Metering;
use super::watch::Watchers;
use super::{Broker, Command, DriverOrder, DriverState, Handle, Reply, View, journal};
use crate::driver::{Report, Supervisor};
use crate::machine::Machine;
use crate::{clock, limits};

pub enum Hardware {
    Real,
    Simulated(Box<Machine>),
}

pub enum Message {
    Command(Command, Option<Respond>),
    Stop,
}

/// Runs on the broker's thread, once the command's outcome is stored and published.
pub type Respond = Box<dyn FnOnce(Reply) + Send>;

pub struct Running {
    pub handle: Handle,
    inbox: Sender<Message>,
    thread: JoinHandle<()>,
}

struct Runner {
    broker: Broker,
    driver: Driver,
    inbox: Sender<Message>,
    views: watch::Sender<Arc<View>>,
    watchers: Arc<Watchers>,
    metering: Metering,
}

enum Driver {
    Real(Supervisor),
    Simulated(Box<Machine>),
}

impl Running {
    pub fn start(broker: Broker, hardware: Hardware) -> std::io::Result<Self> {
        let (inbox, messages) = mpsc::channel();
        let (views, view) = watch::channel(broker.view().clone());
        let watchers = Arc::<Watchers>::default();
        let driver = match hardware {
            Hardware::Simulated(machine) => Driver::Simulated(machine),
            Hardware::Real => {
                let inbox = inbox.clone();
                Driver::Real(Supervisor::start(move |report| forward(&inbox, report)))
            }
        };
        let metering = Metering::new(broker.view(), clock::uptime());
        let meters = metering.meters.clone();
        let mut runner = Runner {
            broker,
            driver,
            inbox: inbox.clone(),
            views,
            watchers: watchers.clone(),
            metering,
        };
        let in_maintenance = runner.broker.view().settings.maintenance.is_some();
        // A simulated machine is shown even then, and has no handles to keep closed.
        if !in_maintenance || matches!(runner.driver, Driver::Simulated(_)) {
            runner.order(DriverOrder::Resume);
        }
        if in_maintenance {
            runner.order(DriverOrder::Suspend);
        }
        // A simulated machine is then ready before the first request.
        runner.step(messages.try_iter());
        let thread = std::thread::Builder::new()
            .name("broker".into())
            .spawn(move || runner.run(&messages))?;
        Ok(Self { handle: Handle::new(inbox.clone(), view, watchers, meters), inbox, thread })
    }

    /// Carries out what has been sent so far, then closes the driver and the store.
    pub fn stop(self) {
        self.inbox.send(Message::Stop).ok();
        self.thread.join().ok();
    }
}

fn forward(inbox: &Sender<Message>, report: Report) {
    inbox.send(Message::Command(report.into(), None)).ok();
}

impl Runner {
    fn run(mut self, messages: &Receiver<Message>) {
        loop {
            let first = match messages.recv_timeout(self.broker.wake_at().since(clock::uptime())) {
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            if !self.step(first.into_iter().chain(messages.try_iter()).take(limits::BATCH)) {
                break;
            }
        }
        if let Driver::Real(supervisor) = &self.driver {
            supervisor.stop();
        }
    }

    /// Tells whether to go on.
    fn step(&mut self, messages: impl Iterator<Item = Message>) -> bool {
        let (mut commands, mut responders, mut go_on) = (Vec::new(), Vec::new(), true);
        for message in messages {
            match message {
                Message::Command(command, respond) => {
                    commands.push(command);
                    responders.push(respond);
                }
                Message::Stop => go_on = false,
            }
        }
        let now = clock::now();
        let step = self.broker.step(now, commands);
        let took = clock::uptime().since(now.uptime);
        self.metering.record(&step, self.broker.view(), now.uptime, took);
        step.orders.into_iter().for_each(|order| self.order(order));
        let view = self.broker.view();
        let before = self.views.send_replace(view.clone());
        self.watchers.notify(&step.leases);
        for (respond, reply) in responders.into_iter().zip(step.replies) {
            if let Some(respond) = respond {
                respond(reply);
            }
        }
        step.events.iter().for_each(journal::log);
        match &view.driver {
            DriverState::Failed(cause) if view.driver != before.driver => {
                tracing::error!("{cause}")
            }
            _ if !Arc::ptr_eq(&view.discovered, &before.discovered) => log_machine(view),
            _ => {}
        }
        go_on
    }

    fn order(&self, order: DriverOrder) {
        match (&self.driver, order) {
            (Driver::Real(supervisor), DriverOrder::Probe(uuids)) => supervisor.probe(uuids),
            (Driver::Real(supervisor), DriverOrder::Settled(uuid)) => supervisor.settled(&uuid),
            (Driver::Real(supervisor), DriverOrder::Examine(uuid)) => supervisor.examine(&uuid),
            (Driver::Real(supervisor), DriverOrder::Suspend) => supervisor.suspend(),
            (Driver::Real(supervisor), DriverOrder::Resume) => supervisor.resume(),
            (Driver::Simulated(_), DriverOrder::Suspend) => forward(&self.inbox, Report::Closed),
            (Driver::Simulated(machine), DriverOrder::Resume) => {
                forward(
                    &self.inbox,
                    Report::Discovered { machine: Machine::clone(machine), samples: Vec::new() },
                );
            }
            (Driver::Simulated(_), _) => {}
        }
    }
}

fn log_machine(view: &View) {
    for device in &view.machine().devices {
        let facts = [
            Some(device.name.clone().unwrap_or_else(|| "unknown model".into())),
            device.may_time_out.then(|| "may time out".into()),
            device.compute_capability.map(|capability| format!("SM {capability}")),
            device.clock_mhz.map(|mhz| format!("{:.2} GHz", f64::from(mhz) / 1000.0)),
            device.memory_mib.map(|mib| format!("{:.1} GiB", mib as f64 / 1024.0)),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        tracing::info!(uuid = %device.uuid, "device {}: {}", device.index, facts.join(", "));
    }
    for warning in view.warnings() {
        tracing::warn!(code = %warning.code, "{}", warning.detail);
    }
}
