//! Every machine, the leases that span them, and the cluster's queue, on one screen.

use serde::Serialize;

use super::Screen;
use crate::cli::held;
use crate::cli::output::{Cell, Table, describe, paint, printable, style};
use crate::client::{self, Client};
use crate::wire::{ClusterLease, ClusterMachine, ClusterMachineList, Warning};

#[derive(Serialize)]
pub struct Overview {
    machines: Vec<ClusterMachine>,
    /// The active ones and the queued. Null while etcd is down.
    leases: Option<Vec<ClusterLease>>,
    warnings: Vec<Warning>,
}

impl Screen for Overview {
    async fn read(client: &Client) -> client::Result<Self> {
        let ClusterMachineList { machines, warnings } = client.cluster_machines().await?;
        let leases = match warnings.is_empty() {
            true => Some(held::live_in_cluster(client).await?),
            false => None,
        };
        Ok(Self { machines, leases, warnings })
    }

    fn render(&self) -> String {
        let leases = self.leases.as_deref().unwrap_or_default();
        let parts = [self.heading(), self.machine_table(), self.trouble(), lease_table(leases)];
        describe::list(parts.iter().filter(|part| !part.is_empty()), "\n")
    }
}

impl Overview {
    fn heading(&self) -> String {
        let sum = |of: fn(&ClusterMachine) -> Option<u32>| {
            self.machines.iter().filter_map(of).sum::<u32>()
        };
        format!(
            "{}: {} of {} free, on {} of {}\n",
            paint(style::STRONG, "cluster"),
            sum(|machine| machine.available_count),
            describe::count(sum(|machine| machine.device_count), "GPU"),
            self.machines.iter().filter(|machine| machine.reachable).count(),
            describe::count(self.machines.len(), "machine"),
        )
    }

    fn machine_table(&self) -> String {
        let mut table = Table::new(["MACHINE", "STATE", ">FREE", ">GPUS", "~URL", "~LABELS"]);
        for machine in &self.machines {
            let labels = machine.labels.iter().map(|(key, value)| format!("{key}={value}"));
            table.row([
                Cell::plain(&machine.name),
                match (machine.reachable, machine.coordinator) {
                    (false, _) => Cell::new(style::BAD, "unreachable"),
                    (true, false) => Cell::new(style::GOOD, "up"),
                    (true, true) => Cell::new(style::GOOD, "coordinator"),
                },
                Cell::maybe(machine.available_count),
                Cell::maybe(machine.device_count),
                Cell::new(style::FAINT, &machine.url),
                Cell::plain(describe::list(labels, ",")),
            ]);
        }
        table.to_string()
    }

    fn trouble(&self) -> String {
        let of_cluster = self.warnings.iter().map(|warning| warning.detail.clone());
        let of_machines = self
            .machines
            .iter()
            .filter_map(|machine| Some(format!("{}: {}", machine.name, machine.trouble.as_ref()?)));
        let line = |text| format!("{} {}\n", paint(style::CAUTION, "!"), printable(text));
        of_cluster.chain(of_machines).map(line).collect()
    }
}

fn lease_table(leases: &[ClusterLease]) -> String {
    if leases.is_empty() {
        return String::new();
    }
    let mut in_order = Vec::from_iter(leases);
    in_order.sort_by_key(|lease| lease.queue.as_ref().map(|place| place.position));
    let mut table = Table::new(["LEASE", "STATE", "GPUS", "~HOLDER", ">FOR", "+MACHINES"]);
    for lease in in_order {
        table.row([
            Cell::new(style::FAINT, describe::short_id(&lease.id)),
            describe::lease_state(lease.state),
            Cell::plain(format_args!("{} × {}", lease.machines, lease.request.count)),
            Cell::plain(describe::who(&lease.owner, lease.holder.as_deref())),
            Cell::plain(describe::since(lease.granted_at.unwrap_or(lease.created_at))),
            Cell::plain(match &lease.queue {
                Some(place) => format!("Place {}. {}", place.position, place.reason),
                None => describe::members(lease),
            }),
        ]);
    }
    table.to_string()
}
