//! This machine's part of a cluster lease: an ordinary lease with the cluster lease's id.
//!
//! It begins as a hold, which lapses in seconds and leaves no history, so that its id can come
//! again. A [`Roster`] confirms it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Lease, LeaseId, Ledger, Record, Refusal, Request};
use crate::vocabulary::{EventKind, LeaseState};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Hold(Attempt),
    Confirmed(Arc<Roster>),
}

/// Orders what coordinators say of a hold, so that a late message undoes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Attempt {
    pub term: i64,
    pub serial: u64,
}

/// All that a member needs to answer for the whole lease without etcd.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    /// By rank.
    pub members: Vec<Member>,
    pub token_hash: String,
    pub master_port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    pub machine: String,
    pub url: String,
}

impl Lease {
    pub fn is_hold(&self) -> bool {
        matches!(self.terms.part, Some(Part::Hold(_)))
    }

    pub fn roster(&self) -> Option<&Arc<Roster>> {
        match &self.terms.part {
            Some(Part::Confirmed(roster)) => Some(roster),
            _ => None,
        }
    }

    fn yields_to(&self, attempt: Attempt) -> bool {
        matches!(self.terms.part, Some(Part::Hold(own)) if own <= attempt)
    }
}

impl Ledger {
    /// Takes a hold, or keeps the one that is there.
    pub fn hold(&mut self, mut request: Request, attempt: Attempt) -> Result<Arc<Lease>, Refusal> {
        let (id, part, now) = (request.id, Some(Part::Hold(attempt)), self.now.uptime);
        match self.lease(id) {
            None => {
                request.terms.part = part;
                self.request(request)
            }
            Some(lease) if lease.yields_to(attempt) => {
                let kept = self.amend(id, Record::InMemory, |lease| {
                    Arc::make_mut(&mut lease.terms).part = part;
                    lease.restart_ttl(now);
                });
                kept.ok_or(Refusal::NoSuchLease(id))
            }
            Some(_) => Err(Refusal::Invalid("A later coordinator has taken over.".into())),
        }
    }

    pub fn drop_hold(&mut self, id: LeaseId, attempt: Attempt) {
        if self.lease(id).is_some_and(|lease| lease.yields_to(attempt)) {
            self.end_unanswered(id, "the cluster lease does not need this hold now");
            self.serve_queue();
        }
    }

    /// Starts the lease's clocks: the wait for the other members does not count against it.
    pub fn confirm(&mut self, id: LeaseId, roster: Arc<Roster>) {
        if !self.lease(id).is_some_and(|lease| lease.is_hold() && lease.state == LeaseState::Active)
        {
            return;
        }
        let now = self.now;
        self.amend(id, Record::Event(EventKind::LeaseRenewed), |lease| {
            Arc::make_mut(&mut lease.terms).part = Some(Part::Confirmed(roster));
            lease.grant.iter_mut().for_each(|grant| Arc::make_mut(grant).at = now);
            (lease.activity, lease.idle_total) = Default::default();
            lease.restart_ttl(now.uptime);
        });
        self.unsettled = true;
        self.serve_queue();
    }
}
