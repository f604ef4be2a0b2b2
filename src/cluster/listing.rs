//! Many cluster leases at once, and waiting for one to change.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep_until};

use super::etcd::Entry;
use super::record::{self, ENDED, LIVE, Record};
use super::{Call, Cluster, Order, Result, Source, Status};
use crate::ledger::{LeaseId, Member};
use crate::limits;
use crate::store::LeaseFilter;
use crate::vocabulary::{LeaseState, WaitCode};
use crate::wire::{self, QueuePlace};

impl Cluster {
    /// Up to `limit`, by id. A lease that has just ended may still be among the live ones.
    pub async fn list(
        &self,
        filter: &LeaseFilter,
        (live, ended): (bool, bool),
        limit: usize,
    ) -> Result<Vec<Status>> {
        self.check_standing().await?;
        let mut found = BTreeMap::new();
        for prefix in [live.then_some(LIVE), ended.then_some(ENDED)].into_iter().flatten() {
            found.extend(self.etcd.list::<Record>(prefix).await?.entries);
        }
        let mut found: Vec<_> =
            found.into_values().filter(|it| admits(filter, &it.value)).collect();
        if filter.newest_first {
            found.reverse();
        }
        found.truncate(limit);
        let mut statuses = self.read_all(found).await;
        if statuses.iter().any(|status| status.state() == LeaseState::Queued) {
            let mut places = self.places_in_queue().await?;
            statuses
                .iter_mut()
                .for_each(|status| status.place = places.remove(&status.source.id()));
        }
        Ok(statuses)
    }

    /// With one call to each machine, however many leases it has a part in.
    async fn read_all(&self, entries: Vec<Entry<Record>>) -> Vec<Status> {
        fn members(entry: &Entry<Record>) -> impl Iterator<Item = &Member> {
            entry.value.roster.iter().flat_map(|roster| &roster.members)
        }
        let mut wanted = HashMap::<_, Vec<_>>::new();
        for entry in &entries {
            members(entry).for_each(|it| wanted.entry(it).or_default().push(entry.value.order.id));
        }
        let asking = wanted.into_iter().map(async |(member, ids)| {
            let parts = self.peers.call::<Vec<Option<wire::Lease>>>(member, &Call::Read(ids)).await;
            (member, parts.map(Vec::into_iter))
        });
        let mut answers: HashMap<_, _> = join_all(asking).await.into_iter().collect();
        let status = |entry: &Entry<Record>| {
            let parts = members(entry).filter_map(|member| match answers.get_mut(member)? {
                Ok(parts) => parts.next().map(Ok),
                Err(problem) => Some(Err(problem.clone())),
            });
            Status::new(Source::Etcd(Box::new(entry.clone())), parts.collect())
        };
        entries.iter().map(status).collect()
    }

    pub(super) async fn places_in_queue(&self) -> Result<HashMap<LeaseId, QueuePlace>> {
        let live = self.etcd.list::<Record>(LIVE).await?.entries;
        let place = |(entry, position): (&Entry<Record>, u32)| {
            let (code, reason) = match entry.value.wait.clone() {
                Some(wait) => (wait.code, wait.reason),
                None => (WaitCode::Turn, "The coordinator has yet to look at it.".into()),
            };
            (entry.value.order.id, QueuePlace { position, code, reason, starts_by: None })
        };
        Ok(record::queue(live.values()).into_iter().zip(1..).map(place).collect())
    }

    /// Waits for a change of state, `preempt_at` or warnings. Meanwhile a waiter keeps its place.
    pub async fn await_change(&self, seen: Status, wait: Duration) -> Result<Status> {
        let deadline = Instant::now() + wait;
        if let (LeaseState::Queued, Source::Etcd(entry)) = (seen.state(), &seen.source) {
            self.keep_place(seen.source.id()).await.ok();
            let entry = self.follow(*entry.clone(), deadline, |now| !now.is_waiting()).await?;
            if entry.value.is_waiting() {
                self.keep_place(seen.source.id()).await.ok();
            }
            return self.read(Source::Etcd(Box::new(entry))).await;
        }
        let revisions = |status: &Status| -> Vec<_> {
            status.leases().map(|part| (part.machine.clone(), part.revision)).collect()
        };
        loop {
            sleep_until(deadline.min(Instant::now() + limits::CLUSTER_POLL)).await;
            let now = self.read(seen.source.clone()).await?;
            if revisions(&now) != revisions(&seen) || deadline <= Instant::now() {
                return Ok(now);
            }
        }
    }
}

fn admits(filter: &LeaseFilter, record: &Record) -> bool {
    let live = if record.is_waiting() { LeaseState::Queued } else { LeaseState::Active };
    let state = record.ending.as_ref().map_or(live, |ending| ending.state);
    let Order { id, owner, terms, .. } = &record.order;
    filter.admits(state, owner, terms)
        && filter
            .after
            .is_none_or(|after| if filter.newest_first { *id < after } else { *id > after })
        && filter.since.zip(record.ending.as_ref()).is_none_or(|(since, ending)| ending.at >= since)
}
