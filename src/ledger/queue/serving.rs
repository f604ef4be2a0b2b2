//! Acting on what a walk finds.

use std::collections::BTreeSet;

use super::Walk;
use super::walk::Move;
use crate::ledger::{Lease, LeaseId, Ledger, Record};
use crate::limits;
use crate::time::Uptime;
use crate::vocabulary::WarningCode;

impl Ledger {
    /// Starts every waiter that can start, and gives or withdraws notice for those that cannot.
    pub fn serve_queue(&mut self) {
        while self.unsettled {
            let mut walk = Walk::new(self);
            match walk.first_move(None) {
                Some(Move::Start(id, start)) => {
                    let lease = self.withdraw(id).expect("the queue holds live leases");
                    self.grant(lease, start);
                }
                Some(Move::ToFront(id)) => {
                    let ticket = self.next_ticket();
                    self.refile(id, Record::OnDisk, |lease| lease.front = Some(ticket));
                }
                None => {
                    self.give_notice(&walk.survey.victims);
                    self.unsettled = false;
                }
            }
        }
    }

    /// When a lease would be preempted, if it were needed from now on.
    pub(super) fn notice_for(&self, lease: &Lease) -> Uptime {
        lease.preempt_at.unwrap_or(self.now.uptime + limits::PREEMPTION_NOTICE)
    }

    fn give_notice(&mut self, victims: &BTreeSet<LeaseId>) {
        for (_, id) in self.notices.clone() {
            if !victims.contains(&id) {
                self.set_notice(id, None);
            }
        }
        for &id in victims {
            if self.leases[&id].preempt_at.is_none() {
                self.set_notice(id, Some(self.notice_for(&self.leases[&id])));
            }
        }
    }

    fn set_notice(&mut self, id: LeaseId, preempt_at: Option<Uptime>) {
        self.amend(id, Record::InMemory, |lease| lease.preempt_at = preempt_at);
        let detail = preempt_at
            .map(|_| "A waiter needs these devices: the lease ends at `preempt_at`.".into());
        self.set_warning(id, WarningCode::Preemption, None, detail);
    }
}
