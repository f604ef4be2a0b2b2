//! The one owner of the machine and the ledger.
//!
//! [`Broker::step`] is all of its logic, and needs no thread, disk or real time. [`Handle`] runs
//! it on a thread for the server.

mod admin;
mod command;
mod handle;
mod hardware;
mod journal;
mod leasing;
mod meters;
mod parts;
mod readings;
#[cfg(test)]
mod tests;
mod thread;
mod view;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use self::command::{Admin, Command, DriverOrder, Notice, Reply};
pub use self::handle::Handle;
use self::journal::Journal;
pub use self::parts::PartCommand;
pub use self::thread::{Hardware, Running};
pub use self::view::{DriverState, View};
use crate::health::HealthPolicy;
use crate::ledger::{Lease, Ledger, Policy, Refusal};
use crate::limits;
use crate::store::{Batch, Store, StoreError};
use crate::time::{Now, Uptime};
use crate::vocabulary::{Event, Warning};

#[derive(Clone, Debug)]
pub struct Config {
    pub leases: Policy,
    pub health: HealthPolicy,
    /// The devices to offer, as an admin names them. All if `None`.
    pub devices: Option<Vec<String>>,
    /// How long ended leases, their keys and events are kept.
    pub retention: Duration,
    /// About the way in which the server was started.
    pub warnings: Vec<Warning>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            leases: Policy::default(),
            health: HealthPolicy::default(),
            devices: None,
            retention: Duration::from_hours(7 * 24),
            warnings: Vec::new(),
        }
    }
}

pub struct Broker {
    store: Store,
    /// Being changed by the present step.
    draft: View,
    /// What the store holds.
    published: Arc<View>,
    journal: Journal,
    /// What the world told us in a step that could not be stored.
    deferred: Vec<Notice>,
    wake_at: Uptime,
    prune_at: Uptime,
}

/// What a step did. All of it is on disk.
pub struct Step {
    /// One for each command.
    pub replies: Vec<Reply>,
    /// In the order of their changes.
    pub leases: Vec<Arc<Lease>>,
    pub events: Vec<Event>,
    pub orders: Vec<DriverOrder>,
}

impl Broker {
    /// Grants nothing until the machine is reported.
    pub fn recover(
        mut store: Store,
        config: Config,
        boot_id: &str,
        now: Now,
    ) -> Result<Self, StoreError> {
        let stored = store.recover(boot_id, now)?;
        let ledger = Ledger::recover(config.leases.clone(), stored.leases, stored.last_fence, now);
        let draft =
            View::new(config, ledger, stored.settings, stored.machine, stored.last_event_id);
        let mut broker = Self {
            store,
            published: Arc::new(draft.clone()),
            draft,
            journal: Journal::new(now),
            deferred: Vec::new(),
            wake_at: now.uptime,
            prune_at: now.uptime,
        };
        broker.resume_hardware();
        broker.release_own_leases();
        broker.published = Arc::new(broker.draft.clone());
        Ok(broker)
    }

    pub fn view(&self) -> &Arc<View> {
        &self.published
    }

    /// Step again by then, with no commands if there are none.
    pub fn wake_at(&self) -> Uptime {
        self.wake_at
    }

    #[cfg(any(test, feature = "unstable"))]
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Loses all that is not stored, as a crash does.
    #[cfg(any(test, feature = "unstable"))]
    pub fn into_store(self) -> Store {
        self.store
    }

    /// Settles what is overdue, carries out the commands, and stores all of it in one commit.
    pub fn step(&mut self, now: Now, commands: Vec<Command>) -> Step {
        self.journal = Journal::new(now);
        if now.uptime > self.wake_at + limits::OVERSLEPT || self.draft.store_failure.is_some() {
            self.draft.ledger.grant_grace(now);
        }
        self.draft.ledger.advance(now);
        let mut notices = std::mem::take(&mut self.deferred);
        notices.iter().for_each(|notice| self.take_notice(notice.clone()));
        let mut carry_out = |command| {
            if let Command::Notice(notice) = &command
                && notice.comes_once()
            {
                notices.push(notice.clone());
            }
            self.carry_out(command)
        };
        let mut replies: Vec<Reply> = commands.into_iter().map(&mut carry_out).collect();
        self.order_probes();

        match self.commit() {
            Ok(()) => self.prune(now),
            Err(error) => {
                replies.fill(Err(Refusal::Unavailable(self.roll_back(&error))));
                notices.truncate(limits::DEFERRED_COMMANDS);
                self.deferred = notices;
            }
        }
        self.wake_at = self.next_wake(now.uptime);
        self.draft.serial += 1;
        self.published = Arc::new(self.draft.clone());
        let Journal { leases, events, orders, .. } =
            std::mem::replace(&mut self.journal, Journal::new(now));
        Step { replies, leases, events, orders }
    }

    fn carry_out(&mut self, command: Command) -> Reply {
        let reply = match command {
            Command::Request(request) => self.request(*request).map(Some),
            Command::Renew(id, renewal) => self.renew(id, renewal).map(Some),
            Command::Release(id) => self.release(id, None).map(Some),
            Command::Revoke { id, by } => self.release(id, Some(by)).map(Some),
            Command::GiveUp { id, attempt } => self.give_up(id, attempt).map(Some),
            Command::Part(command) => self.carry_out_for_cluster(command),
            Command::Admin { order, by } => self.administer(order, by).map(|()| None),
            Command::Notice(notice) => {
                self.take_notice(notice);
                Ok(None)
            }
        };
        self.collect_changes();
        reply
    }

    fn take_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Driver(report) => self.take_report(*report),
            Notice::PollOpened(id) => self.draft.ledger.open_poll(id),
            Notice::PollClosed(id) => self.draft.ledger.close_poll(id),
            Notice::HungUp { id, attempt } => self.draft.ledger.hang_up(id, attempt),
        }
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.collect_changes();
        let (draft, stored) = (&self.draft, &self.published);
        let batch = Batch {
            now: self.journal.now,
            leases: &self.journal.leases,
            events: &self.journal.events,
            settings: (!Arc::ptr_eq(&draft.settings, &stored.settings)).then_some(&draft.settings),
            machine: (!Arc::ptr_eq(&draft.discovered, &stored.discovered))
                .then_some(&draft.discovered),
            last_fence: draft.ledger.last_fence(),
        };
        let is_empty = batch.leases.is_empty()
            && batch.events.is_empty()
            && batch.settings.is_none()
            && batch.machine.is_none();
        if !is_empty || draft.store_failure.is_some() {
            self.store.commit(&batch)?;
        }
        if self.draft.store_failure.take().is_some() {
            tracing::info!("the store can be written again");
        }
        Ok(())
    }

    /// Goes back to what is on disk, and returns the cause for callers.
    fn roll_back(&mut self, error: &StoreError) -> Arc<str> {
        let cause: Arc<str> = format!(
            "The state file cannot be written ({error}), so nothing was changed. \
             An admin must free or repair its disk; leases do not lapse meanwhile."
        )
        .into();
        if self.draft.store_failure.is_none() {
            tracing::error!(%error, "the store cannot be written");
        }
        self.store.doubt();
        self.journal = Journal::new(self.journal.now);
        self.draft = self.published.to_draft();
        self.draft.store_failure = Some(cause.clone());
        cause
    }

    fn prune(&mut self, now: Now) {
        if now.uptime < self.prune_at {
            return;
        }
        let more = self.store.prune(now.wall_at(now.uptime - self.draft.config.retention));
        let more = more.inspect_err(|error| tracing::warn!(%error, "history could not be pruned"));
        self.prune_at = now.uptime
            + if more.unwrap_or(false) { limits::PRUNE_PAUSE } else { limits::PRUNE_INTERVAL };
    }

    fn next_wake(&self, now: Uptime) -> Uptime {
        let tick = now + limits::HEARTBEAT;
        match self.draft.store_failure {
            // What is overdue stays so, and must not make us spin.
            Some(_) => tick,
            None => self.draft.ledger.next_deadline().unwrap_or(tick).min(tick).min(self.prune_at),
        }
    }
}
