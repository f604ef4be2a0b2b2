//! The steps of a grant: offers, holds, and the mark in etcd.

use std::sync::Arc;

use futures_util::future::join_all;

use super::choice::{self, Pick, Survey};
use super::{ELECTED, Term};
use crate::cluster::etcd::{Entry, Revision};
use crate::cluster::record::{Record, live_key};
use crate::cluster::{Call, Result};
use crate::ledger::{Attempt, LeaseId, Member, Roster};
use crate::limits;
use crate::wire::Lease;

impl Term<'_> {
    pub(super) async fn survey(&self, record: &Record) -> Survey {
        let admits = |machine: &_| choice::admits(&record.spread, machine);
        self.cluster.ask_all(admits, &Call::Offers(record.order.clone())).await
    }

    /// Takes or keeps a hold on each, and returns the roster if all have their devices.
    pub(super) async fn hold(
        &self,
        record: &Record,
        picks: &[Pick],
        attempt: Attempt,
        may_queue: bool,
    ) -> Option<Roster> {
        let hold = async |pick: &Pick| {
            let mut order = record.order.clone();
            order.terms.queue = may_queue;
            Arc::make_mut(&mut order.terms.demand).model.clone_from(&pick.offer.model);
            let call = Call::Hold { order, attempt };
            let hold =
                self.cluster.peers.call::<Option<Lease>>(&pick.member, &call).await.ok()??;
            hold.fence.filter(|_| hold.devices.iter().all(|it| it.name == pick.offer.model))
        };
        let fences: Vec<_> =
            join_all(picks.iter().map(hold)).await.into_iter().collect::<Option<_>>()?;
        // Fences differ, so jobs that share the first machine do not share a port.
        let mut ports = limits::MASTER_PORTS;
        let master_port = ports.nth(usize::try_from(*fences.first()?).ok()? % ports.len())?;
        let members = picks.iter().map(|pick| pick.member.clone()).collect();
        Some(Roster { members, token_hash: record.token_hash.clone(), master_port })
    }

    /// One that cannot be reached lets its hold lapse.
    pub(super) async fn drop_holds(&self, id: LeaseId, holders: &[Member], attempt: Attempt) {
        let call = Call::DropHold { id, attempt };
        join_all(holders.iter().map(|holder| self.cluster.peers.call::<()>(holder, &call))).await;
    }

    /// Writes a record back, unless it has changed or this term is over.
    pub(super) async fn amend(
        &self,
        entry: &Entry<Record>,
        edit: impl FnOnce(&mut Record),
    ) -> Result<Option<Revision>> {
        let (mut record, key) = (entry.value.clone(), live_key(entry.value.order.id));
        edit(&mut record);
        let in_office = self.cluster.etcd.transaction().if_unchanged(ELECTED, self.number);
        in_office.if_unchanged(&key, entry.modified).put(&key, &record).commit().await
    }
}
