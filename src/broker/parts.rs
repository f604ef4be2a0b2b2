//! Commands about this machine's part of a cluster lease.

use std::sync::Arc;

use super::{Broker, Reply};
use crate::ledger::{Attempt, LeaseId, Refusal, Request, Roster};
use crate::vocabulary::LeaseState;

#[derive(Clone, Debug)]
pub enum PartCommand {
    Hold(Box<Request>, Attempt),
    DropHold(LeaseId, Attempt),
    Confirm(LeaseId, Arc<Roster>),
    End(LeaseId, LeaseState, String),
}

impl Broker {
    pub(super) fn carry_out_for_cluster(&mut self, command: PartCommand) -> Reply {
        match command {
            PartCommand::Hold(request, attempt) => match self.ended(request.id) {
                Ok(lease) if !lease.is_hold() => Err(Refusal::Ended(lease)),
                Err(unreadable @ Refusal::Unavailable(_)) => Err(unreadable),
                _ => self.draft.ledger.hold(*request, attempt).map(Some),
            },
            PartCommand::DropHold(id, attempt) => {
                self.draft.ledger.drop_hold(id, attempt);
                Ok(None)
            }
            PartCommand::Confirm(id, roster) => {
                self.draft.ledger.confirm(id, roster);
                Ok(None)
            }
            PartCommand::End(id, state, reason) => {
                Ok(self.draft.ledger.end_and_serve(id, state, reason).ok())
            }
        }
    }
}
