//! What the broker can be told, and what it tells the driver.

use std::sync::Arc;

use super::PartCommand;
use crate::driver::Report;
use crate::ledger::{Lease, LeaseId, Refusal, Renewal, Request};
use crate::store::StoredCheck;
use crate::vocabulary::Mode;

#[derive(Clone, Debug)]
pub enum Command {
    Request(Box<Request>),
    Renew(LeaseId, Renewal),
    Release(LeaseId),
    Revoke {
        id: LeaseId,
        by: Arc<str>,
    },
    /// A request's `wait_s` ran out.
    GiveUp {
        id: LeaseId,
        attempt: u32,
    },
    Part(PartCommand),
    Admin {
        order: Admin,
        by: Arc<str>,
    },
    Notice(Notice),
}

/// Devices go by UUID.
#[derive(Clone, Debug)]
pub enum Admin {
    SetMode(Mode),
    Cordon { device: String, reason: Option<String> },
    Uncordon { device: String },
    Condemn { device: String, reason: String },
    ClearFault { device: String },
    BeginMaintenance { reason: Option<String> },
    EndMaintenance,
    RecordChecks(Vec<StoredCheck>),
}

/// Something that has happened. Nobody awaits a reply, and it cannot be refused.
#[derive(Clone, Debug)]
pub enum Notice {
    Driver(Box<Report>),
    PollOpened(LeaseId),
    PollClosed(LeaseId),
    HungUp { id: LeaseId, attempt: u32 },
}

impl From<Report> for Command {
    fn from(report: Report) -> Self {
        Self::Notice(Notice::Driver(Box::new(report)))
    }
}

impl Notice {
    /// Whether it must be kept when its step is rolled back.
    pub(super) fn comes_once(&self) -> bool {
        !matches!(self, Self::Driver(report) if matches!(**report, Report::Samples(_)))
    }
}

/// The lease concerned, if the command is about one.
pub type Reply = Result<Option<Arc<Lease>>, Refusal>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DriverOrder {
    /// Watch these devices closely until each is `Settled`.
    Probe(Vec<String>),
    Settled(String),
    Examine(String),
    Suspend,
    Resume,
}
