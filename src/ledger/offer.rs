//! What this machine can do for a cluster lease.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::queue::{Verdict, Walk};
use super::{Lease, Ledger, Refusal, Request};
use crate::machine::DeviceSet;
use crate::placement::Unsatisfiable;
use crate::vocabulary::WaitCode;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub model: Option<String>,
    /// What it would have to wait for.
    pub obstacle: Option<WaitCode>,
    /// A hold is there already, granted or queued.
    pub held: bool,
    pub may_time_out: bool,
    pub ring_gb_per_s: Option<f64>,
    pub free_devices: usize,
    /// Counts the machine's grants.
    pub last_fence: u64,
}

impl Ledger {
    /// One for each model that could meet the request.
    pub fn offers(&self, request: &Request) -> Result<Vec<Offer>, Refusal> {
        if let Some(hold) = self.lease(request.id) {
            let offer = self.offer(hold, hold.terms.demand.model.clone());
            return Ok(offer.map(|offer| Offer { held: true, ..offer }).into_iter().collect());
        }
        self.draft(request.clone())?;
        let eligible = request.terms.demand.eligible(self.machine(), self.mode);
        let offer_of = |model: Option<String>| {
            let mut narrowed = request.clone();
            Arc::make_mut(&mut narrowed.terms.demand).model.clone_from(&model);
            self.offer(&self.draft(narrowed).ok()?, model)
        };
        let offers: Vec<_> = self.models(eligible).into_iter().filter_map(offer_of).collect();
        if offers.is_empty() {
            let count = request.terms.demand.count;
            let detail = format!("No {count} suitable devices are of one model; ask for fewer.");
            return Err(Refusal::Unsatisfiable(Unsatisfiable { detail, rejected: Vec::new() }));
        }
        Ok(offers)
    }

    fn offer(&self, lease: &Lease, model: Option<String>) -> Option<Offer> {
        let (free_devices, last_fence) = (self.floor.free().len(), self.last_fence);
        let offer = Offer { model, free_devices, last_fence, ..Offer::default() };
        let (slots, ring_gb_per_s) = match &lease.grant {
            // A hold can be hours old, and its devices faulty or cordoned since.
            Some(_) if lease.slots.intersects(self.floor.out_of_service(self.now.uptime)) => {
                return Some(Offer { obstacle: Some(WaitCode::OutOfService), ..offer });
            }
            Some(grant) => (lease.slots, grant.placement.ring_gb_per_s),
            None => match Walk::new(self).judge_newcomer(lease) {
                Verdict::Wait(wait) => return Some(Offer { obstacle: Some(wait.code), ..offer }),
                Verdict::Start(start) => {
                    (start.choice.ring.into_iter().collect(), start.choice.placement.ring_gb_per_s)
                }
            },
        };
        let may_time_out = slots.iter().any(|slot| self.machine().devices[slot].may_time_out);
        // As a filter, one model's name can match another's: A10 and A100.
        let is_that_model = self.models(slots) == [offer.model.clone()].into();
        is_that_model.then_some(Offer { may_time_out, ring_gb_per_s, ..offer })
    }

    fn models(&self, slots: DeviceSet) -> BTreeSet<Option<String>> {
        slots.iter().map(|slot| self.machine().devices[slot].name.clone()).collect()
    }
}
