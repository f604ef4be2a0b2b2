//! Turning the driver's reports into what the ledger must know.

use std::sync::Arc;

use super::readings::Readings;
use super::{Broker, DriverOrder, DriverState, View};
use crate::driver::Report;
use crate::health::{DeviceHealth, Sample, XidClass};
use crate::ledger::Ledger;
use crate::machine::{Device, DeviceSet, Machine};
use crate::vocabulary::{EventKind, WarningCode};

impl Broker {
    /// Until the driver answers, the machine is shown as it was last seen.
    pub(super) fn resume_hardware(&mut self) {
        self.track_health(&[]);
        // With no machine known, every leased device would be reported missing.
        if !self.draft.discovered.devices.is_empty() {
            self.offer_machine();
        }
        self.brief_ledger();
    }

    pub(super) fn take_report(&mut self, report: Report) {
        match report {
            Report::Discovered { machine, samples } => self.take_machine(machine, samples),
            Report::Samples(samples) => self.take_samples(samples),
            Report::Xid { uuid, code } => self.take_xid(&uuid, code),
            Report::Failed { cause } => self.set_driver(DriverState::Failed(cause.into())),
            Report::Closed if self.draft.settings.maintenance.is_some() => {
                self.set_driver(DriverState::Closed)
            }
            Report::Closed => {}
        }
        self.brief_ledger();
    }

    fn take_machine(&mut self, machine: Machine, samples: Vec<Sample>) {
        let found = Arc::new(machine);
        let before = std::mem::replace(&mut self.draft.discovered, found.clone());
        self.note_missing(&before, &found);
        self.set_driver(DriverState::Running);
        let is_same = (&before.devices, &before.links, &before.access)
            == (&found.devices, &found.links, &found.access);
        if !is_same && *before != Machine::default() {
            self.announce(EventKind::DevicesChanged, None, None);
        }
        self.draft.readings = Readings::default();
        self.track_health(&samples);
        self.offer_machine();
        self.take_samples(samples);
    }

    /// By card, since slices come and go as an admin cuts it.
    fn note_missing(&mut self, before: &Machine, found: &Machine) {
        let missing = &mut self.settings().missing;
        missing.extend(before.devices.iter().filter(|it| it.is_identified()).map(|device| {
            let name = device.name.as_deref().unwrap_or("device");
            (device.card_uuid().to_owned(), format!("The {name} that had index {}", device.index))
        }));
        missing.retain(|uuid, _| !found.has_card(uuid));
    }

    fn set_driver(&mut self, state: DriverState) {
        if self.draft.driver != state {
            self.draft.driver = state;
            let cause = self.draft.driver.trouble().map(|cause| cause.to_string());
            let kind = if cause.is_some() { EventKind::DriverDown } else { EventKind::DriverUp };
            self.announce(kind, None, cause);
        }
    }

    /// A device that is about to be sampled keeps its health, so that just what changed is told.
    fn track_health(&mut self, coming: &[Sample]) {
        let View { discovered, health, settings, .. } = &mut self.draft;
        let entry = |Device { uuid, .. }: &Device| {
            let kept = health.get(uuid).filter(|_| coming.iter().any(|it| it.uuid == *uuid));
            let fresh = || DeviceHealth::with_fault(settings.faults.get(uuid).cloned());
            (uuid.clone(), kept.cloned().unwrap_or_else(fresh))
        };
        *health = discovered.devices.iter().map(entry).collect();
    }

    fn take_samples(&mut self, samples: Vec<Sample>) {
        let config = self.draft.config.clone();
        let (mut sampled, mut working) = (DeviceSet::EMPTY, DeviceSet::EMPTY);
        for sample in samples {
            let uuid = sample.uuid.clone();
            if let Some(slot) = self.draft.machine().slot_of(&uuid)
                && sample.vitals.is_some()
            {
                let judged =
                    sample.processes.iter().filter(|process| !config.health.tolerates(process));
                self.draft.ledger.inspect_processes(slot, &judged.collect::<Vec<_>>());
                sampled.set(slot, true);
                working.set(slot, config.health.working(&sample));
            }
            self.draft.readings.note(&sample);
            self.change_health(&uuid, |health| health.observe(sample));
        }
        self.draft.ledger.observe_work(sampled, working);
    }

    fn take_xid(&mut self, uuid: &str, xid: u64) {
        let (machine, config) = (self.draft.machine().clone(), self.draft.config.clone());
        let Some(slot) = machine.slot_of(uuid) else { return };
        let (struck, class) = (&machine.devices[slot], config.health.classify(xid));
        self.announce(EventKind::DeviceXid, Some(uuid), Some(format!("XID {xid}")));
        if class == XidClass::Application {
            let index = struck.index;
            let detail = format!(
                "XID {xid} on device {index}: an error in the job, not a fault of the device."
            );
            self.draft.ledger.warn_holders(slot, WarningCode::ApplicationError, &detail);
        }
        if class != XidClass::Ignore {
            self.journal.orders.push(DriverOrder::Examine(uuid.to_owned()));
        }
        // A reset is for the whole card, whichever slice met the error.
        let suffers = |device: &&Device| match class {
            XidClass::Fatal => device.card_uuid() == struck.card_uuid(),
            _ => device.uuid == uuid,
        };
        let now = self.journal.now.uptime;
        for device in machine.devices.iter().filter(suffers) {
            self.change_health(&device.uuid, |health| health.suffer(xid, &config.health, now));
        }
    }

    /// Stores and tells whatever the change means.
    pub(super) fn change_health(&mut self, uuid: &str, change: impl FnOnce(&mut DeviceHealth)) {
        let Some(health) = self.draft.health.get_mut(uuid) else { return };
        let fault_before = health.fault();
        change(health);
        let (fault, lasting) = (health.fault(), health.lasting_fault().cloned());

        if self.draft.settings.faults.get(uuid) != lasting.as_ref() {
            match lasting {
                Some(lasting) => self.settings().faults.insert(uuid.to_owned(), lasting),
                None => self.settings().faults.remove(uuid),
            };
        }
        let Some(slot) = self.draft.machine().slot_of(uuid).filter(|_| fault != fault_before)
        else {
            return;
        };
        let kind = if fault.is_some() { EventKind::DeviceFaulty } else { EventKind::DeviceHealthy };
        self.announce(kind, Some(uuid), fault.clone());
        if let Some(reason) = fault {
            let index = self.draft.machine().devices[slot].index;
            let detail = format!("Device {index} turned faulty: {reason}.");
            self.draft.ledger.warn_holders(slot, WarningCode::DeviceFaulty, &detail);
        }
    }

    /// Call [`Self::brief_ledger`] afterwards.
    pub(super) fn offer_machine(&mut self) {
        let machine = self.draft.machine_to_offer();
        self.draft.ledger.set_machine(Arc::new(machine));
    }

    /// Brings the ledger up to date with the settings and the hardware, and lets it act.
    pub(super) fn brief_ledger(&mut self) {
        let (mode, pause) = (self.draft.effective_mode(), self.draft.pause());
        self.draft.ledger.set_mode(mode);
        self.draft.ledger.set_pause(pause);
        let machine = self.draft.machine().clone();
        for (slot, device) in machine.devices.iter().enumerate() {
            let condition = self.draft.condition(&device.uuid);
            let before = self.draft.ledger.device_state(slot);
            self.draft.ledger.set_condition(slot, condition);
            let state = self.draft.ledger.device_state(slot);
            if state != before {
                self.announce(EventKind::DeviceState, Some(&device.uuid), Some(state.to_string()));
            }
        }
        self.draft.ledger.serve_queue();
    }

    /// Has the driver watch closely just those devices that are clearing.
    pub(super) fn order_probes(&mut self) {
        let (before, after) = (&self.published.ledger, &self.draft.ledger);
        let last_holder = |ledger: &Ledger, uuid: &str| {
            ledger.last_holder(ledger.machine().slot_of(uuid)?).map(|lease| lease.id)
        };
        let uuids = |ledger: &Ledger| -> Vec<String> {
            ledger
                .clearing()
                .iter()
                .map(|slot| ledger.machine().devices[slot].uuid.clone())
                .collect()
        };
        let settled = uuids(before).into_iter().filter(|uuid| last_holder(after, uuid).is_none());
        self.journal.orders.extend(settled.map(DriverOrder::Settled));
        let mut vacated = uuids(after);
        vacated.retain(|uuid| last_holder(before, uuid) != last_holder(after, uuid));
        if !vacated.is_empty() {
            self.journal.orders.push(DriverOrder::Probe(vacated));
        }
    }
}
