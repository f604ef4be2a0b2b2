//! Whether the server answers this user, and is well.

use std::time::Duration;

use super::{Finding, Verdict};
use crate::cli::connection::Connection;
use crate::cli::failure;
use crate::cli::output::{describe, translate};
use crate::client::{self, DeviceFilter};
use crate::limits;
use crate::wire::{HealthStatus, Machine};

const NAME: &str = "server";

/// The findings, and the server's machine if it told of one.
pub async fn examine(connection: &Connection) -> (Vec<Finding>, Option<Machine>) {
    let mut findings = Vec::new();
    let machine = ask(connection, &mut findings).await.map_err(|error| {
        let remedy = failure::remedy(&error).map(str::to_owned);
        findings.push(Finding { remedy, ..Verdict::Fault.on(NAME, translate(&error.to_string())) });
    });
    (findings, machine.ok())
}

async fn ask(connection: &Connection, findings: &mut Vec<Finding>) -> client::Result<Machine> {
    let builder = connection.builder().retry_for(Duration::ZERO).timeout(limits::DOCTOR_ANSWER);
    let client = builder.build()?;
    client.ready().await?;
    let machine = client.machine().await?;
    let Machine { name, version, .. } = &machine;
    let gpus = describe::count(
        machine.device_count,
        if machine.simulated { "simulated GPU" } else { "GPU" },
    );
    findings
        .push(Verdict::Ok.on(NAME, format_args!("{} serves {gpus} as {name}", client.address())));

    let ours = env!("CARGO_PKG_VERSION");
    if version != ours {
        let detail = format!("it is of release {version}, and this command of {ours}");
        let remedy = "They work together. Restart the server after an upgrade; leases are kept.";
        findings.push(Verdict::Warning.on(NAME, detail).remedy(remedy));
    }
    findings.extend(
        machine
            .warnings
            .iter()
            .map(|warning| Verdict::Warning.on(NAME, translate(&warning.detail))),
    );
    for device in client.devices(&DeviceFilter::default()).await?.devices {
        if device.health.status == HealthStatus::Faulty {
            let (index, reason) = (device.index, device.health.reason.unwrap_or_default());
            let remedy = format!("Reset or repair it, then run `lessor clear-fault {index}`.");
            findings.push(
                Verdict::Fault
                    .on(NAME, format_args!("GPU {index} is faulty: {reason}"))
                    .remedy(remedy),
            );
        }
    }
    Ok(machine)
}
