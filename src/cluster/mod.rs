//! Many machines, on etcd.
//!
//! Each machine stays the only authority over its devices, so trouble in etcd never ends or frees
//! a lease. The way of a cluster lease:
//!
//! 1. The machine that is asked writes a [`Record`] to etcd, and watches it (`admission`).
//! 2. The elected [`coordinator`] gathers offers, takes holds, and marks the record granted.
//! 3. The machine that was asked confirms the holds, and replies. Unconfirmed holds lapse.
//! 4. From then on any member reaches the others by its roster, without etcd (`visit`).

mod admission;
mod coordinator;
mod etcd;
mod listing;
mod membership;
mod overview;
mod peers;
mod record;
mod status;
mod summary;
#[cfg(test)]
mod tests;
mod token;
mod visit;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;

pub use self::admission::Application;
use self::coordinator::Places;
use self::etcd::Listing;
pub use self::etcd::{Etcd, Login};
use self::membership::Presence;
pub use self::peers::{Action, Call, Envelope, Order, PEER_PATH, Peers, SECRET_HEADER};
pub use self::status::{Part, Source, Status};
pub use self::summary::Summary;
pub use self::token::token_hash;
use crate::broker::Handle;
use crate::ledger::Member;
use crate::limits;
use crate::wire::{Problem, ProblemCode};

type Result<T, E = Problem> = std::result::Result<T, E>;

pub struct Cluster {
    own: Listed,
    /// The same across restarts of the server, and different on a clone.
    boot_id: String,
    etcd: Etcd,
    peers: Peers,
    broker: Handle,
    standing: watch::Sender<Standing>,
    machines: watch::Sender<Listing<Listed>>,
    present: watch::Sender<Listing<Presence>>,
    /// Has one entry, or none between terms.
    elected: watch::Sender<Listing<String>>,
    places: Places,
}

/// A machine that has joined, whether or not it is there now.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub member: Member,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq)]
enum Standing {
    Joining,
    Joined,
    NoEtcd(Problem),
    NameTaken(Problem),
}

impl Cluster {
    pub fn new(
        own: Listed,
        boot_id: String,
        etcd: Etcd,
        peers: Peers,
        broker: Handle,
    ) -> Arc<Self> {
        Arc::new(Self {
            own,
            boot_id,
            etcd,
            peers,
            broker,
            standing: watch::Sender::new(Standing::Joining),
            machines: watch::Sender::default(),
            present: watch::Sender::default(),
            elected: watch::Sender::default(),
            places: Places::default(),
        })
    }

    /// Is a member until `stop`, and then leaves.
    pub async fn run(&self, stop: impl Future<Output = ()>) {
        let mut session = None;
        tokio::select! {
            () = stop => {}
            never = self.belong(&mut session) => match never {},
            never = self.etcd.mirror(membership::MACHINES, &self.machines) => match never {},
            never = self.etcd.mirror(membership::PRESENT, &self.present) => match never {},
            never = self.etcd.mirror(coordinator::ELECTED, &self.elected) => match never {},
        }
        if let Some(session) = session {
            tokio::time::timeout(limits::SHUTDOWN, self.etcd.close_session(session)).await.ok();
        }
    }

    pub fn peers(&self) -> &Peers {
        &self.peers
    }
}

fn unavailable(detail: impl Into<String>) -> Problem {
    Problem::new(ProblemCode::Unavailable, detail)
}
