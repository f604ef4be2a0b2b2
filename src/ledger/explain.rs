//! The ledger's decisions, in words.

use super::queue::{Survey, Verdict, Wait, Walk};
use super::{Lease, Ledger, Refusal, Request};
use crate::machine::{DeviceSet, Slot};
use crate::placement::{Choice, Demand};
use crate::time::Uptime;
use crate::vocabulary::{
    Connectivity, DeviceState, LeaseState, Rejection, RejectionCode, WaitCode, who,
};

/// What a request would be given now.
pub struct Preview {
    pub choice: Choice,
    pub rejected: Vec<Rejection>,
}

#[derive(Debug)]
pub struct Place {
    pub position: usize,
    pub code: WaitCode,
    pub reason: String,
    pub starts_by: Option<Uptime>,
}

/// The queue, walked once for any number of questions about the same ledger.
pub struct Places(Survey);

impl Places {
    pub fn new(ledger: &Ledger) -> Self {
        Self(Walk::new(ledger).survey())
    }

    pub fn of(&self, ledger: &Ledger, lease: &Lease) -> Option<Place> {
        let lease = ledger.lease(lease.id).filter(|lease| lease.state == LeaseState::Queued)?;
        let Wait { code, starts_by } = self.0.wait(ledger, lease);
        Some(Place {
            position: ledger.position(lease),
            code,
            reason: ledger.why(lease, code),
            starts_by,
        })
    }

    /// The devices that are kept for waiters.
    pub fn reserved(&self) -> DeviceSet {
        self.0.reserved()
    }
}

impl Ledger {
    pub fn preview(&self, request: Request) -> Result<Preview, Refusal> {
        let lease = self.draft(request)?;
        let mut walk = Walk::new(self);
        let choice = match walk.judge_newcomer(&lease) {
            Verdict::Start(start) => start.choice,
            Verdict::Wait(wait) => return Err(self.busy(&lease, wait)),
        };
        let demand = &lease.terms.demand;
        let left_out = self.machine().all() - choice.ring.iter().copied().collect();
        let rejected = left_out.iter().map(|slot| {
            let by_filter = demand.rejection(&self.machine().devices[slot], self.mode);
            by_filter.or_else(|| self.obstacle(slot, demand, walk.reserved())).unwrap_or_else(
                || {
                    self.rejection(
                        slot,
                        RejectionCode::Outranked,
                        "is free, but others suit the request at least as well",
                    )
                },
            )
        });
        Ok(Preview { rejected: rejected.collect(), choice })
    }

    /// What keeps a device from a request now, whatever its filters.
    pub fn obstacle(&self, slot: Slot, demand: &Demand, reserved: DeviceSet) -> Option<Rejection> {
        let named = |lease: &Lease| who(&lease.owner, lease.terms.holder.as_deref());
        let (room_mib, idle_room_mib) = (self.floor.room_mib(slot), self.floor.idle_room_mib(slot));
        let (code, detail) =
            match (self.floor.trouble(slot), self.floor.state(slot), demand.share_mib) {
                (Some(trouble), ..) => (trouble.code, trouble.detail.clone()),
                (.., Some(_)) if self.floor.single_process().contains(slot) => (
                    RejectionCode::ComputeMode,
                    "is in exclusive-process mode, and cannot be shared".into(),
                ),
                (.., Some(share_mib)) if share_mib > idle_room_mib => (
                    RejectionCode::Memory,
                    format!("has only {idle_room_mib} MiB to share when it is idle"),
                ),
                (_, DeviceState::Occupied, _) => {
                    (RejectionCode::Occupied, "is in use with no lease".into())
                }
                (_, DeviceState::Leased, _) => (
                    RejectionCode::Leased,
                    format!("is leased to {}", named(self.holders(slot).next()?)),
                ),
                (_, DeviceState::Clearing, _) => (
                    RejectionCode::Clearing,
                    format!("is clearing after {}", named(self.last_holder(slot)?)),
                ),
                (_, DeviceState::Shared, None) => {
                    (RejectionCode::Shared, "is held by shares".into())
                }
                (.., Some(share_mib)) if share_mib > room_mib => {
                    (RejectionCode::Memory, format!("has only {room_mib} MiB left"))
                }
                _ if reserved.contains(slot) => {
                    (RejectionCode::Reserved, "is kept for a waiter".into())
                }
                _ => return None,
            };
        Some(self.rejection(slot, code, &detail))
    }

    pub(super) fn busy(&self, lease: &Lease, wait: Wait) -> Refusal {
        let why = self.why(lease, wait.code);
        Refusal::Busy {
            detail: format!("{why} Try again later, or wait for a turn with `wait_s` or `queue`."),
            clears_in: wait.starts_by.map(|start| start.since(self.now.uptime)),
        }
    }

    fn why(&self, lease: &Lease, code: WaitCode) -> String {
        let demand = &lease.terms.demand;
        let eligible = demand.eligible(self.machine(), self.mode);
        match code {
            WaitCode::Paused => self.pause().unwrap_or_default().to_owned(),
            WaitCode::Quota => self.why_over_quota(&lease.owner, demand.count),
            WaitCode::OutOfService => self.why_out_of_service(demand, eligible),
            WaitCode::Preemption => {
                "Preemptible leases hold the devices, and end at 30 s notice for a waiter.".into()
            }
            WaitCode::Clearing => "The last job has not yet given its memory back.".into(),
            WaitCode::Turn | WaitCode::Unrecognized => {
                "Waiters ahead in the queue come first.".into()
            }
            WaitCode::Devices => {
                let (count, free, total) =
                    (demand.count, (eligible & self.floor.free()).len(), eligible.len());
                match demand.share_mib {
                    Some(share_mib) => format!("No suitable device has {share_mib} MiB to share."),
                    None if free >= count && demand.connectivity != Connectivity::Any => {
                        format!("No {count} of the free devices are linked well enough.")
                    }
                    None => format!("Suitable devices free: {free} of {total}; needed: {count}."),
                }
            }
        }
    }

    fn why_over_quota(&self, owner: &str, count: usize) -> String {
        let limit = self.policy.quota(owner).max_devices.unwrap_or_default();
        let cause = match self.held_by(owner) {
            _ if count > limit => format!("this request needs {count}, so an admin must raise it"),
            held if held + count > limit => format!("it holds {held}, and needs {count} more"),
            held => format!("it holds {held}, and its earlier requests come first"),
        };
        format!("The device quota of {owner} is {limit}; {cause}.")
    }

    fn why_out_of_service(&self, demand: &Demand, eligible: DeviceSet) -> String {
        const NAMED: usize = 4;
        if let Some(unsatisfiable) = self.placer.unsatisfiable(demand, self.mode) {
            return unsatisfiable.detail;
        }
        let unfit = eligible & self.unfit(demand, self.floor.out_of_service(self.now.uptime));
        let obstacles =
            unfit.iter().filter_map(|slot| self.obstacle(slot, demand, DeviceSet::EMPTY));
        let mut sentences: Vec<_> = obstacles.take(NAMED).map(|obstacle| obstacle.detail).collect();
        if unfit.len() > NAMED {
            sentences.push(format!("{} more are out of service.", unfit.len() - NAMED));
        }
        format!("Too few suitable devices are in service. {}", sentences.join(" "))
    }

    fn rejection(&self, slot: Slot, code: RejectionCode, predicate: &str) -> Rejection {
        let device = &self.machine().devices[slot];
        let detail = format!("Device {} {predicate}.", device.index);
        Rejection { index: device.index, uuid: device.uuid.clone(), code, detail }
    }
}
