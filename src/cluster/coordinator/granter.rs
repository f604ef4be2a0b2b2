//! One try at a grant.
//!
//! Only the front waiter keeps holds while it waits, so no two can deadlock. Its holds stand in
//! the machines' own queues, so neither local nor later leases can starve it.

use std::collections::HashMap;

use super::Term;
use super::choice::{self, Choice, Pick};
use crate::cluster::Result;
use crate::cluster::etcd::{Entry, Revision};
use crate::cluster::record::{Ending, Record, Wait};
use crate::ledger::{Attempt, LeaseId, Member};
use crate::limits;
use crate::vocabulary::WaitCode;

pub struct Granter<'a> {
    term: &'a Term<'a>,
    attempts: u64,
    front: Option<Front>,
}

struct Front {
    id: LeaseId,
    holders: Vec<Member>,
    fences: Fences,
}

/// Each machine's last fence when the front first waited for the likes of it.
#[derive(Default)]
struct Fences(HashMap<String, u64>);

pub enum Outcome {
    /// `None` if the record was withdrawn at the last moment, or the term is over.
    Granted(Option<Revision>),
    Wait(Wait),
    End(Ending),
}

impl<'a> Granter<'a> {
    pub(super) fn new(term: &'a Term<'a>) -> Self {
        Self { term, attempts: 0, front: None }
    }

    pub fn front(&self) -> Option<LeaseId> {
        self.front.as_ref().map(|front| front.id)
    }

    pub async fn try_to_grant(
        &mut self,
        entry: &Entry<Record>,
        is_behind: bool,
    ) -> Result<Outcome> {
        let (term, record, id) = (self.term, &entry.value, entry.value.order.id);
        let may_queue = record.may_wait && !is_behind;
        for _ in 0..limits::GRANT_TRIES {
            let survey = term.survey(record).await;
            let choice = choice::choose(&record.spread, &survey);
            let own = self.front.take_if(|front| front.id == id);
            let mut fences = own.map(|front| front.fences).unwrap_or_default();
            if !is_behind && self.front_must_yield(&choice, may_queue) {
                self.clear_front().await;
                continue;
            }
            let (attempt, mut spare) = (self.next_attempt(), choice::holders(&survey));
            let mut picks = match choice {
                Choice::Machines(picks) if may_queue || picks.iter().all(Pick::is_ready) => picks,
                choice => {
                    term.drop_holds(id, &spare, attempt).await;
                    return Ok(empty_handed(record, choice, is_behind));
                }
            };
            let wait = (!picks.iter().all(Pick::is_ready)).then(|| Wait::for_machines(&picks));
            let is_near = picks.iter().all(Pick::is_near);
            if !is_near {
                fences.add_those_that_pass(&mut picks, choice::candidates(&record.spread, &survey));
                // Nobody is preempted until that lets the whole lease start.
                picks.retain(|pick| !pick.would_preempt());
            }
            let mut holders: Vec<_> = picks.iter().map(|pick| pick.member.clone()).collect();
            spare.retain(|holder| !holders.contains(holder));
            let is_front = may_queue && self.front.is_none();
            let roster = term.hold(record, &picks, attempt, is_front).await.filter(|_| is_near);
            match (roster, wait) {
                (Some(roster), _) => {
                    term.drop_holds(id, &spare, attempt).await;
                    // After an error it may be granted, so the holds are left to stand or lapse.
                    let written = term.amend(entry, |it| it.roster = Some(roster.into())).await?;
                    if written.is_none() {
                        term.drop_holds(id, &holders, attempt).await;
                    }
                    return Ok(Outcome::Granted(written));
                }
                (None, Some(wait)) => {
                    term.drop_holds(id, &spare, attempt).await;
                    self.front = Some(Front { id, holders, fences });
                    return Ok(Outcome::Wait(wait));
                }
                // A local request was quicker, or a machine has just gone. The front loses nothing.
                (None, None) => {
                    holders.append(&mut spare);
                    match is_front {
                        true => self.front = Some(Front { id, holders, fences }),
                        false => term.drop_holds(id, &holders, attempt).await,
                    }
                }
            }
        }
        Ok(Outcome::Wait(Wait::for_turn()))
    }

    pub async fn clear_front(&mut self) {
        if let Some(Front { id, holders, .. }) = self.front.take() {
            self.term.drop_holds(id, &holders, self.next_attempt()).await;
        }
    }

    /// To a request that comes before it, and that will wait in its stead or could use its holds.
    fn front_must_yield(&self, choice: &Choice, may_queue: bool) -> bool {
        let (Some(front), Choice::Machines(picks)) = (&self.front, choice) else { return false };
        let is_within_reach = |pick: &Pick| pick.is_ready() || front.holders.contains(&pick.member);
        !picks.iter().all(Pick::is_ready) && (may_queue || picks.iter().all(is_within_reach))
    }

    fn next_attempt(&mut self) -> Attempt {
        self.attempts += 1;
        Attempt { term: self.term.number, serial: self.attempts }
    }
}

impl Fences {
    /// A chosen machine may never come free, while small jobs keep another from ever being ready.
    fn add_those_that_pass(&mut self, picks: &mut Vec<Pick>, others: impl Iterator<Item = Pick>) {
        for other in others {
            let now = other.offer.last_fence;
            let then = *self.0.entry(other.member.machine.clone()).or_insert(now);
            if now >= then + limits::GRANTS_BEFORE_RESERVED
                && picks.iter().all(|pick| pick.member != other.member)
            {
                picks.push(other);
            }
        }
    }
}

fn empty_handed(record: &Record, choice: Choice, is_behind: bool) -> Outcome {
    Outcome::Wait(match choice {
        Choice::Machines(_) if is_behind => Wait::for_turn(),
        Choice::Machines(picks) => Wait::for_machines(&picks),
        Choice::Blocked(wait) => wait,
        Choice::Never(problem) if record.wait.is_none() => {
            return Outcome::End(Ending::refusing(problem));
        }
        // It was possible when it joined the queue, and a new machine may make it so again.
        Choice::Never(problem) => Wait { code: WaitCode::OutOfService, reason: problem.detail },
    })
}
