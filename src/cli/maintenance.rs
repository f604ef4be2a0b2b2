//! `lessor maintenance`.

use clap::{Args, ValueEnum};

use super::connection::Remote;
use super::held;
use super::output::{describe, printable};
use crate::client::{self, Client};
use crate::wire::{LeaseState, MaintenanceStatus};

/// Stop granting and let go of the driver, for a GPU reset or a MIG change (admin)
#[derive(Args)]
pub struct Maintenance {
    /// Without it, show how things stand
    #[arg(value_enum)]
    switch: Option<Switch>,
    /// Shown to those who wait
    #[arg(long, value_name = "TEXT", requires = "switch")]
    reason: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Clone, Copy, ValueEnum)]
enum Switch {
    /// Begin. Leases already granted stay
    On,
    /// Discover the machine again, and go back to granting
    Off,
}

impl Maintenance {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let status = match self.switch {
                Some(Switch::On) => client.begin_maintenance(self.reason.as_deref()).await,
                Some(Switch::Off) => client.end_maintenance().await,
                None => read(client).await,
            };
            output.show(&status?, render)
        })
    }
}

async fn read(client: &Client) -> client::Result<MaintenanceStatus> {
    let (machine, leases) = tokio::try_join!(client.machine(), held::live(client))?;
    let active = leases.iter().filter(|lease| lease.state == LeaseState::Active).count();
    let active_leases = active.try_into().unwrap_or(u32::MAX);
    Ok(MaintenanceStatus { maintenance: machine.maintenance, active_leases })
}

fn render(status: &MaintenanceStatus) -> String {
    let Some(order) = &status.maintenance else { return "maintenance is off".to_owned() };
    let leases = match status.active_leases {
        0 => "no lease is active; end it with `lessor maintenance off`".to_owned(),
        count => format!(
            "a reset must wait for {}: see `lessor leases`",
            describe::count(count, "active lease")
        ),
    };
    format!("maintenance is on, {}\n{leases}", printable(describe::order(order)))
}
