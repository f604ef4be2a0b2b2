//! Acting on what a walk finds.

use super::{Survey, Walk};
use crate::ledger::{LeaseId, Ledger, Record};
use crate::limits;
use crate::time::Uptime;
use crate::vocabulary::WarningCode;

impl Ledger {
    /// Starts every waiter that can start. Each grant changes the order, so each has its own walk.
    pub fn serve_queue(&mut self) {
        while std::mem::take(&mut self.unsettled) {
            let mut walk = Walk::new(self);
            match walk.first_start(None) {
                Some((id, start)) => {
                    let lease = self.withdraw(id).expect("the queue holds live leases");
                    self.grant(lease, start);
                }
                None => self.settle(walk.survey),
            }
        }
    }

    fn settle(&mut self, survey: Survey) {
        for id in survey.promotions {
            let ticket = self.next_ticket();
            self.refile(id, Record::OnDisk, |lease| lease.front = Some(ticket));
        }
        for id in self.preempting.clone() {
            if !survey.victims.contains(&id) {
                self.set_notice(id, None);
            }
        }
        for id in survey.victims {
            if !self.preempting.contains(&id) {
                self.set_notice(id, Some(self.now.uptime + limits::PREEMPTION_NOTICE));
            }
        }
    }

    fn set_notice(&mut self, id: LeaseId, preempt_at: Option<Uptime>) {
        self.refile(id, Record::InMemory, |lease| lease.preempt_at = preempt_at);
        let detail = preempt_at
            .map(|_| "A waiter needs these devices: the lease ends at `preempt_at`.".into());
        self.set_warning(id, WarningCode::Preemption, None, detail);
    }
}
