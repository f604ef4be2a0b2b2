//! Why no wait would help, and the smallest change to the request that would.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Demand, Placer};
use crate::machine::{Device, DeviceSet};
use crate::vocabulary::{Connectivity, Mode, Rejection, RejectionCode};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsatisfiable {
    pub detail: String,
    pub rejected: Vec<Rejection>,
}

impl Placer {
    /// `None` if the machine could grant `demand` with every device free and well.
    pub fn unsatisfiable(&self, demand: &Demand, default_mode: Mode) -> Option<Unsatisfiable> {
        let eligible = demand.eligible(&self.machine, default_mode);
        if self.fits(demand, eligible, eligible) {
            return None;
        }
        let poorly_linked = |device: &Device| {
            (eligible.len() >= demand.count).then(|| Rejection {
                index: device.index,
                uuid: device.uuid.clone(),
                code: RejectionCode::Connectivity,
                detail: format!("It is in no {}.", linked_set(demand)),
            })
        };
        let rejected = (self.machine.devices.iter())
            .filter_map(|it| demand.rejection(it, default_mode).or_else(|| poorly_linked(it)))
            .collect();
        let detail = match self.missing(demand) {
            Some(uuid) => format!(
                "Device {uuid} is no longer on this machine; name one that GET /devices lists."
            ),
            None => {
                let remedy = self.nearest_miss(demand, default_mode);
                format!("{}; {remedy}.", self.cause(demand, eligible))
            }
        };
        Some(Unsatisfiable { detail, rejected })
    }

    fn missing<'a>(&self, demand: &'a Demand) -> Option<&'a String> {
        demand.devices.iter().flatten().find(|uuid| self.machine.slot_of(uuid).is_none())
    }

    fn cause(&self, demand: &Demand, eligible: DeviceSet) -> String {
        let (count, passing, all) = (demand.count, eligible.len(), self.machine.devices.len());
        if passing >= count && self.table.is_some() {
            format!("No {} meets the request", linked_set(demand))
        } else if passing >= count {
            format!("A bounded search found no {}", linked_set(demand))
        } else if count > 1 && demand.mig.is_some() {
            "A lease can have only one MIG slice".into()
        } else if demand.devices.is_some() {
            let named = |slot: usize| {
                demand.devices.iter().flatten().any(|uuid| *uuid == self.machine.devices[slot].uuid)
            };
            let refused = self.machine.all().filter(named) - eligible;
            let noun = if refused.len() == 1 { "device" } else { "devices" };
            format!("The request rules out {noun} {}", self.machine.indices(refused.iter()))
        } else if passing == 0 {
            "No device of this machine meets the request".into()
        } else if passing == all {
            format!("The request is for {count} devices, and this machine has {all}")
        } else {
            format!("The request is for {count} devices, and its filters pass {passing} of {all}")
        }
    }

    /// Each single change that would do, or failing that, where to look.
    fn nearest_miss(&self, demand: &Demand, default_mode: Mode) -> String {
        let grantable = |changed: Demand| {
            let eligible = changed.eligible(&self.machine, default_mode);
            self.fits(&changed, eligible, eligible)
        };
        let mildest = |(field, values): (&str, Vec<Value>)| {
            Some(match values.into_iter().find(|value| grantable(with(demand, field, value)))? {
                Value::Null => format!("without \"{field}\""),
                value => format!("with \"{field}\": {value}"),
            })
        };
        let changes: Vec<_> =
            self.relaxations(demand, default_mode).into_iter().filter_map(mildest).collect();
        if changes.is_empty() {
            "no one change would help, so see `rejected` for what rules out each device".into()
        } else {
            format!("it could be granted {}", changes.join(", or "))
        }
    }

    /// For each field of a request, the values that may ask less, mildest first.
    fn relaxations(&self, demand: &Demand, default_mode: Mode) -> [(&str, Vec<Value>); 8] {
        let devices = self.machine.devices.iter();
        let memories = falling_to_null(devices.clone().map(|device| device.memory_mib));
        let capabilities = falling_to_null(devices.map(|device| device.compute_capability));
        let most = match (&demand.devices, &demand.mig) {
            (Some(_), _) => 0,
            (None, Some(_)) => 1,
            (None, None) => demand.count.min(demand.eligible(&self.machine, default_mode).len()),
        };
        [
            ("mode", vec![json!(Mode::Unsafe)]),
            ("connectivity", vec![json!(Connectivity::Peer), json!(Connectivity::Any)]),
            ("count", (1..=most).rev().map(Value::from).collect()),
            ("min_memory_mib", memories.clone()),
            ("share_mib", memories),
            ("min_compute_capability", capabilities),
            ("model", vec![Value::Null]),
            ("mig", vec![json!("any"), Value::Null]),
        ]
    }
}

/// Goes by way of JSON, so that what is tried is just what the advice says.
fn with(demand: &Demand, field: &str, value: &Value) -> Demand {
    let mut json = json!(demand);
    json[field] = value.clone();
    serde_json::from_value(json).expect("each relaxation suits its field")
}

fn linked_set(demand: &Demand) -> String {
    let count = demand.count;
    match demand.connectivity {
        Connectivity::Peer => format!("set of {count} devices with peer access between all"),
        Connectivity::Nvlink => format!("NVLink ring of {count} devices"),
        Connectivity::Any | Connectivity::Best => format!("set of {count} devices"),
    }
}

fn falling_to_null<T: Ord + Serialize>(facts: impl Iterator<Item = Option<T>>) -> Vec<Value> {
    let distinct: BTreeSet<_> = facts.chain([None]).collect();
    distinct.iter().rev().map(|fact| json!(fact)).collect()
}
