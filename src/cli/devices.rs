//! `lessor devices`.

use clap::Args;

use super::connection::Remote;
use super::output::{Cell, Table, describe};
use super::request;
use super::units::Size;
use crate::client::DeviceFilter;
use crate::wire::{Device, DeviceList, Mode};

/// List the GPUs, or show all about one
#[derive(Args)]
pub struct Devices {
    /// An index, a UUID or its beginning, a PCI bus id, or `default`
    device: Option<String>,
    /// Only those that could be leased now
    #[arg(long, conflicts_with = "device")]
    available: bool,
    /// Only those of this pool, in its order
    #[arg(long, value_parser = request::mode(), conflicts_with = "device")]
    mode: Option<Mode>,
    #[command(flatten)]
    remote: Remote,
}

impl Devices {
    pub fn run(self) -> anyhow::Result<()> {
        let filter = DeviceFilter { mode: self.mode, available: self.available.then_some(true) };
        self.remote.run(async |client, output| match &self.device {
            Some(name) => output.show(&client.device(name).await?, details),
            None => output.show(&client.devices(&filter).await?, list),
        })
    }
}

fn list(list: &DeviceList) -> String {
    let mut table = Table::new([">GPU", "~MODEL", ">MEMORY", ">CC", ">NUMA", "STATE", "~UUID"]);
    for device in &list.devices {
        table.row([
            Cell::plain(device.index),
            describe::model(device.name.as_deref()),
            Cell::maybe(device.memory_mib.map(Size)),
            Cell::maybe(device.compute_capability.as_ref()),
            Cell::maybe(device.numa_node),
            describe::device_state(device),
            Cell::plain(&device.uuid),
        ]);
    }
    table.to_string()
}

fn details(device: &Device) -> String {
    let mut facts = Table::facts();
    facts.fact("GPU", Some(format!("{} of {}", device.index, device.machine)));
    facts.fact("Model", device.name.as_ref());
    facts.fact("UUID", Some(&device.uuid));
    facts.fact("MIG profile", device.mig.as_ref().map(|mig| &mig.profile));
    facts.fact("PCI bus id", device.pci_bus_id.as_ref());
    facts.fact("Compute capability", device.compute_capability.as_ref());
    facts.fact("Multiprocessors", device.multiprocessors);
    facts.fact("Clock", device.clock_mhz.map(|mhz| format!("{mhz} MHz")));
    facts.fact("Memory", device.memory_mib.map(|mib| format!("{mib} MiB")));
    facts.fact("Kernels may time out", Some(if device.may_time_out { "yes" } else { "no" }));
    facts.fact("NUMA node", device.numa_node);
    facts.fact("Nearest CPUs", device.cpus.as_ref());
    facts.fact("State", Some(format!("{}, {}", device.state, device.health.status)));
    for lease in &device.leases {
        let who = describe::who(&lease.owner, lease.holder.as_deref());
        let share = lease.share_mib.map(|mib| format!(", {}", Size(mib))).unwrap_or_default();
        facts.fact("Lease", Some(format!("{} ({who}{share})", describe::short_id(&lease.id))));
    }
    if let Some(usage) = &device.usage {
        facts.fact("Memory used", usage.memory_used_mib.map(|mib| format!("{mib} MiB")));
        facts.fact("Use", usage.utilization_percent.map(|percent| format!("{percent}%")));
        facts.fact("Temperature", usage.temperature_c.map(|degrees| format!("{degrees} °C")));
        facts.fact("Power", usage.power_w.map(|watts| format!("{watts:.0} W")));
        for process in &usage.processes {
            facts.fact("Process", Some(describe::process(process)));
        }
    }
    for trouble in describe::troubles(device) {
        facts.fact("Trouble", Some(trouble));
    }
    facts.to_string()
}
