//! Reading, renewing and ending a cluster lease, by calling on all of its members.

use futures_util::future::join_all;

use super::record::{Ending, Record};
use super::{Action, Call, Cluster, Part, Result, Source, Status, unavailable};
use crate::ledger::{LeaseId, Renewal};
use crate::vocabulary::LeaseState;
use crate::wire::{Problem, ProblemCode};

impl Cluster {
    /// For a lease of which this machine is no member.
    pub async fn look_up(&self, id: LeaseId) -> Result<Source> {
        let entry = self.read_record(id).await?.ok_or_else(|| {
            let detail = format!(
                "There is no cluster lease {id}. GET /cluster/leases lists the live ones; \
                 ended ones are pruned in time."
            );
            Problem::new(ProblemCode::NotFound, detail)
        })?;
        Ok(Source::Etcd(Box::new(entry)))
    }

    pub async fn read(&self, source: Source) -> Result<Status> {
        // A grant whose caller must be on the line is left to lapse unless that caller confirms it.
        let confirms = source.record().is_none_or(|record| record.order.terms.queue);
        let mut status = self.visit(source, confirms, Action::Read).await;
        if status.state() == LeaseState::Queued {
            status.place = self.places_in_queue().await?.remove(&status.source.id());
        }
        Ok(status)
    }

    pub async fn renew(&self, source: Source, renewal: Renewal) -> Result<Status> {
        if source.record().is_some_and(Record::is_waiting) {
            return self.renew_place(source, renewal).await;
        }
        let status = self.visit(source, true, Action::Renew(renewal)).await;
        if let Some(ending) = &status.ending {
            return Err(has_ended(ending));
        }
        // Silence is only a warning, unless nobody at all was renewed.
        let counts = |problem: &Problem| {
            problem.code != ProblemCode::Unavailable || status.leases().next().is_none()
        };
        let refusal = status.named_parts().find_map(|(machine, part)| {
            let problem = part.as_ref().err().filter(|problem| counts(problem))?;
            Some(Problem { detail: format!("{machine}: {problem}"), ..problem.clone() })
        });
        refusal.map_or(Ok(status), Err)
    }

    /// Revokes if an `admin` is named.
    pub async fn release(&self, mut source: Source, admin: Option<&str>) -> Result<Status> {
        loop {
            let is_waiting = source.record().is_some_and(Record::is_waiting);
            let ending = match admin {
                Some(admin) => Ending::now(LeaseState::Revoked, format!("revoked by {admin}")),
                None if is_waiting => Ending::now(LeaseState::Cancelled, "cancelled by its holder"),
                None => Ending::now(LeaseState::Released, "released by its holder"),
            };
            let (Source::Etcd(entry), true) = (&source, is_waiting) else {
                return self.end(source, ending).await;
            };
            // It may be granted meanwhile, and is then released.
            self.end_record(entry, ending).await?;
            source = self.look_up(source.id()).await?;
        }
    }

    /// The coordinator sees it in the members' summaries, closes the record, and tells the rest.
    pub(super) async fn end(&self, source: Source, ending: Ending) -> Result<Status> {
        let action = Action::End { state: ending.state, reason: ending.reason.clone() };
        let mut status = self.visit(source, true, action).await;
        // With every member away, the record is the only place to say so.
        if let (Source::Etcd(entry), None) = (&status.source, &status.ending) {
            status.ending = self.end_record(entry, ending.clone()).await?.map(|_| ending);
        }
        let detail = "No member of the lease can be reached. Try again, or let it expire.";
        status.ending.is_some().then_some(status).ok_or_else(|| unavailable(detail))
    }

    /// One member that has definitely ended ends them all.
    pub(super) async fn visit(&self, source: Source, confirms: bool, action: Action) -> Status {
        let (id, roster) = (source.id(), source.roster().cloned());
        let members = roster.as_ref().map_or(&[][..], |roster| &roster.members);
        let call = Call::Visit { id, roster: roster.clone().filter(|_| confirms), action };
        let parts = join_all(members.iter().map(|member| self.peers.call(member, &call))).await;
        let mut status = Status::new(source, parts);
        if let Some(Ending { state, reason, .. }) = status.ending.clone() {
            let call = &Call::Visit { id, roster: None, action: Action::End { state, reason } };
            let is_live = |part: &Part| matches!(part, Ok(Some(lease)) if !lease.state.has_ended());
            let live = members.iter().zip(&mut status.parts).filter(|(_, part)| is_live(part));
            join_all(live.map(async |(member, part)| *part = self.peers.call(member, call).await))
                .await;
        }
        status
    }

    async fn renew_place(&self, source: Source, renewal: Renewal) -> Result<Status> {
        let terms = source.terms();
        if renewal.ttl_s.is_some_and(|ttl_s| ttl_s != terms.ttl_s)
            || renewal.max_duration_s.is_some_and(|all| Some(all) != terms.max_duration_s)
        {
            let detail = "A queued cluster lease keeps its terms. Change them after the grant.";
            return Err(Problem::new(ProblemCode::InvalidRequest, detail));
        }
        self.keep_place(source.id()).await?;
        self.read(source).await
    }
}

pub fn has_ended(Ending { state, reason, at, .. }: &Ending) -> Problem {
    let detail = format!(
        "The cluster lease was {state} at {at:.0} ({reason}). Its devices may be another's now: \
         stop using them, and ask for a new lease."
    );
    Problem { lease_state: Some(*state), ..Problem::new(ProblemCode::LeaseEnded, detail) }
}
