//! What a step has to store and to tell.

use std::sync::Arc;

use super::{Broker, DriverOrder};
use crate::ledger::{Change, Lease};
use crate::time::Now;
use crate::vocabulary::{Event, EventKind, LeaseState};

pub struct Journal {
    pub now: Now,
    pub leases: Vec<Arc<Lease>>,
    pub events: Vec<Event>,
    pub orders: Vec<DriverOrder>,
}

impl Journal {
    pub fn new(now: Now) -> Self {
        Self { now, leases: Vec::new(), events: Vec::new(), orders: Vec::new() }
    }
}

impl Broker {
    /// Moves the ledger's changes into the journal.
    pub(super) fn collect_changes(&mut self) {
        for Change { lease, event, detail } in self.draft.ledger.take_changes() {
            if let Some(kind) = event {
                let event = self.push_event(kind);
                let devices = lease.grant.iter().flat_map(|grant| &grant.devices);
                event.devices = devices.map(|device| device.uuid.clone()).collect();
                event.lease_id = Some(lease.id.to_string());
                event.state = Some(lease.state);
                event.owner = Some(lease.owner.to_string());
                event.holder = lease.terms.holder.clone();
                event.detail = detail;
            }
            self.journal.leases.push(lease);
        }
    }

    /// An event that is not about a lease.
    pub(super) fn announce(
        &mut self,
        kind: EventKind,
        device: Option<&str>,
        detail: Option<String>,
    ) -> &mut Event {
        self.collect_changes();
        let event = self.push_event(kind);
        event.devices.extend(device.map(str::to_owned));
        event.detail = detail;
        event
    }

    fn push_event(&mut self, kind: EventKind) -> &mut Event {
        self.draft.last_event_id += 1;
        self.journal.events.push_mut(Event::new(
            self.draft.last_event_id,
            self.journal.now.wall,
            kind,
        ))
    }
}

/// The everyday life of leases stays at debug level: a line for each costs a third of the speed.
pub fn log(event: &Event) {
    macro_rules! line {
        ($level:ident) => {
            tracing::$level!(
                lease = event.lease_id,
                owner = event.owner,
                devices = (!event.devices.is_empty()).then(|| event.devices.join(",")),
                by = event.by,
                detail = event.detail,
                "{}",
                event.kind
            )
        };
    }
    let is_routine = match event.state {
        Some(LeaseState::Expired | LeaseState::Revoked | LeaseState::Preempted) => false,
        Some(_) => event.kind != EventKind::LeaseWarned,
        // The driver's state has a line of its own, at the level that it deserves.
        None => matches!(
            event.kind,
            EventKind::DeviceState | EventKind::DriverUp | EventKind::DriverDown
        ),
    };
    match event.kind {
        EventKind::DeviceXid | EventKind::DeviceFaulty => line!(warn),
        _ if is_routine => line!(debug),
        _ => line!(info),
    }
}
