//! Serving the waiters, one at a time and in order.
//!
//! Only the front waiter keeps holds while it waits, so no two can deadlock. Its holds stand in
//! the machines' own queues, so neither local nor later leases can starve it.

use std::collections::HashMap;
use std::convert::Infallible;

use tokio::time::{Instant, sleep, timeout};

use super::Term;
use super::choice::{Choice, Pick};
use crate::cluster::etcd::{Entry, Revision};
use crate::cluster::record::{self, Ending, Record, Wait};
use crate::cluster::{Result, unavailable};
use crate::ledger::{Attempt, LeaseId, Member};
use crate::limits;
use crate::vocabulary::{LeaseState, WaitCode};
use crate::wire::{Problem, ProblemCode};

pub struct Queue<'a> {
    term: &'a Term<'a>,
    attempts: u64,
    front: Option<Front>,
    /// When each waiter was last tried, and how the summaries stood then.
    tried: HashMap<LeaseId, (Instant, Revision)>,
    /// The last write to a record, which the next pass must see.
    written: Revision,
}

struct Front {
    id: LeaseId,
    holders: Vec<Member>,
}

enum Outcome {
    Settled,
    Wait(Wait),
    Refused(Problem),
}

impl<'a> Queue<'a> {
    pub(super) fn new(term: &'a Term<'a>) -> Self {
        Self { term, attempts: 0, front: None, tried: HashMap::new(), written: 0 }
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
            if self.pass(&record::queue(records.values()), news).await.is_err() {
                sleep(limits::ETCD_PAUSE).await;
            }
            tokio::select! {
                _ = live.changed() => {}
                _ = summaries.changed() => {}
                () = sleep(limits::QUEUE_PASS) => {}
            }
        }
    }

    async fn pass(&mut self, waiters: &[&Entry<Record>], news: Revision) -> Result<()> {
        let places: HashMap<_, _> = waiters.iter().map(|it| it.value.order.id).zip(0..).collect();
        self.term.cluster.places.retain(|id| places.contains_key(id));
        self.tried.retain(|id, _| places.contains_key(id));
        if self.front.as_ref().is_some_and(|front| !places.contains_key(&front.id)) {
            self.clear_front().await;
        }
        let mut queued = waiters.iter().filter(|entry| entry.value.wait.is_some()).count();
        let began = Instant::now();
        for (place, &entry) in waiters.iter().enumerate() {
            let (record, id) = (&entry.value, entry.value.order.id);
            let front = self.front.as_ref().map(|front| places[&front.id]);
            // Newcomers get time of their own, and the front's holds are kept however long the queue.
            let time = limits::QUEUE_PASS * if record.wait.is_none() { 2 } else { 1 };
            let is_due = self.tried.get(&id).is_none_or(|&(at, seen)| {
                seen != news || at.elapsed() >= limits::QUEUE_PASS || record.wait.is_none()
            });
            if !is_due || (began.elapsed() > time && front != Some(place)) {
                continue;
            }
            self.tried.insert(id, (Instant::now(), news));
            if record.wait.is_some() && self.term.cluster.places.silence(id) > record.grace() {
                self.end(entry, abandoned(record)).await?;
                continue;
            }
            let is_behind = front.is_some_and(|front| front < place);
            let outcome = match is_behind && record.wait.is_some() && !self.might_fit(record) {
                true => Outcome::Wait(Wait::for_turn()),
                false => self.try_to_grant(entry, is_behind).await?,
            };
            match outcome {
                Outcome::Settled => {}
                Outcome::Refused(problem) => self.end(entry, Ending::refusing(problem)).await?,
                Outcome::Wait(wait) if record.wait.as_ref() == Some(&wait) => {}
                Outcome::Wait(wait) if !record.waits => {
                    self.end(entry, Ending::refusing(wait.refusal())).await?;
                }
                Outcome::Wait(_) if record.wait.is_none() && queued >= limits::CLUSTER_QUEUE => {
                    let detail =
                        format!("The queue is full at {queued} requests. Try again later.");
                    let problem = Problem::new(ProblemCode::OverLimit, detail);
                    self.end(entry, Ending::refusing(problem)).await?;
                }
                Outcome::Wait(wait) => {
                    queued += usize::from(record.wait.is_none());
                    let written = self.term.amend(entry, |record| record.wait = Some(wait)).await?;
                    self.written = written.unwrap_or(self.written);
                }
            }
        }
        Ok(())
    }

    /// Spares the machines a survey for each of many waiters.
    fn might_fit(&self, record: &Record) -> bool {
        let demand = &record.order.terms.demand;
        let summaries = self.term.summaries.borrow();
        let roomy = summaries.entries.values().filter(|it| it.value.available >= demand.count);
        // A summary counts neither room on shared devices nor devices outside the active pool.
        demand.share_mib.is_some() || demand.mode.is_some() || roomy.count() >= record.machines()
    }

    async fn try_to_grant(&mut self, entry: &Entry<Record>, is_behind: bool) -> Result<Outcome> {
        let (term, record, id) = (self.term, &entry.value, entry.value.order.id);
        let may_queue = record.waits && !is_behind;
        for _ in 0..limits::GRANT_TRIES {
            let (choice, mut holders) = term.survey(record).await;
            self.front.take_if(|front| front.id == id);
            let attempt = self.next_attempt();
            let picks = match choice {
                Choice::Machines(picks) => picks,
                Choice::Blocked(wait) => {
                    return Ok(self.give_back(id, &holders, Outcome::Wait(wait)).await);
                }
                Choice::Never(problem) => {
                    return Ok(self.give_back(id, &holders, never(record, problem)).await);
                }
            };
            let is_ready = picks.iter().all(Pick::is_ready);
            if !is_ready && !is_behind && self.is_kept_from(&picks, may_queue) {
                self.clear_front().await;
                continue;
            }
            if !is_ready && !may_queue {
                let wait = if is_behind { Wait::for_turn() } else { Wait::for_machines(&picks) };
                return Ok(self.give_back(id, &holders, Outcome::Wait(wait)).await);
            }
            let members: Vec<_> = picks.iter().map(|pick| pick.member.clone()).collect();
            holders.retain(|holder| !members.contains(holder));
            term.drop_holds(id, &holders, attempt).await;
            match term.hold(record, &picks, attempt, !is_ready).await {
                Some(roster) => {
                    let granted = term.amend(entry, |record| record.roster = Some(roster.into()));
                    match granted.await? {
                        Some(revision) => self.written = revision,
                        None => term.drop_holds(id, &members, attempt).await,
                    }
                    return Ok(Outcome::Settled);
                }
                None if !is_ready => {
                    self.front = Some(Front { id, holders: members });
                    return Ok(Outcome::Wait(Wait::for_machines(&picks)));
                }
                // A local request was quicker, or a machine has just gone.
                None => term.drop_holds(id, &members, attempt).await,
            }
        }
        Ok(Outcome::Wait(Wait::for_turn()))
    }

    /// Whether the front must give way to a request that comes before it.
    fn is_kept_from(&self, picks: &[Pick], may_queue: bool) -> bool {
        self.front.as_ref().is_some_and(|front| {
            may_queue || picks.iter().all(|it| it.is_ready() || front.holders.contains(&it.member))
        })
    }

    async fn clear_front(&mut self) {
        if let Some(Front { id, holders }) = self.front.take() {
            self.tried.remove(&id);
            self.term.drop_holds(id, &holders, self.next_attempt()).await;
        }
    }

    async fn give_back(&mut self, id: LeaseId, holders: &[Member], outcome: Outcome) -> Outcome {
        self.term.drop_holds(id, holders, self.next_attempt()).await;
        outcome
    }

    async fn end(&mut self, entry: &Entry<Record>, ending: Ending) -> Result<()> {
        let written = self.term.cluster.end_record(entry, ending).await?;
        self.written = written.unwrap_or(self.written);
        Ok(())
    }

    fn next_attempt(&mut self) -> Attempt {
        self.attempts += 1;
        Attempt { term: self.term.number, serial: self.attempts }
    }
}

/// A machine that would make it possible again may join, so a waiter stays.
fn never(record: &Record, problem: Problem) -> Outcome {
    match record.wait {
        Some(_) => Outcome::Wait(Wait { code: WaitCode::OutOfService, reason: problem.detail }),
        None => Outcome::Refused(problem),
    }
}

fn abandoned(record: &Record) -> Ending {
    if !record.order.terms.queue {
        return Ending::refusing(unavailable("The caller hung up and did not retry."));
    }
    let grace_s = record.grace().as_secs();
    let reason = format!("its place was neither renewed nor polled for {grace_s} s");
    Ending::now(LeaseState::Expired, reason)
}
