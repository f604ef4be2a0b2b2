//! Keeps a helper running, and replaces one that hangs or crashes.

use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::socket::{self, MsgFlags};

use super::Report;
use super::child::{self, Running, Trouble};
use super::discovery::{Attempt, Failure, Found};
use super::protocol::{News, Order};
use crate::limits;
use crate::machine::Device;

/// The server's handle on the driver. Only [`Self::stop`] ever waits.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    wish: Wish,
    /// Counts wishes, so that the worker can tell when its own is out of date.
    turn: u64,
    /// The lines that the worker may be waiting on.
    lines: Vec<UnixStream>,
    /// Where orders go, once the helper is watching.
    helper: Option<UnixStream>,
    stopped: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Wish {
    #[default]
    Watch,
    Suspend,
    Stop,
}

impl Supervisor {
    /// Discovers the machine and watches it, on a thread of its own that calls `report`.
    pub fn start(report: impl Fn(Report) + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared::default());
        let worker =
            Worker { shared: shared.clone(), report: Box::new(report), turn: 0, known: Vec::new() };
        let thread = thread::Builder::new().name("supervisor".into());
        thread.spawn(|| worker.run()).expect("a starting server can make a thread");
        Self(shared)
    }

    /// Samples the memory and processes of these devices now, and on each change until
    /// [`Self::settled`].
    pub fn probe(&self, uuids: Vec<String>) {
        self.order(&Order::Probe(uuids));
    }

    pub fn settled(&self, uuid: &str) {
        self.order(&Order::Settled(uuid.into()));
    }

    /// Takes a full sample now.
    pub fn examine(&self, uuid: &str) {
        self.order(&Order::Examine(uuid.into()));
    }

    /// Ends every child, and then reports [`Report::Closed`].
    pub fn suspend(&self) {
        self.wish(Wish::Suspend);
    }

    /// Discovers the machine again.
    pub fn resume(&self) {
        self.wish(Wish::Watch);
    }

    /// Kills the children, and waits a short while for them to go.
    pub fn stop(&self) {
        self.wish(Wish::Stop);
        self.0.wait(limits::CHILD_EXIT * 2, |state| state.stopped);
    }

    fn order(&self, order: &Order) {
        if let Some(helper) = &self.0.state().helper {
            // An order only hastens what the next tick does anyway, so it may be dropped.
            let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
            let _ = socket::send(helper.as_raw_fd(), &child::encode(order), flags);
        }
    }

    fn wish(&self, wish: Wish) {
        let mut state = self.0.state();
        if state.wish != Wish::Stop {
            state.wish = wish;
            state.turn += 1;
            state.hang_up();
            self.0.changed.notify_all();
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `done` came true within `limit`.
    fn wait(&self, limit: Duration, done: impl Fn(&State) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.state(), limit, |state| !done(state));
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}

impl State {
    fn hang_up(&mut self) {
        self.helper = None;
        for line in self.lines.drain(..) {
            // It fails only if the child has gone already.
            let _ = line.shutdown(Shutdown::Both);
        }
    }
}

struct Worker {
    shared: Arc<Shared>,
    report: Box<dyn Fn(Report) + Send>,
    turn: u64,
    /// The devices that NVML last listed.
    known: Vec<Device>,
}

impl Worker {
    fn run(mut self) {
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
                self.tell(Report::Failed { cause: failure.to_string() });
            }
            if self.interrupted_within(pause) {
                return;
            }
            pause = (pause * 2).min(*limits::DRIVER_RETRY.end());
        }
    }

    fn discover(&mut self, limit: Duration) -> Result<Found, Failure> {
        let started = |child: &Running| {
            let mut state = self.shared.state();
            state.lines.extend(child.line.socket());
            if state.turn != self.turn {
                state.hang_up();
            }
        };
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
        let mut ticked = Instant::now();
        loop {
            // Probes may still be answered while the tick is stuck.
            let news = match helper.receive(limits::DRIVER_SILENCE.saturating_sub(ticked.elapsed()))
            {
                Err(Trouble::Silent(_)) => Err(Trouble::Silent(limits::DRIVER_SILENCE)),
                other => other,
            };
            match news? {
                News::Tick(samples) => {
                    self.tell(Report::Samples(samples));
                    ticked = Instant::now();
                }
                News::Samples(samples) => self.tell(Report::Samples(samples)),
                News::Xid { uuid, code } => self.tell(Report::Xid { uuid, code }),
                News::Changed => return Ok(()),
                News::Broken { cause } => return Err(Failure::Driver(cause)),
            }
        }
    }
}
