//! Serving the waiters, one at a time and in order.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::Term;
use super::granter::{Granter, Outcome};
use crate::cluster::etcd::{Entry, Revision};
use crate::cluster::record::{self, Ending, Record, Wait};
use crate::cluster::{Result, unavailable};
use crate::ledger::LeaseId;
use crate::limits;
use crate::vocabulary::{LeaseState, WaitCode};
use crate::wire::{Problem, ProblemCode};

pub struct Queue<'a> {
    term: &'a Term<'a>,
    granter: Granter<'a>,
    /// The waiters that have been tried in this round.
    tried: HashSet<LeaseId>,
    /// The last pass ran out of time, so the next goes on with its round.
    is_cut_short: bool,
    /// When tries were last called for, and how the summaries stood then.
    looked: Option<(Instant, Revision)>,
    /// The last write to a record, which the next pass must see.
    written: Revision,
}

impl<'a> Queue<'a> {
    pub(super) fn new(term: &'a Term<'a>) -> Self {
        let (granter, tried) = (Granter::new(term), HashSet::new());
        Self { term, granter, tried, is_cut_short: false, looked: None, written: 0 }
    }

    pub async fn serve(mut self) -> Infallible {
        let (mut live, mut summaries) =
            (self.term.live.subscribe(), self.term.summaries.subscribe());
        loop {
            let caught_up = live.wait_for(|live| live.revision >= self.written);
            timeout(limits::ETCD_CALL, caught_up).await.ok();
            let records = live.borrow_and_update().entries.clone();
            let news = summaries.borrow_and_update().revision;
            self.written = 0;
            self.call_for_tries(news);
            if self.pass(&record::queue(records.values())).await.is_err() {
                sleep(limits::ETCD_PAUSE).await;
            }
            tokio::select! {
                _ = live.changed() => {}
                _ = summaries.changed() => {}
                () = sleep(limits::QUEUE_PASS) => {}
            }
        }
    }

    /// With news or time, the front is tried again. So are the rest, once all have had their try.
    fn call_for_tries(&mut self, news: Revision) {
        if self.looked.is_none_or(|(at, seen)| seen != news || at.elapsed() >= limits::QUEUE_PASS) {
            self.looked = Some((Instant::now(), news));
            let front = self.granter.front();
            self.tried.retain(|&id| self.is_cut_short && Some(id) != front);
        }
    }

    async fn pass(&mut self, waiters: &[&Entry<Record>]) -> Result<()> {
        let places: HashMap<_, _> = waiters.iter().map(|it| it.value.order.id).zip(0..).collect();
        self.term.cluster.places.retain(|id| places.contains_key(id));
        self.is_cut_short = false;
        if self.granter.front().is_some_and(|id| !places.contains_key(&id)) {
            self.granter.clear_front().await;
        }
        let queued = waiters.iter().filter(|entry| entry.value.wait.is_some()).count();
        let mut room = limits::CLUSTER_QUEUE.saturating_sub(queued);
        // The front, the other waiters and the newcomers cannot use up each other's time.
        let mut spent = [Duration::ZERO; 3];
        for (place, &entry) in waiters.iter().enumerate() {
            let (id, is_new) = (entry.value.order.id, entry.value.wait.is_none());
            let front = self.granter.front().map(|id| places[&id]);
            let spent = &mut spent[if front == Some(place) { 0 } else { 1 + usize::from(is_new) }];
            let is_behind = front.is_some_and(|front| front < place);
            // One that only others held up follows a front that has gone, before any newcomer can.
            let is_next = front.is_none_or(|front| front > place)
                && entry.value.wait.as_ref().is_some_and(is_for_others);
            if !is_new && !is_next && self.tried.contains(&id) {
                continue;
            }
            if *spent > limits::QUEUE_PASS {
                self.is_cut_short |= !is_new && !self.tried.contains(&id);
                continue;
            }
            let began = Instant::now();
            self.tried.insert(id);
            let outcome = self.judge(entry, is_behind).await?;
            self.record(entry, outcome, &mut room).await?;
            *spent += began.elapsed();
        }
        Ok(())
    }

    async fn judge(&mut self, entry: &Entry<Record>, is_behind: bool) -> Result<Outcome> {
        let record = &entry.value;
        if record.wait.is_some() {
            if self.term.cluster.places.silence(record.order.id) > record.grace() {
                return Ok(Outcome::End(abandoned(record)));
            }
            if is_behind && !self.might_fit(record) {
                return Ok(Outcome::Wait(Wait::for_turn()));
            }
        }
        self.granter.try_to_grant(entry, is_behind).await
    }

    /// `room` is how many more may join the queue.
    async fn record(
        &mut self,
        entry: &Entry<Record>,
        outcome: Outcome,
        room: &mut usize,
    ) -> Result<()> {
        let (term, record) = (self.term, &entry.value);
        let refuse = |problem| term.cluster.end_record(entry, Ending::refusing(problem));
        let written = match outcome {
            Outcome::Granted(written) => written,
            Outcome::End(ending) => term.cluster.end_record(entry, ending).await?,
            Outcome::Wait(wait) if record.wait.as_ref() == Some(&wait) => None,
            Outcome::Wait(wait) if !record.may_wait => refuse(wait.refusal()).await?,
            Outcome::Wait(_) if record.wait.is_none() && *room == 0 => {
                let length = limits::CLUSTER_QUEUE;
                let detail = format!("The queue is full at {length} requests. Try again later.");
                refuse(Problem::new(ProblemCode::OverLimit, detail)).await?
            }
            Outcome::Wait(wait) => {
                *room -= usize::from(record.wait.is_none());
                term.amend(entry, |record| record.wait = Some(wait)).await?
            }
        };
        self.written = written.unwrap_or(self.written);
        Ok(())
    }

    /// Spares the machines a survey for each of many waiters.
    fn might_fit(&self, record: &Record) -> bool {
        let demand = &record.order.terms.demand;
        let summaries = self.term.summaries.borrow();
        let roomy = summaries.entries.values().filter(|it| it.value.available >= demand.count);
        // A summary counts neither room on shared devices nor devices outside the active pool.
        demand.share_mib.is_some()
            || demand.mode.is_some()
            || roomy.count() >= record.spread.machine_count()
    }
}

fn is_for_others(wait: &Wait) -> bool {
    matches!(wait.code, WaitCode::Turn | WaitCode::Devices)
}

fn abandoned(record: &Record) -> Ending {
    if !record.order.terms.queue {
        return Ending::refusing(unavailable("The caller hung up and did not retry."));
    }
    let grace_s = record.grace().as_secs();
    let reason = format!("its place was neither renewed nor polled for {grace_s} s");
    Ending::now(LeaseState::Expired, reason)
}
