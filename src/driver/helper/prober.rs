//! Watches devices whose lease has just ended, so that the next job need not wait for a tick.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Desk;
use crate::driver::nvml::{Roster, Unit, Usage};
use crate::driver::protocol::{News, Order};
use crate::health::Sample;
use crate::{clock, limits};

struct Probe<'a> {
    unit: Unit<'a>,
    asked: Instant,
    due: Instant,
    told: Option<Usage>,
}

pub fn run(roster: &Roster, desk: &Mutex<Desk>, orders: Receiver<Order>) {
    let mut probes: BTreeMap<&str, Probe> = BTreeMap::new();
    loop {
        let next = probes.values().map(|probe| probe.due).min();
        let wait = next.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
        let first = match orders.recv_timeout(wait) {
            Err(RecvTimeoutError::Disconnected) => return,
            order => order.ok(),
        };
        for order in first.into_iter().chain(orders.try_iter()) {
            match order {
                Order::Probe(uuids) => {
                    let now = Instant::now();
                    for unit in roster.units().filter(|u| uuids.iter().any(|id| id == u.uuid())) {
                        probes
                            .insert(unit.uuid(), Probe { unit, asked: now, due: now, told: None });
                    }
                }
                Order::Settled(uuid) => drop(probes.remove(uuid.as_str())),
                Order::Examine(_) => {}
            }
        }

        let (mut desk, mut samples, now) = (Desk::take(desk), Vec::new(), Instant::now());
        probes.retain(|_, probe| {
            if probe.due > now {
                return true;
            }
            samples.extend(probe.look(&mut desk));
            pause_after(now - probe.asked).map(|pause| probe.due = now + pause).is_some()
        });
        if !samples.is_empty() {
            desk.send(&News::Samples(samples));
        }
    }
}

impl Probe<'_> {
    /// A sample, if it has news. A failed query is left to the tick: it would read as unused.
    fn look(&mut self, desk: &mut Desk) -> Option<Sample> {
        let began = clock::now();
        let usage = desk.usage(self.unit).ok().filter(|usage| self.told.as_ref() != Some(usage))?;
        self.told = Some(usage.clone());
        let Usage { memory_used_mib, processes } = usage;
        let uuid = self.unit.uuid().into();
        Some(Sample { uuid, began, memory_used_mib, processes, vitals: None })
    }
}

/// Nothing once the tick must do.
fn pause_after(age: Duration) -> Option<Duration> {
    limits::PROBE_PAUSES.iter().find(|&&(until, _)| age < until).map(|&(_, pause)| pause)
}
