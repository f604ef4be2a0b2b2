//! `lessor events`.

use std::collections::HashMap;

use super::connection::Remote;
use super::held;
use super::output::{self, describe, paint, style};
use crate::client::{DeviceFilter, EventFilter};
use crate::wire::{Event, EventKind, LeaseState};

/// Follow every change of a lease, a device, the mode or the driver
#[derive(clap::Args)]
pub struct Events {
    /// Only those about this lease
    #[arg(long, value_name = "ID")]
    lease: Option<String>,
    /// Only those about this device: an index, a UUID or a PCI bus id
    #[arg(long, value_name = "GPU")]
    device: Option<String>,
    /// Begin with the event after this one; 0 for all that are kept [default: from now on]
    #[arg(long, value_name = "EVENT")]
    after: Option<u64>,
    #[command(flatten)]
    remote: Remote,
}

impl Events {
    pub fn run(self) -> anyhow::Result<()> {
        let Self { lease, device, after, remote } = self;
        remote.run(async |client, output| {
            let lease = match lease {
                Some(name) => Some(held::whole_id(client, &name).await?),
                None => None,
            };
            let mut events = client.events(&EventFilter { lease, device, after }).await?;
            let devices = client.devices(&DeviceFilter::default()).await;
            let devices = devices.into_iter().flat_map(|list| list.devices);
            let indices = devices.map(|device| (device.uuid, device.index)).collect();
            let mut was_cut_off = false;
            loop {
                let next = events.next().await;
                let has_warned = std::mem::replace(&mut was_cut_off, next.is_err());
                match next {
                    Ok(event) if output.json => output::print_json_line(&event)?,
                    Ok(event) => output::print(&line(&event, &indices))?,
                    Err(error) if !error.is_transient() => return Err(error.into()),
                    Err(_) if has_warned => {}
                    Err(error) => output::warn(format!("{error}; trying again")),
                }
            }
        })
    }
}

fn line(event: &Event, indices: &HashMap<String, u32>) -> String {
    let (what, style) = match (event.kind, event.state) {
        (EventKind::LeaseEnded, Some(state @ (LeaseState::Released | LeaseState::Cancelled))) => {
            (format!("lease {state}"), style::PLAIN)
        }
        (EventKind::LeaseEnded, Some(state)) => (format!("lease {state}"), style::CAUTION),
        (kind, _) => (kind.as_str().replace('_', " "), emphasis(kind)),
    };
    let index = |uuid: &String| indices.get(uuid).map_or(uuid.clone(), u32::to_string);
    let facts = [
        event.lease_id.as_deref().map(|id| describe::short_id(id).to_owned()),
        event.owner.as_deref().map(|owner| describe::who(owner, event.holder.as_deref())),
        (!event.devices.is_empty())
            .then(|| format!("GPU {}", describe::list(event.devices.iter().map(index), ","))),
        event.detail.clone(),
        // A revocation's detail names the admin already.
        event.by.as_ref().filter(|_| event.lease_id.is_none()).map(|admin| format!("(by {admin})")),
    ];
    format!(
        "{}  {}  {}",
        paint(style::FAINT, format!("{:.0} {:>5}", event.at, event.id)),
        paint(style, format!("{what:17}")),
        output::printable(describe::list(facts.iter().flatten(), "  ")),
    )
}

fn emphasis(kind: EventKind) -> anstyle::Style {
    match kind {
        EventKind::LeaseGranted | EventKind::DeviceHealthy | EventKind::DriverUp => style::GOOD,
        EventKind::LeaseRenewed | EventKind::DeviceState => style::FAINT,
        EventKind::LeaseQueued => style::PLAIN,
        _ => style::CAUTION,
    }
}
