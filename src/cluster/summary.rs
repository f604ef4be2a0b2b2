//! What a machine says of itself in etcd. It only tells the coordinator when to look.

use std::collections::BTreeSet;
use std::convert::Infallible;

use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::Cluster;
use super::etcd::Session;
use crate::broker::View;
use crate::ledger::LeaseId;
use crate::limits;
use crate::vocabulary::LeaseState;

pub const SUMMARIES: &str = "summaries/";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub devices: usize,
    pub available: usize,
    /// Granted, and not yet confirmed.
    pub holds: usize,
    /// The cluster leases that it is a member of.
    pub parts: BTreeSet<LeaseId>,
}

impl Summary {
    pub fn of(view: &View) -> Self {
        let (ledger, all) = (&view.ledger, view.machine().all());
        let active = || ledger.leases().values().filter(|lease| lease.state == LeaseState::Active);
        Self {
            devices: all.len(),
            available: all.filter(|slot| ledger.is_available(slot)).len(),
            holds: active().filter(|lease| lease.is_hold()).count(),
            parts: active().filter(|lease| lease.roster().is_some()).map(|part| part.id).collect(),
        }
    }
}

impl Cluster {
    pub(super) async fn publish_summaries(&self, session: Session) -> Infallible {
        let key = format!("{SUMMARIES}{}", self.own.member.machine);
        let (mut views, mut published) = (self.broker.views(), None);
        loop {
            let summary = Summary::of(&views.borrow_and_update().clone());
            if published.as_ref() != Some(&summary) {
                let written = self.etcd.transaction().put_for(session, &key, &summary).commit();
                published = written.await.is_ok().then_some(summary);
                sleep(limits::SUMMARY_GAP).await;
            }
            views.changed().await.ok();
            sleep(limits::SUMMARY_DELAY).await;
        }
    }
}
