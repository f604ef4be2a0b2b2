//! What is known of a cluster lease, from its members and its record.

use std::sync::Arc;

use super::etcd::Entry;
use super::record::{Ending, Record};
use super::{Result, unavailable};
use crate::ledger::{Lease, LeaseId, Roster, Terms};
use crate::vocabulary::LeaseState;
use crate::wire::{self, QueuePlace};

/// Where the machine that answers has learnt of the lease.
#[derive(Clone)]
pub enum Source {
    /// It is a member, and needs no etcd.
    Member(Arc<Lease>),
    Etcd(Box<Entry<Record>>),
}

/// A member's answer. `Ok(None)`: it has no such lease.
pub type Part = Result<Option<wire::Lease>>;

pub struct Status {
    pub source: Source,
    /// By rank.
    pub parts: Vec<Part>,
    pub ending: Option<Ending>,
    pub place: Option<QueuePlace>,
}

impl Source {
    pub fn id(&self) -> LeaseId {
        match self {
            Self::Member(lease) => lease.id,
            Self::Etcd(entry) => entry.value.order.id,
        }
    }

    pub fn owner(&self) -> &str {
        match self {
            Self::Member(lease) => &lease.owner,
            Self::Etcd(entry) => &entry.value.order.owner,
        }
    }

    pub fn terms(&self) -> &Terms {
        match self {
            Self::Member(lease) => &lease.terms,
            Self::Etcd(entry) => &entry.value.order.terms,
        }
    }

    pub fn roster(&self) -> Option<&Arc<Roster>> {
        match self {
            Self::Member(lease) => lease.roster(),
            Self::Etcd(entry) => entry.value.roster.as_ref(),
        }
    }

    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Member(_) => None,
            Self::Etcd(entry) => Some(&entry.value),
        }
    }

    pub fn machines(&self) -> usize {
        let members = self.roster().map(|roster| roster.members.len());
        members.or(self.record().map(|record| record.spread.machine_count())).unwrap_or(0)
    }

    pub fn token_hash(&self) -> Option<&str> {
        let of_roster = self.roster().map(|roster| &*roster.token_hash);
        of_roster.or(self.record().map(|record| &*record.token_hash))
    }
}

impl Status {
    pub(super) fn new(source: Source, parts: Vec<Part>) -> Self {
        let recorded = source.record().and_then(|record| record.ending.clone());
        let mut status = Self { source, parts, ending: None, place: None };
        status.ending = recorded.or_else(|| status.first_ended()).or_else(|| status.lapsed());
        status
    }

    pub fn state(&self) -> LeaseState {
        match (&self.ending, self.source.roster()) {
            (Some(ending), _) => ending.state,
            (None, Some(_)) => LeaseState::Active,
            (None, None) => LeaseState::Queued,
        }
    }

    /// The parts of the members that answered with one.
    pub fn leases(&self) -> impl Iterator<Item = &wire::Lease> {
        self.parts.iter().flatten().flatten()
    }

    /// Each member's name and answer.
    pub fn named_parts(&self) -> impl Iterator<Item = (&str, &Part)> {
        let members = self.source.roster().into_iter().flat_map(|roster| &roster.members);
        members.map(|member| &*member.machine).zip(&self.parts)
    }

    fn first_ended(&self) -> Option<Ending> {
        let ended = self.leases().filter_map(|lease| Some((lease.ended_at?, lease)));
        let (at, lease) = ended.min_by_key(|&(at, _)| at)?;
        let mut reason = lease.end_reason.clone().unwrap_or_default();
        // A member that was ended because of another already says where the cause lay.
        if lease.state != LeaseState::Released && !reason.starts_with("on ") {
            reason = format!("on {}, {reason}", lease.machine);
        }
        Some(Ending { state: lease.state, reason, at, refusal: None })
    }

    /// A hold leaves no history, so a member that has nothing was never confirmed.
    fn lapsed(&self) -> Option<Ending> {
        let (machine, _) = self.named_parts().find(|(_, part)| matches!(part, Ok(None)))?;
        let reason = format!("on {machine}, its hold lapsed before it was confirmed");
        let refusal = unavailable(format!("The grant fell through: {reason}. Try again."));
        Some(Ending { refusal: Some(refusal), ..Ending::now(LeaseState::Expired, reason) })
    }
}
