//! Why no wait would help, and the smallest change to the request that would.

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
        let grantable = |changed: &Demand| {
            let eligible = changed.eligible(&self.machine, default_mode);
            self.fits(changed, eligible, eligible)
        };
        let mut changes = Vec::new();
        for options in self.relaxations(demand, default_mode) {
            changes.extend(options.into_iter().find(|it| grantable(&it.1)).map(|it| it.0));
        }
        if changes.is_empty() {
            return "no one change would help, so see `rejected` for what rules out each device"
                .into();
        }
        format!("it could be granted {}", changes.join(", or "))
    }

    /// For each field, the ways to ask less of it, mildest first.
    fn relaxations(&self, demand: &Demand, default_mode: Mode) -> [Vec<(String, Demand)>; 8] {
        let devices = &self.machine.devices;
        let change = |words: String, apply: &dyn Fn(&mut Demand)| {
            let mut changed = demand.clone();
            apply(&mut changed);
            (words, changed)
        };
        let with = |field: &str, value: &dyn std::fmt::Display, apply: &dyn Fn(&mut Demand)| {
            change(format!("with \"{field}\": {value}"), apply)
        };
        let without = |field: &str, apply: &dyn Fn(&mut Demand)| {
            change(format!("without \"{field}\""), apply)
        };

        let memories = falling(devices.iter().filter_map(|it| it.memory_mib));
        let capabilities = falling(devices.iter().filter_map(|it| it.compute_capability));
        let most = if demand.mig.is_some() {
            1
        } else {
            demand.eligible(&self.machine, default_mode).len()
        };
        let counts = (1..=most.min(demand.count)).rev().filter(|_| demand.devices.is_none());
        [
            vec![with("mode", &"\"unsafe\"", &|it| it.mode = Some(Mode::Unsafe))],
            vec![
                with("connectivity", &"\"peer\"", &|it| it.connectivity = Connectivity::Peer),
                with("connectivity", &"\"any\"", &|it| it.connectivity = Connectivity::Any),
            ],
            counts.map(|count| with("count", &count, &|it| it.count = count)).collect(),
            (memories.iter())
                .map(|&mib| with("min_memory_mib", &mib, &|it| it.min_memory_mib = Some(mib)))
                .chain([without("min_memory_mib", &|it| it.min_memory_mib = None)])
                .collect(),
            (memories.iter())
                .map(|&mib| with("share_mib", &mib, &|it| it.share_mib = Some(mib)))
                .chain([without("share_mib", &|it| it.share_mib = None)])
                .collect(),
            (capabilities.iter())
                .map(|&least| {
                    with("min_compute_capability", &format!("\"{least}\""), &|it| {
                        it.min_compute_capability = Some(least);
                    })
                })
                .chain([without("min_compute_capability", &|it| it.min_compute_capability = None)])
                .collect(),
            vec![without("model", &|it| it.model = None)],
            vec![
                with("mig", &"\"any\"", &|it| it.mig = Some("any".into())),
                without("mig", &|it| it.mig = None),
            ],
        ]
    }
}

fn linked_set(demand: &Demand) -> String {
    let count = demand.count;
    match demand.connectivity {
        Connectivity::Peer => format!("set of {count} devices with peer access between all"),
        Connectivity::Nvlink => format!("NVLink ring of {count} devices"),
        Connectivity::Any | Connectivity::Best => format!("set of {count} devices"),
    }
}

fn falling<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    values.collect::<std::collections::BTreeSet<_>>().into_iter().rev().collect()
}
