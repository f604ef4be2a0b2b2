//! Running inside a lease that someone else took and will release.

use std::collections::BTreeSet;

use anyhow::bail;
use futures_util::future::try_join_all;

use crate::cli::held::{self, WAY_OUT};
use crate::cli::output::{describe, printable};
use crate::client::{Client, Error, LeaseGuard};
use crate::machine::ComputeCapability;
use crate::wire::{Connectivity, Device, Lease, LeaseRequest, Mode, ProblemCode};

/// `is_inherited`: the lease came from the environment, where the user may have forgotten it.
pub async fn join(client: &Client, name: &str, is_inherited: bool) -> anyhow::Result<LeaseGuard> {
    let id = held::whole_id(client, name).await?;
    held::with_token(&id, async |token| client.join(&id, token).await).await.map_err(|error| {
        match error.downcast_ref().and_then(Error::code) {
            Some(ProblemCode::LeaseEnded | ProblemCode::NotFound) if is_inherited => {
                error.context(format!("this shell's lease is gone (to take a new one, {WAY_OUT})"))
            }
            _ => error,
        }
    })
}

/// An option conflicts unless the lease is what it asks for.
pub async fn refuse_conflicts(
    client: &Client,
    asked: &LeaseRequest,
    lease: &Lease,
) -> anyhow::Result<()> {
    if *asked == LeaseRequest::default() {
        return Ok(());
    }
    let devices =
        try_join_all(lease.devices.iter().map(|device| client.device(&device.uuid))).await?;
    let named =
        try_join_all(asked.devices.iter().flatten().map(|name| client.device(name))).await?;
    let options = conflicts(asked, &named, lease, &devices);
    if !options.is_empty() {
        bail!(
            "lease {}, of {}, does not match {}\nLeave that out to run inside the lease. For a lease \
             of its own, {WAY_OUT} and give no --lease.",
            printable(describe::short_id(&lease.id)),
            printable(describe::gpus(&lease.devices)),
            options.join(", "),
        );
    }
    Ok(())
}

fn conflicts(
    asked: &LeaseRequest,
    named: &[Device],
    lease: &Lease,
    devices: &[Device],
) -> Vec<&'static str> {
    fn uuids(devices: &[Device]) -> BTreeSet<&String> {
        devices.iter().map(|device| &device.uuid).collect()
    }
    fn agrees<T: PartialEq>(asked: Option<T>, held: Option<T>) -> bool {
        asked.is_none() || asked == held
    }
    let all = |passes: &dyn Fn(&Device) -> bool| devices.iter().all(passes);
    let capability = |text: &Option<String>| text.as_ref()?.parse::<ComputeCapability>().ok();
    let has_model = |device: &Device, model: &String| {
        device.name.as_ref().is_some_and(|name| name.to_lowercase().contains(&model.to_lowercase()))
    };
    let has_profile = |device: &Device, profile: &String| {
        device.mig.as_ref().is_some_and(|mig| profile == "any" || *profile == mig.profile)
    };
    let terms = &lease.request;
    let connectivity = asked.connectivity.filter(|&links| links != Connectivity::Any);
    let mut labels = asked.labels.iter().flatten();

    let verdicts = [
        ("--count", agrees(asked.count, Some(terms.count))),
        ("--devices", named.is_empty() || uuids(named) == uuids(devices)),
        (
            "--share",
            asked
                .share_mib
                .is_none_or(|mib| all(&|it| terms.share_mib.or(it.memory_mib) >= Some(mib.into()))),
        ),
        ("--min-memory", all(&|it| it.memory_mib >= asked.min_memory_mib.map(u64::from))),
        (
            "--min-compute-capability",
            all(&|it| {
                capability(&it.compute_capability) >= capability(&asked.min_compute_capability)
            }),
        ),
        ("--model", asked.model.as_ref().is_none_or(|model| all(&|it| has_model(it, model)))),
        (
            "--connectivity",
            agrees(
                connectivity.map(|links| serde_json::json!(links)),
                terms.connectivity.as_deref().map(Into::into),
            ),
        ),
        ("--mig", asked.mig.as_ref().is_none_or(|profile| all(&|it| has_profile(it, profile)))),
        ("--mode", asked.mode != Some(Mode::Safe) || all(&|it| !it.may_time_out)),
        ("--for", agrees(asked.max_duration_s, terms.max_duration_s)),
        ("--ttl", agrees(asked.ttl_s, Some(lease.ttl_s))),
        ("--idle-timeout", agrees(asked.idle_timeout_s, terms.idle_timeout_s)),
        ("--priority", agrees(asked.priority, terms.priority.or(Some(0)))),
        ("--preemptible", agrees(asked.preemptible, terms.preemptible)),
        ("--holder", agrees(asked.holder.as_ref(), lease.holder.as_ref())),
        ("--label", labels.all(|(key, value)| lease.labels.get(key) == Some(value))),
    ];
    verdicts.into_iter().filter_map(|(option, is_met)| (!is_met).then_some(option)).collect()
}
