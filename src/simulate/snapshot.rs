//! A machine as JSON, in which all but the list of devices may be left out.

use std::collections::BTreeMap;

use regex_lite::{Captures, Regex};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use uuid::Uuid;

use super::{SimulateError, check};
use crate::machine::{
    AttributeValue, ComputeCapability, Device, Link, Machine, MigSlice, PciBusId,
};
use crate::vocabulary::Warning;

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    pub version: Option<u64>,
    pub driver_version: Option<String>,
    pub cuda_version: Option<String>,
    pub devices: Vec<Entry>,
    pub links: Option<Vec<Vec<Option<Link>>>>,
    pub access: Option<Vec<Vec<bool>>>,
    pub nics: Option<Vec<String>>,
    pub nic_links: Option<Vec<Vec<Option<Link>>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<Warning>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a device, such as {\"memory_mib\": 49140} or {}")]
pub struct Entry {
    pub index: Option<u32>,
    pub uuid: Option<String>,
    /// Allowed, since the API shows it with each device. The server's own name holds.
    #[serde(rename = "machine", skip_serializing)]
    pub _machine: Option<String>,
    pub name: Option<String>,
    pub pci_bus_id: Option<PciBusId>,
    pub compute_capability: Option<ComputeCapability>,
    pub multiprocessors: Option<u32>,
    pub clock_mhz: Option<u32>,
    pub memory_mib: Option<u64>,
    pub may_time_out: Option<bool>,
    pub numa_node: Option<u32>,
    pub cpus: Option<String>,
    pub mig: Option<MigSlice>,
    pub pcie_generation: Option<u32>,
    pub host_nvlinks: Option<u32>,
    pub attributes: Option<BTreeMap<String, Attribute>>,
}

#[derive(Serialize)]
pub struct Attribute(pub AttributeValue);

impl<'de> Deserialize<'de> for Attribute {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        (value.as_bool().map(AttributeValue::Flag))
            .or(value.as_i64().map(AttributeValue::Number))
            .map(Self)
            .ok_or_else(|| D::Error::custom("expected true, false or a whole number"))
    }
}

impl Snapshot {
    pub fn read(text: &str) -> Result<Self, SimulateError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u64>,
        }

        // The version comes first, or a newer file would be blamed for its new fields.
        match from_json::<Versioned>(text)?.version {
            None | Some(VERSION) => from_json(text),
            Some(other) => Err(check::refusal(
                "version",
                format!(
                    "this release reads version {VERSION}, not {other}; \
                     use the release of lessor that wrote the file"
                ),
            )),
        }
    }

    pub fn write(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("every key is a string");
        // Each row of a matrix goes on one line. No string is touched, as none holds a line break.
        let row = Regex::new(r"\[\n(?: {6}[^ {}].*\n)+ {4}\]").expect("the pattern is valid");
        let on_one_line = |row: &Captures| {
            row[0].lines().map(|cell| cell.trim().replace(',', ", ")).collect::<String>()
        };
        row.replace_all(&json, on_one_line).into_owned()
    }

    pub fn of(machine: &Machine) -> Self {
        Self {
            version: Some(VERSION),
            driver_version: machine.driver_version.clone(),
            cuda_version: machine.cuda_version.clone(),
            devices: machine.devices.iter().map(Entry::of).collect(),
            links: Some(machine.links.clone()),
            access: Some(machine.access.clone()),
            nics: Some(machine.nics.clone()),
            nic_links: Some(machine.nic_links.clone()).filter(|_| !machine.nics.is_empty()),
            warnings: Some(machine.warnings.clone()).filter(|warnings| !warnings.is_empty()),
        }
    }

    pub fn into_machine(self, machine_name: &str) -> Result<Machine, SimulateError> {
        check::shape(&self)?;
        let count = self.devices.len();
        let links = self.links.unwrap_or_else(|| {
            square(count, |from, to| Some(if from == to { Link::Same } else { Link::Sys }))
        });
        let access = square(count, |from, to| match &self.access {
            _ if from == to => false,
            Some(access) => access[from][to],
            None => links[from][to] > Some(Link::Sys),
        });
        let nics = self.nics.unwrap_or_default();
        let mut next_index = 0;
        let device = |entry: Entry| {
            let index = entry.index.unwrap_or(next_index);
            next_index = index.saturating_add(1);
            entry.into_device(index, machine_name)
        };
        let machine = Machine {
            simulated: true,
            driver_version: self.driver_version,
            cuda_version: self.cuda_version,
            devices: self.devices.into_iter().map(device).collect(),
            links,
            access,
            nic_links: self.nic_links.unwrap_or_else(|| vec![vec![None; nics.len()]; count]),
            nics,
            warnings: self.warnings.unwrap_or_default(),
        };
        check::facts(&machine)?;
        Ok(machine)
    }
}

impl Entry {
    pub fn of(device: &Device) -> Self {
        let attributes = device.typed_attributes().map(|(name, it)| (name.into(), Attribute(it)));
        Self {
            index: Some(device.index),
            uuid: Some(device.uuid.clone()),
            _machine: None,
            name: device.name.clone(),
            pci_bus_id: device.pci_bus_id,
            compute_capability: device.compute_capability,
            multiprocessors: device.multiprocessors,
            clock_mhz: device.clock_mhz,
            memory_mib: device.memory_mib,
            may_time_out: Some(device.may_time_out),
            numa_node: device.numa_node,
            cpus: device.cpus.clone(),
            mig: device.mig.clone(),
            pcie_generation: device.pcie_generation,
            host_nvlinks: Some(device.host_nvlinks),
            attributes: Some(attributes.collect()),
        }
    }

    fn into_device(self, index: u32, machine_name: &str) -> Device {
        let derived_uuid = || {
            let kind = if self.mig.is_some() { "MIG" } else { "GPU" };
            let name = format!("lessor:{machine_name}/{index}");
            format!("{kind}-{}", Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes()))
        };
        let attributes = self.attributes.into_iter().flatten();
        Device {
            index,
            uuid: self.uuid.unwrap_or_else(derived_uuid),
            name: self.name,
            pci_bus_id: self.pci_bus_id,
            compute_capability: self.compute_capability,
            multiprocessors: self.multiprocessors,
            clock_mhz: self.clock_mhz,
            memory_mib: self.memory_mib,
            may_time_out: self.may_time_out.unwrap_or(false),
            numa_node: self.numa_node,
            cpus: self.cpus,
            mig: self.mig,
            pcie_generation: self.pcie_generation,
            host_nvlinks: self.host_nvlinks.unwrap_or(0),
            attributes: attributes.map(|(name, value)| (name, value.0.into())).collect(),
        }
    }
}

fn square<T>(size: usize, cell: impl Fn(usize, usize) -> T) -> Vec<Vec<T>> {
    (0..size).map(|row| (0..size).map(|column| cell(row, column)).collect()).collect()
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, SimulateError> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        if error.inner().is_data() && error.path().iter().next().is_some() {
            check::refusal(error.path(), error.inner())
        } else {
            SimulateError::Json(error.into_inner())
        }
    })?;
    json.end().map_err(SimulateError::Json)?;
    Ok(value)
}
