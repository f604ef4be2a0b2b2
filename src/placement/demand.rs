//! What a request asks of its devices, and the filters that look at one device at a time.

use serde::{Deserialize, Serialize};

use crate::machine::{ComputeCapability, Device, DeviceSet, Machine};
use crate::vocabulary::{Connectivity, Mode, Rejection, RejectionCode};

/// It is stored with each lease, so its JSON must stay readable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Demand {
    pub count: usize,
    /// Whole UUIDs, `count` of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_memory_mib: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_compute_capability: Option<ComputeCapability>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub connectivity: Connectivity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_mib: Option<u64>,
    /// A profile such as `1g.10gb`, or `any`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mig: Option<String>,
}

impl Default for Demand {
    fn default() -> Self {
        Self {
            count: 1,
            devices: None,
            mode: None,
            min_memory_mib: None,
            min_compute_capability: None,
            model: None,
            connectivity: Connectivity::Any,
            share_mib: None,
            mig: None,
        }
    }
}

/// A filter that a device fails, with what was asked. It costs nothing until it is put in words.
enum Objection<'a> {
    NotRequested,
    WholeGpu,
    SliceNotAskedFor,
    SliceAmongSeveral,
    Profile { has: &'a str, wanted: &'a str },
    Model(&'a str),
    Memory(u64),
    ComputeCapability(ComputeCapability),
    MayTimeOut,
}

impl Demand {
    /// The devices that pass the filters, whoever holds them and however well they are.
    pub fn eligible(&self, machine: &Machine, default_mode: Mode) -> DeviceSet {
        machine.all().filter(|slot| self.objection(&machine.devices[slot], default_mode).is_none())
    }

    /// Why `device` is not eligible.
    pub fn rejection(&self, device: &Device, default_mode: Mode) -> Option<Rejection> {
        let (code, detail) = self.objection(device, default_mode)?.explain(device);
        Some(Rejection { index: device.index, uuid: device.uuid.clone(), code, detail })
    }

    fn objection<'a>(&'a self, device: &'a Device, default_mode: Mode) -> Option<Objection<'a>> {
        if self.devices.as_ref().is_some_and(|named| !named.contains(&device.uuid)) {
            return Some(Objection::NotRequested);
        }
        if let Some(objection) = self.mig_objection(device) {
            return Some(objection);
        }
        if let Some(model) = &self.model
            && !device.name.as_ref().is_some_and(|name| contains_in_any_case(name, model))
        {
            return Some(Objection::Model(model));
        }
        // `None` is below every `Some`: what is not asked passes, and what is unknown fails.
        let memory_mib = self.min_memory_mib.max(self.share_mib);
        if device.memory_mib < memory_mib {
            return memory_mib.map(Objection::Memory);
        }
        if device.compute_capability < self.min_compute_capability {
            return self.min_compute_capability.map(Objection::ComputeCapability);
        }
        let safe = self.mode.unwrap_or(default_mode) == Mode::Safe;
        (safe && device.may_time_out).then_some(Objection::MayTimeOut)
    }

    fn mig_objection<'a>(&'a self, device: &'a Device) -> Option<Objection<'a>> {
        match (&device.mig, self.mig.as_deref()) {
            (None, wanted) => wanted.map(|_| Objection::WholeGpu),
            (Some(_), None) if self.devices.is_none() => Some(Objection::SliceNotAskedFor),
            (Some(slice), Some(wanted))
                if !["any", &slice.profile].iter().any(|it| it.eq_ignore_ascii_case(wanted)) =>
            {
                Some(Objection::Profile { has: &slice.profile, wanted })
            }
            (Some(_), _) => (self.count > 1).then_some(Objection::SliceAmongSeveral),
        }
    }
}

impl Objection<'_> {
    fn explain(self, device: &Device) -> (RejectionCode, String) {
        use RejectionCode as Code;
        match self {
            Self::NotRequested => (Code::NotRequested, "The request names other devices.".into()),
            Self::WholeGpu => (Code::Mig, "It is a whole GPU, and `mig` asks for a slice.".into()),
            Self::SliceNotAskedFor => {
                (Code::Mig, "It is a MIG slice, and the request has no `mig`.".into())
            }
            Self::SliceAmongSeveral => {
                (Code::Mig, "It is a MIG slice, and a slice is leased alone.".into())
            }
            Self::Profile { has, wanted } => {
                (Code::Mig, format!("Its MIG profile is {has}, not {wanted:?}."))
            }
            Self::Model(wanted) => {
                let name = or_unknown(device.name.as_ref());
                (Code::Model, format!("Its model is {name}, and {wanted:?} is asked for."))
            }
            Self::Memory(wanted) => {
                let has = or_unknown(device.memory_mib.map(|mib| format!("{mib} MiB")));
                (Code::Memory, format!("Its memory is {has}, and {wanted} MiB are asked for."))
            }
            Self::ComputeCapability(wanted) => {
                let has = or_unknown(device.compute_capability);
                let detail = format!("Its compute capability is {has}, and {wanted} is asked for.");
                (Code::ComputeCapability, detail)
            }
            Self::MayTimeOut => {
                (Code::MayTimeOut, "Its kernels may time out, and the mode is safe.".into())
            }
        }
    }
}

fn or_unknown(fact: Option<impl ToString>) -> String {
    fact.map_or_else(|| "unknown".into(), |fact| fact.to_string())
}

fn contains_in_any_case(text: &str, part: &str) -> bool {
    part.is_empty()
        || text.as_bytes().windows(part.len()).any(|it| it.eq_ignore_ascii_case(part.as_bytes()))
}
