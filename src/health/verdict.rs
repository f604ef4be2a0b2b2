//! One device's health over time.

use serde::{Deserialize, Serialize};

use super::{ComputeMode, HealthPolicy, Recovery, Sample, Vitals, XidClass};
use crate::limits;
use crate::time::Uptime;

/// A fault that no later sample would reveal, and that must therefore be stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub reason: String,
    pub since: Uptime,
    /// It rests on more than our table of XIDs, so the driver's advice does not lift it.
    pub firm: bool,
}

#[derive(Clone, Debug, Default)]
pub struct DeviceHealth {
    /// The newest sample, with the vitals of the newest one that had any.
    sample: Option<Sample>,
    lasting: Option<Fault>,
    passing: Option<Fault>,
}

impl DeviceHealth {
    pub fn with_fault(lasting: Option<Fault>) -> Self {
        Self { lasting, ..Self::default() }
    }

    pub fn sample(&self) -> Option<&Sample> {
        self.sample.as_ref()
    }

    pub fn lasting_fault(&self) -> Option<&Fault> {
        self.lasting.as_ref()
    }

    pub fn observe(&mut self, mut sample: Sample) {
        let began = sample.began.uptime;
        self.passing.take_if(|fault| began.since(fault.since) >= limits::PASSING_FAULT);
        // The driver's own advice outranks our table, once it has had time to form it.
        if sample.vitals.as_ref().is_some_and(needs_no_recovery) {
            self.lasting.take_if(|fault| {
                !fault.firm && began.since(fault.since) >= limits::RECOVERY_ADVICE_DELAY
            });
        }
        match &mut self.sample {
            // A slow full sample can arrive after a probe that began later.
            Some(last) if last.began.uptime > began => {
                last.vitals = sample.vitals.or(last.vitals.take())
            }
            last => {
                sample.vitals = sample.vitals.or_else(|| last.take()?.vitals);
                *last = Some(sample);
            }
        }
    }

    pub fn suffer(&mut self, xid: u64, policy: &HealthPolicy, now: Uptime) {
        let firm = policy.xid_classes.contains_key(&xid);
        match policy.classify(xid) {
            XidClass::Fatal => {
                let reason = format!("XID {xid}: the GPU needs a reset or a reboot");
                self.condemn(Fault { reason, since: now, firm });
            }
            XidClass::Passing => {
                let reason = format!("XID {xid}: the GPU rests for {:?}", limits::PASSING_FAULT);
                self.passing = Some(Fault { reason, since: now, firm });
            }
            XidClass::Application | XidClass::Ignore | XidClass::Examine => {}
        }
    }

    /// The first reason is kept, since later errors tend to follow from it.
    pub fn condemn(&mut self, fault: Fault) {
        self.lasting = Some(match self.lasting.take() {
            Some(first) => Fault { since: fault.since, firm: first.firm || fault.firm, ..first },
            None => fault,
        });
    }

    /// What the driver still reports stays.
    pub fn clear_faults(&mut self) {
        self.lasting = None;
        self.passing = None;
    }

    /// Why the device must not be granted.
    pub fn fault(&self) -> Option<String> {
        let recorded = self.lasting.as_ref().or(self.passing.as_ref());
        recorded.map(|fault| fault.reason.clone()).or_else(|| reported_fault(self.vitals()?))
    }

    pub fn is_lost(&self) -> bool {
        self.vitals().is_some_and(|vitals| vitals.lost)
    }

    pub fn allows_sharing(&self) -> bool {
        self.vitals()
            .is_none_or(|vitals| vitals.compute_mode != Some(ComputeMode::ExclusiveProcess))
    }

    fn vitals(&self) -> Option<&Vitals> {
        self.sample.as_ref()?.vitals.as_ref()
    }
}

/// A GPU that does not answer keeps the advice that it gave before.
fn needs_no_recovery(vitals: &Vitals) -> bool {
    vitals.recovery == Some(Recovery::None) && !vitals.lost && vitals.error.is_none()
}

fn reported_fault(vitals: &Vitals) -> Option<String> {
    let reason = match vitals.recovery {
        _ if vitals.lost => "the GPU is lost: it needs a reset or a reboot",
        Some(Recovery::ResetGpu | Recovery::DrainAndReset) => "the driver asks for a GPU reset",
        Some(Recovery::RebootNode) => "the driver asks for a reboot",
        Some(Recovery::DrainPeerTraffic) => "the driver asks for peer traffic to be drained",
        Some(Recovery::Other(action)) => {
            return Some(format!("the driver asks for recovery action {action}"));
        }
        None if vitals.uncorrected_ecc_errors.is_some_and(|count| count > 0) => {
            "uncorrected ECC errors since the driver loaded: reset the GPU"
        }
        None if vitals.row_remap_pending => "a memory row awaits remapping: reset the GPU",
        _ if vitals.row_remap_failed => "a memory row could not be remapped: replace the GPU",
        _ if vitals.fabric_unfinished => {
            "its NVLink fabric is not set up: check nvidia-fabricmanager"
        }
        _ if vitals.compute_mode == Some(ComputeMode::Prohibited) => {
            "its compute mode is prohibited: see `nvidia-smi --compute-mode`"
        }
        _ => return vitals.error.clone(),
    };
    Some(reason.to_owned())
}
