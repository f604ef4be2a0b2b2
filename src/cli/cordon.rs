//! Taking GPUs out of service and back in: `lessor cordon`, `uncordon` and `clear-fault`.

use clap::Args;
use futures_util::future::try_join_all;

use super::connection::Remote;
use super::output::{describe, printable};
use crate::client::{self, Client};
use crate::wire::{Device, DeviceList};

/// Make no new grants on these GPUs (admin)
#[derive(Args)]
pub struct Cordon {
    /// Shown to those who wait for them
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    named: Named,
}

/// Lift the cordon of these GPUs (admin)
#[derive(Args)]
pub struct Uncordon {
    #[command(flatten)]
    named: Named,
}

/// Clear a GPU's fault after repair (admin)
#[derive(Args)]
pub struct ClearFault {
    /// Its index, UUID or PCI bus id. The whole UUID of a card that was taken out forgets it
    device: String,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Args)]
struct Named {
    /// Their indices, UUIDs or PCI bus ids
    #[arg(required = true, value_delimiter = ',')]
    devices: Vec<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Cordon {
    pub fn run(self) -> anyhow::Result<()> {
        self.named.change(async |client, uuid| client.cordon(uuid, self.reason.as_deref()).await)
    }
}

impl Uncordon {
    pub fn run(self) -> anyhow::Result<()> {
        self.named.change(async |client, uuid| client.uncordon(uuid).await)
    }
}

impl ClearFault {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let device = client.clear_fault(&self.device).await?;
            output.show(&device, |device| {
                device.as_ref().map_or("the missing GPU is forgotten".into(), line)
            })
        })
    }
}

impl Named {
    fn change(
        &self,
        change: impl AsyncFn(&Client, &str) -> client::Result<Device>,
    ) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            // One mistyped name changes nothing.
            let named =
                try_join_all(self.devices.iter().map(|name| client.device(name.trim()))).await?;
            let mut list =
                DeviceList { devices: Vec::new(), simulated: client.machine().await?.simulated };
            for device in named {
                list.devices.push(change(client, &device.uuid).await?);
            }
            output.show(&list, |list| describe::list(list.devices.iter().map(line), "\n"))
        })
    }
}

fn line(device: &Device) -> String {
    let facts = [device.state.to_string()].into_iter().chain(describe::troubles(device));
    printable(format_args!("GPU {} is {}", device.index, describe::list(facts, "; ")))
}
