//! The long-lived child that holds NVML: one thread each for orders, ticks, probes and events.

mod owners;
mod prober;
mod ticker;

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, mpsc};
use std::{panic, process, thread};

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use self::owners::Owners;
use self::ticker::Ticker;
use super::child::{self, Line};
use super::nvml::{self, Events, Roster, Unit, Usage};
use super::protocol::{Greeting, News, Opening, Order};
use crate::limits;

pub fn run(mut server: Line) -> io::Result<()> {
    // With a thread gone the helper would seem well; a dead one is replaced.
    panic::set_hook(Box::new(|_| process::exit(101)));
    let Greeting { known } = server.receive()?;
    let refuse = |error: NvmlError| match nvml::is_absent(&error) {
        true => Opening::Absent { cause: nvml::explain(&error) },
        false => Opening::Broken { cause: nvml::explain(&error) },
    };
    let nvml = match Nvml::init() {
        Ok(nvml) => nvml,
        Err(error) => return server.send(&refuse(error)),
    };
    let roster = match Roster::call(&nvml, &known) {
        Ok(roster) => roster,
        Err(error) => return server.send(&refuse(error)),
    };
    // Before the first samples, so that no fault falls between the two.
    let events = Events::subscribe(&nvml, &roster);
    let machine = nvml::machine(&nvml, &roster);
    let desk = Mutex::new(Desk { server: server.socket()?, owners: Owners::default() });
    let mut ticker = Ticker::new(&nvml, &roster, &desk);
    match ticker.first_samples() {
        Ok(samples) => server.send(&Opening::Found { machine, samples })?,
        Err(cause) => return server.send(&Opening::Broken { cause }),
    }

    let (to_ticker, examinations) = mpsc::channel();
    let (to_prober, probes) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| ticker.run(examinations));
        scope.spawn(|| prober::run(&roster, &desk, probes));
        if let Some(events) = events {
            scope.spawn(|| forward_xids(events, &desk));
        }
        while let Ok(order) = server.receive() {
            match order {
                Order::Examine(uuid) => drop(to_ticker.send(uuid)),
                other => drop(to_prober.send(other)),
            }
        }
        // The server has gone, and the other threads may be stuck in the driver.
        process::exit(0)
    })
}

/// Held from reading a device's usage until that is sent, so that old news never follows new.
struct Desk {
    server: UnixStream,
    owners: Owners,
}

impl Desk {
    fn take(desk: &Mutex<Self>) -> MutexGuard<'_, Self> {
        desk.lock().expect("a panic ends the process")
    }

    fn usage(&mut self, unit: Unit) -> Result<Usage, NvmlError> {
        let mut usage = nvml::read_usage(unit.handle().ok_or(NvmlError::GpuLost)?)?;
        usage.processes.iter_mut().for_each(|process| self.owners.name(process));
        Ok(usage)
    }

    fn send(&mut self, news: &News) {
        // The thread that reads orders sees the server go, and ends the process.
        let _ = self.server.write_all(&child::encode(news));
    }
}

fn forward_xids(events: Events, desk: &Mutex<Desk>) {
    loop {
        match events.wait(limits::XID_WAIT) {
            Ok((code, units)) => {
                for unit in &units {
                    Desk::take(desk).send(&News::Xid { uuid: unit.uuid().into(), code });
                }
            }
            Err(NvmlError::Timeout) => {}
            // A lost GPU fails every wait at once; the tick reports it.
            Err(_) => thread::sleep(limits::TICK),
        }
    }
}
