//! A request for a cluster lease, on the machine that was asked.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::etcd::{Entry, Listing};
use super::record::{Ending, KEYS, Key, Record, live_key};
use super::visit::has_ended;
use super::{Action, Cluster, Order, Result, Source, Status, token, token_hash, unavailable};
use crate::ledger::{IdempotencyKey, LeaseId};
use crate::limits;
use crate::vocabulary::LeaseState;
use crate::wire::{Problem, ProblemCode, Spread};

pub struct Application {
    pub order: Order,
    pub spread: Spread,
    pub key: Option<IdempotencyKey>,
    pub wait: Duration,
}

/// Gives up a lease whose token nobody will ever learn.
struct HangUp(Option<(Arc<Cluster>, LeaseId)>);

impl Drop for HangUp {
    fn drop(&mut self) {
        if let Some((cluster, id)) = self.0.take() {
            tokio::spawn(async move { cluster.release(cluster.look_up(id).await?, None).await });
        }
    }
}

impl Cluster {
    /// Answers with the lease and its token.
    pub async fn admit(self: &Arc<Self>, application: Application) -> Result<(Status, String)> {
        self.check_standing().await?;
        let (new_id, wait) = (application.order.id, application.wait);
        // With a key, the place or the holds are kept a while for the retry.
        let mut hang_up = HangUp(application.key.is_none().then(|| (self.clone(), new_id)));
        let entry = self.file(application).await?;
        let entry = self.await_decision(entry, wait).await?;
        let token = self.token(&entry.value);
        let status = self.deliver(entry, new_id).await;
        hang_up.0 = None;
        Ok((status?, token))
    }

    /// Writes the record, or finds the one that its key has already made.
    async fn file(&self, application: Application) -> Result<Entry<Record>> {
        let Application { order, spread, key, wait } = application;
        let (id, live) = (order.id, live_key(order.id));
        let key = key.map(|key| Key {
            path: format!("{KEYS}{}", token_hash(&format!("{}\n{}", order.owner, key.text))),
            fingerprint: key.fingerprint,
        });
        let mut record = Record {
            may_wait: order.terms.queue || !wait.is_zero(),
            order,
            spread,
            key,
            salt: token::salt(),
            token_hash: String::new(),
            wait: None,
            roster: None,
            ending: None,
        };
        record.token_hash = token_hash(&self.token(&record));
        let mut filing = self.etcd.transaction().put(&live, &record);
        if let Some(key) = &record.key {
            filing = filing.if_absent(&key.path).put(&key.path, &id);
        }
        match (filing.commit().await?, &record.key) {
            (None, Some(key)) => self.repeat(key).await,
            (revision, _) => {
                let revision = revision.unwrap_or_default();
                Ok(Entry { value: record, created: revision, modified: revision })
            }
        }
    }

    async fn repeat(&self, key: &Key) -> Result<Entry<Record>> {
        let just_ended = || unavailable("The earlier request has just been refused. Try again.");
        let id = self.etcd.get(&key.path).await?.ok_or_else(just_ended)?.value;
        let earlier = self.read_record(id).await?.ok_or_else(just_ended)?;
        if earlier.value.key.as_ref().ok_or_else(just_ended)? != key {
            let detail = "This Idempotency-Key was used with another body. Send the same body, or a new key.";
            return Err(Problem::new(ProblemCode::IdempotencyConflict, detail));
        }
        Ok(earlier)
    }

    /// The record, once there is something to answer.
    async fn await_decision(&self, entry: Entry<Record>, wait: Duration) -> Result<Entry<Record>> {
        let began = Instant::now();
        let is_judged = |record: &Record| record.wait.is_some() || !record.is_waiting();
        let mut entry = self.follow(entry, began + wait.max(limits::JUDGEMENT), is_judged).await?;
        entry = self.follow(entry, began + wait, |record| !record.is_waiting()).await?;
        while entry.value.is_waiting() && !entry.value.order.terms.queue {
            let refusal = match &entry.value.wait {
                Some(wait) => wait.refusal(),
                None => unavailable("No coordinator took up the request in time. Try again."),
            };
            self.end_record(&entry, Ending::refusing(refusal)).await?;
            entry = self.reread(entry.value.order.id).await?;
        }
        Ok(entry)
    }

    async fn deliver(&self, entry: Entry<Record>, new_id: LeaseId) -> Result<Status> {
        let (is_new, is_waiting) = (entry.value.order.id == new_id, entry.value.is_waiting());
        let source = Source::Etcd(Box::new(entry.clone()));
        if is_waiting {
            self.keep_place(source.id()).await.ok();
            return self.read(source).await;
        }
        let mut status = self.visit(source.clone(), true, Action::Read).await;
        let silent =
            status.named_parts().find_map(|(name, part)| Some((name, part.as_ref().err()?)));
        if let (Some((machine, problem)), None, true) = (silent, &status.ending, is_new) {
            let refusal = format!("The grant fell through on {machine}. {problem} Try again.");
            let ending =
                Ending::now(LeaseState::Cancelled, format!("on {machine}, the grant failed"));
            self.end(source, ending.clone()).await.ok();
            status.ending = Some(Ending { refusal: Some(unavailable(refusal)), ..ending });
        }
        match &status.ending {
            Some(ending @ Ending { refusal: Some(refusal), .. }) => {
                if entry.value.ending.is_none() {
                    self.end_record(&entry, ending.clone()).await?;
                }
                Err(refusal.clone())
            }
            Some(ending) if is_new => Err(has_ended(ending)),
            _ => Ok(status),
        }
    }

    /// Keeps a waiter's place until its record `is_news`, or it has ended, or the deadline.
    pub(super) async fn follow(
        &self,
        entry: Entry<Record>,
        deadline: Instant,
        is_news: impl Fn(&Record) -> bool,
    ) -> Result<Entry<Record>> {
        if is_news(&entry.value) || deadline <= Instant::now() {
            return Ok(entry);
        }
        let (id, key) = (entry.value.order.id, live_key(entry.value.order.id));
        let (copy, mut changes) = watch::channel(Listing::<Record>::default());
        let news = changes.wait_for(|listing| {
            listing.revision > 0 && listing.entries.get("").is_none_or(|now| is_news(&now.value))
        });
        let latest = tokio::select! {
            never = self.etcd.mirror(&key, &copy) => match never {},
            never = self.keep_place_for_good(id, entry.value.grace()) => match never {},
            _ = timeout_at(deadline, news) => copy.borrow().entries.get("").cloned(),
        };
        match latest {
            Some(entry) => Ok(entry),
            None => self.reread(id).await,
        }
    }

    async fn keep_place_for_good(&self, id: LeaseId, grace: Duration) -> Infallible {
        loop {
            sleep(grace / 4).await;
            self.keep_place(id).await.ok();
        }
    }

    async fn reread(&self, id: LeaseId) -> Result<Entry<Record>> {
        let entry = self.read_record(id).await?;
        entry.ok_or_else(|| unavailable("etcd has lost the request. Try again."))
    }
}
