//! What a simulated machine must hold to, since the rest of the server takes it as real.

use std::fmt::Display;

use super::SimulateError;
use super::snapshot::Snapshot;
use crate::limits;
use crate::machine::{CpuList, Device, Link, Machine};

type Checked = Result<(), SimulateError>;

pub fn refusal(field: impl Display, problem: impl Display) -> SimulateError {
    // Both may quote the file, which must not get to drive the terminal.
    let printable = |text: String| text.replace(char::is_control, "\u{fffd}");
    SimulateError::Field {
        field: printable(field.to_string()),
        problem: printable(problem.to_string()),
    }
}

fn require(holds: bool, field: impl Display, problem: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(refusal(field, problem)) }
}

/// The sizes, before anything is built from them.
pub fn shape(snapshot: &Snapshot) -> Checked {
    let (devices, nics) = (snapshot.devices.len(), snapshot.nics.as_ref().map_or(0, Vec::len));
    require(
        (1..=limits::DEVICES).contains(&devices),
        "devices",
        format_args!("there are {devices}; give from 1 to {}", limits::DEVICES),
    )?;
    require(
        nics <= limits::NICS,
        "nics",
        format_args!("there are {nics}; give at most {}", limits::NICS),
    )?;
    matrix("links", snapshot.links.as_deref(), devices, (devices, "device"))?;
    matrix("access", snapshot.access.as_deref(), devices, (devices, "device"))?;
    // With no NICs, no rows say as much as empty ones.
    let nic_links = snapshot.nic_links.as_deref().filter(|rows| nics > 0 || !rows.is_empty());
    matrix("nic_links", nic_links, devices, (nics, "name in `nics`"))
}

fn matrix<T>(
    name: &str,
    rows: Option<&[Vec<T>]>,
    height: usize,
    (width, column): (usize, &str),
) -> Checked {
    let Some(rows) = rows else { return Ok(()) };
    require(
        rows.len() == height,
        name,
        format_args!("it needs one row for each device, so {height}, and has {}", rows.len()),
    )?;
    rows.iter().enumerate().try_for_each(|(at, row)| {
        require(
            row.len() == width,
            format_args!("{name}[{at}]"),
            format_args!("it needs one entry for each {column}, so {width}, and has {}", row.len()),
        )
    })
}

pub fn facts(machine: &Machine) -> Checked {
    text("driver_version", machine.driver_version.as_deref())?;
    text("cuda_version", machine.cuda_version.as_deref())?;
    for (slot, device) in machine.devices.iter().enumerate() {
        identity(device, &machine.devices[..slot])?;
        details(device, slot)?;
        require(
            device.mig.is_none() || machine.slot_of(device.card_uuid()).is_none_or(|at| at == slot),
            format_args!("devices[{slot}].mig.parent_uuid"),
            "a GPU that is cut into slices is no device; take it out of `devices`",
        )?;
        for (other, link) in machine.links[slot].iter().enumerate() {
            require(
                link.is_none_or(|link| (link == Link::Same) == (other == slot)),
                format_args!("links[{slot}][{other}]"),
                "write X from a device to itself, and nowhere else",
            )?;
        }
    }
    for (slot, links) in machine.nic_links.iter().enumerate() {
        let field = format_args!("nic_links[{slot}]");
        require(!links.contains(&Some(Link::Same)), field, "X is no link to a NIC; write another")?;
    }
    for (at, nic) in machine.nics.iter().enumerate() {
        let field = format_args!("nics[{at}]");
        text(field, Some(nic))?;
        let problem = format_args!("{nic:?} is there twice; give each NIC its own name");
        require(!machine.nics[..at].contains(nic), field, problem)?;
    }
    for (at, warning) in machine.warnings.iter().enumerate() {
        printable(format_args!("warnings[{at}].detail"), &warning.detail)?;
        text(format_args!("warnings[{at}].device"), warning.device.as_deref())?;
    }
    Ok(())
}

fn identity(device: &Device, earlier: &[Device]) -> Checked {
    let (slot, uuid) = (earlier.len(), &device.uuid);
    require(
        earlier.last().is_none_or(|last| last.index < device.index),
        format_args!("devices[{slot}].index"),
        "it is not above the index before it; list the devices in rising order",
    )?;

    let field = format_args!("devices[{slot}].uuid");
    text(field, Some(uuid))?;
    // It goes into a job's environment, in a list with commas.
    let plain = |letter: char| letter.is_ascii_alphanumeric() || "-/".contains(letter);
    let bare = uuid.strip_prefix("GPU-").or(uuid.strip_prefix("MIG-"));
    require(
        bare.is_some_and(|bare| !bare.is_empty() && bare.chars().all(plain)),
        field,
        format_args!(
            "{uuid:?} is not GPU- or MIG- and then letters, digits and hyphens; \
             leave it out to have one made up"
        ),
    )?;
    match earlier.iter().position(|other| other.uuid.eq_ignore_ascii_case(uuid)) {
        Some(twin) => Err(refusal(
            field,
            format_args!("devices[{twin}] is {uuid} too; give each its own, or leave them out"),
        )),
        None => Ok(()),
    }
}

fn details(device: &Device, slot: usize) -> Checked {
    text(format_args!("devices[{slot}].name"), device.name.as_deref())?;
    if let Some(slice) = &device.mig {
        text(format_args!("devices[{slot}].mig.profile"), Some(&slice.profile))?;
        text(format_args!("devices[{slot}].mig.parent_uuid"), slice.parent_uuid.as_deref())?;
    }
    for name in device.attributes.keys() {
        text(format_args!("devices[{slot}].attributes"), Some(name))?;
    }
    require(
        device.memory_mib.is_none_or(|mib| (1..=limits::MEMORY_MIB).contains(&mib)),
        format_args!("devices[{slot}].memory_mib"),
        format_args!("give from 1 to {} MiB, or null if it is unknown", limits::MEMORY_MIB),
    )?;
    let Some(cpus) = &device.cpus else { return Ok(()) };
    let field = format_args!("devices[{slot}].cpus");
    printable(field, cpus)?;
    cpus.parse::<CpuList>().map(drop).map_err(|problem| refusal(field, problem))
}

fn text(field: impl Display, text: Option<&str>) -> Checked {
    let Some(text) = text else { return Ok(()) };
    let problem = format_args!("it is too long; keep it to {} bytes", limits::TEXT_BYTES);
    require(text.len() <= limits::TEXT_BYTES, &field, problem)?;
    printable(field, text)
}

fn printable(field: impl Display, text: &str) -> Checked {
    require(
        !text.contains(|letter: char| letter.is_control() || letter == char::REPLACEMENT_CHARACTER),
        field,
        "it has a control character or bytes that are not UTF-8; save it as plain UTF-8 text",
    )
}
