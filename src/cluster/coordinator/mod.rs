//! The elected machine: it serves the cluster's queue, and tidies up after ended leases.
//!
//! It keeps nothing that its successor needs. Records are in etcd, and holds on the machines.

mod choice;
mod granter;
mod places;
mod queue;
mod steps;
mod sweep;

use std::convert::Infallible;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

pub use self::places::Places;
use self::queue::Queue;
use super::etcd::{Listing, Revision, Session};
use super::record::{LIVE, Record};
use super::summary::SUMMARIES;
use super::{Call, Cluster, Summary};
use crate::ledger::Member;
use crate::limits;

pub const ELECTED: &str = "coordinator";

/// One spell in office.
struct Term<'a> {
    cluster: &'a Cluster,
    /// The revision of the election. Every grant is made on condition that it still stands.
    number: Revision,
    live: watch::Sender<Listing<Record>>,
    summaries: watch::Sender<Listing<Summary>>,
}

impl Cluster {
    /// Stands whenever the office is empty.
    pub(super) async fn campaign(&self, session: Session) -> Infallible {
        let (mut elected, own) = (self.elected.subscribe(), &self.own.member.machine);
        let is_filled = |now: &Listing<String>| !now.entries.is_empty();
        loop {
            let listing = elected.borrow_and_update().clone();
            match listing.entries.get("") {
                Some(entry) if entry.value == *own => {
                    let is_over = |now: &Listing<String>| {
                        now.entries.get("").is_none_or(|now| now.modified != entry.modified)
                    };
                    tokio::select! {
                        never = self.serve_term(entry.modified) => match never {},
                        _ = elected.wait_for(is_over) => {}
                    }
                    // Whatever ended its term, another is likelier to do well.
                    timeout(limits::REJOIN_PAUSE, elected.wait_for(is_filled)).await.ok();
                }
                Some(_) => drop(elected.changed().await),
                None => {
                    let bid = self.etcd.transaction().if_absent(ELECTED);
                    bid.put_for(session, ELECTED, own).commit().await.ok();
                    timeout(limits::REJOIN_PAUSE, elected.changed()).await.ok();
                }
            }
        }
    }

    async fn serve_term(&self, number: Revision) -> Infallible {
        tracing::info!(term = number, "coordinating the cluster");
        self.places.clear();
        let (live, summaries) = Default::default();
        let term = Term { cluster: self, number, live, summaries };
        tokio::select! {
            never = self.etcd.mirror(LIVE, &term.live) => never,
            never = self.etcd.mirror(SUMMARIES, &term.summaries) => never,
            never = Queue::new(&term).serve() => never,
            never = term.sweep() => never,
            never = term.prune() => never,
            never = self.resign_if_cut_off(number) => never,
        }
    }

    /// etcd may hear a machine that the others do not, which would stall the queue for good.
    async fn resign_if_cut_off(&self, term: Revision) -> Infallible {
        loop {
            sleep(limits::ROLL_CALL).await;
            let answers = self.ask_all::<Summary>(|_| true, &Call::Summary).await;
            let heard = || answers.iter().filter(|(_, answer)| answer.is_ok());
            let present = self.present.borrow().entries.len();
            let hears_itself = heard().any(|(machine, _)| machine.member == self.own.member);
            if present < 2 || (hears_itself && 2 * heard().count() >= present) {
                continue;
            }
            tracing::warn!(
                "this machine cannot reach itself or most others, so another is to coordinate; \
                 GET /cluster/machines says why"
            );
            let resignation = self.etcd.transaction().if_unchanged(ELECTED, term).delete(ELECTED);
            resignation.commit().await.ok();
        }
    }

    pub(super) fn coordinator(&self) -> Option<Member> {
        let name = self.elected.borrow().entries.get("")?.value.clone();
        Some(self.listed(&name).ok()?.member)
    }
}
