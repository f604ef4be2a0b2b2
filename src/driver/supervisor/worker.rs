//! The thread that discovers the machine, passes the helper's news on, and starts again.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::{Shared, Wish};
use crate::driver::child::{self, Running, Trouble};
use crate::driver::discovery::{Attempt, Failure, Found};
use crate::driver::protocol::News;
use crate::driver::{Report, canary};
use crate::limits;
use crate::machine::Device;

pub struct Worker {
    shared: Arc<Shared>,
    report: Box<dyn Fn(Report) + Send>,
    turn: u64,
    /// The devices that NVML last listed.
    known: Vec<Device>,
}

impl Worker {
    pub(super) fn new(shared: Arc<Shared>, report: Box<dyn Fn(Report) + Send>) -> Self {
        Self { shared, report, turn: 0, known: Vec::new() }
    }

    pub fn run(mut self) {
        loop {
            let state = self.shared.state();
            let wish = state.wish;
            self.turn = state.turn;
            drop(state);
            match wish {
                Wish::Watch => self.keep_watching(),
                Wish::Suspend => self.stay_closed(),
                Wish::Stop => break,
            }
        }
        self.shared.state().stopped = true;
        self.shared.changed.notify_all();
    }

    /// Waits for `limit`, and says whether a new wish came first.
    fn interrupted_within(&self, limit: Duration) -> bool {
        self.shared.wait(limit, |state| state.turn != self.turn)
    }

    fn tell(&self, report: Report) {
        if self.shared.state().turn == self.turn {
            (self.report)(report);
        }
    }

    fn stay_closed(&self) {
        while !child::all_gone() {
            if self.interrupted_within(limits::CHILD_EXIT_POLL * 10) {
                return;
            }
        }
        self.tell(Report::Closed);
        self.interrupted_within(Duration::MAX);
    }

    fn keep_watching(&mut self) {
        let (mut pause, mut limit) = (*limits::DRIVER_RETRY.start(), *limits::DISCOVERY.start());
        loop {
            let mut watched = Duration::ZERO;
            let outcome = self.discover(limit).and_then(|found| {
                let since = Instant::now();
                let outcome = self.watch(found);
                watched = since.elapsed();
                outcome
            });
            self.shared.state().hang_up();
            if watched > *limits::DRIVER_RETRY.end() {
                pause = *limits::DRIVER_RETRY.start();
            }
            if let Err(failure) = outcome {
                // A large machine may be slow rather than stuck.
                if matches!(failure, Failure::Child(Trouble::Silent(_))) && watched.is_zero() {
                    limit = (limit * 2).min(*limits::DISCOVERY.end());
                }
                self.tell(Report::Failed { cause: format!("No GPU can be used: {failure}.") });
            }
            if self.interrupted_within(pause) {
                return;
            }
            pause = (pause * 2).min(*limits::DRIVER_RETRY.end());
        }
    }

    fn discover(&mut self, limit: Duration) -> Result<Found, Failure> {
        let started = |child: &Running| self.shared.adopt(child, self.turn);
        let found = Attempt { limit, known: &self.known, started: &started }.run()?;
        if found.helper.is_some() {
            self.known.clone_from(&found.machine.devices);
        } else if !self.known.is_empty() {
            // Halfway through an upgrade, say. Serving on would be serving blind from now on.
            let cause = "NVML worked before and cannot be loaded now; reinstall the NVIDIA \
                         driver, or restart the server to go on without NVML";
            return Err(Failure::Driver(cause.into()));
        }
        Ok(found)
    }

    /// Passes the helper's news on, until the machine must be discovered again.
    fn watch(&self, Found { machine, samples, helper }: Found) -> Result<(), Failure> {
        self.shared.state().helper = helper.as_ref().and_then(|helper| helper.line.socket().ok());
        self.tell(Report::Discovered { machine, samples });
        let Some(mut helper) = helper else {
            self.interrupted_within(Duration::MAX);
            return Ok(());
        };
        let (mut ticked, mut ticks) = (Instant::now(), 0_u64);
        let (verdicts, verdict) = mpsc::channel();
        // A wish that came before the helper's line was shared has not hung up on it.
        while self.shared.state().turn == self.turn {
            // Probes may still be answered while the tick is stuck.
            let news = match helper.receive(limits::DRIVER_SILENCE.saturating_sub(ticked.elapsed()))
            {
                Err(Trouble::Silent(_)) => Err(Trouble::Silent(limits::DRIVER_SILENCE)),
                other => other,
            };
            match news? {
                News::Tick(samples) => {
                    self.tell(Report::Samples(samples));
                    (ticked, ticks) = (Instant::now(), ticks + 1);
                    if ticks.is_multiple_of(limits::TICKS_PER_CANARY) {
                        self.send_canary(verdicts.clone());
                    }
                    verdict.try_recv().unwrap_or(Ok(()))?;
                }
                News::Samples(samples) => self.tell(Report::Samples(samples)),
                News::Xid { uuid, code } => self.tell(Report::Xid { uuid, code }),
                News::Changed => return Ok(()),
                News::Broken { cause } => return Err(Failure::Driver(cause)),
            }
        }
        Ok(())
    }

    /// On a thread of its own, so that no probe's answer waits for it.
    fn send_canary(&self, verdicts: Sender<Result<(), Failure>>) {
        let (shared, turn) = (self.shared.clone(), self.turn);
        let ask = move || verdicts.send(canary::ask(|child| shared.adopt(child, turn)));
        // With no thread to be had, the next canary will do.
        let _ = thread::Builder::new().name("canary".into()).spawn(ask);
    }
}
