//! Tidying up: whatever a dead caller, coordinator or member has left half done.

use std::collections::BTreeSet;
use std::convert::Infallible;

use futures_util::future::join_all;
use tokio::time::sleep;

use super::Term;
use crate::cluster::record::{ENDED, REFUSED, Record};
use crate::cluster::{Result, Source};
use crate::ledger::LeaseId;
use crate::{clock, limits};

impl Term<'_> {
    /// Reading a lease confirms what is owed, and ends all members if one has ended.
    pub(super) async fn sweep(&self) -> Infallible {
        let cluster = self.cluster;
        let tidy = async |id| {
            let source = cluster.look_up(id).await?;
            let status = cluster.read(source).await?;
            match (status.source, status.ending) {
                (Source::Etcd(entry), Some(ending)) if entry.value.ending.is_none() => {
                    cluster.end_record(&entry, ending).await
                }
                _ => Ok(None),
            }
        };
        loop {
            sleep(limits::SWEEP).await;
            join_all(self.doubtful().into_iter().map(&tidy)).await;
        }
    }

    /// The leases on which the records and the summaries disagree.
    fn doubtful(&self) -> BTreeSet<LeaseId> {
        let (live, summaries) = (&self.live.borrow().entries, &self.summaries.borrow().entries);
        let is_incomplete = |record: &&Record| {
            record.roster.iter().flat_map(|roster| &roster.members).any(|member| {
                let summary = summaries.get(&member.machine);
                summary.is_none_or(|summary| !summary.value.parts.contains(&record.order.id))
            })
        };
        let incomplete = live.values().map(|entry| &entry.value).filter(is_incomplete);
        let parts = summaries.values().flat_map(|summary| &summary.value.parts);
        let left_over = parts.filter(|id| !live.contains_key(&id.to_string()));
        incomplete.map(|record| record.order.id).chain(left_over.copied()).collect()
    }

    pub(super) async fn prune(&self) -> Infallible {
        loop {
            let outcomes = join_all([ENDED, REFUSED].map(|prefix| self.prune_some(prefix))).await;
            let more = outcomes.into_iter().any(|more| more.unwrap_or(false));
            sleep(if more { limits::PRUNE_PAUSE } else { limits::PRUNE_INTERVAL }).await;
        }
    }

    /// Tells whether more may be due.
    async fn prune_some(&self, prefix: &str) -> Result<bool> {
        let etcd = &self.cluster.etcd;
        let (stalest, count) = etcd.stalest::<Record>(prefix, limits::ETCD_PRUNE_BATCH).await?;
        let cutoff = clock::now().wall - limits::CLUSTER_RETENTION;
        let is_due = |record: &Record| {
            count > limits::CLUSTER_HISTORY
                || record.ending.as_ref().is_some_and(|it| it.at < cutoff)
        };
        let due: Vec<_> =
            stalest.entries.iter().filter(|(_, entry)| is_due(&entry.value)).collect();
        let mut pruning = etcd.transaction();
        for (id, entry) in &due {
            let record = format!("{prefix}{id}");
            pruning = pruning.if_unchanged(&record, entry.modified).delete(&record);
            if let Some(key) = &entry.value.key {
                pruning = pruning.delete(&key.path);
            }
        }
        Ok(!due.is_empty() && pruning.commit().await?.is_some())
    }
}
