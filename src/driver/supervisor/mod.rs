//! Keeps a helper running, and replaces one that hangs or crashes.

mod worker;

use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use nix::sys::socket::{self, MsgFlags};

use self::worker::Worker;
use super::Report;
use super::child::{self, Running};
use super::protocol::Order;
use crate::limits;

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
    /// The line to the child that was started last, which the worker may be waiting on.
    line: Option<UnixStream>,
    /// Where orders go, once the helper is watching.
    helper: Option<UnixStream>,
    stopped: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Wish {
    Watch,
    #[default]
    Suspend,
    Stop,
}

impl Supervisor {
    /// Calls `report` from a thread of its own. The driver is not touched until [`Self::resume`],
    /// since a GPU may be in the middle of a reset.
    pub fn start(report: impl Fn(Report) + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared::default());
        let worker = Worker::new(shared.clone(), Box::new(report));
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

    /// Discovers the machine, and watches it.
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

    /// Lets a new wish cut short the wait for a child that was started in this turn.
    fn adopt(&self, child: &Running, turn: u64) {
        let mut state = self.state();
        let line = child.line.socket().ok();
        if state.turn == turn {
            state.line = line;
        } else if let Some(line) = line {
            let _ = line.shutdown(Shutdown::Both);
        }
    }

    /// Whether `done` came true within `limit`.
    fn wait(&self, limit: Duration, done: impl Fn(&State) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.state(), limit, |state| !done(state));
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}

impl State {
    fn hang_up(&mut self) {
        for line in [self.helper.take(), self.line.take()].into_iter().flatten() {
            // It fails only if the child has gone already.
            let _ = line.shutdown(Shutdown::Both);
        }
    }
}
