//! The options that the broker follows, checked.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::Options;
use crate::broker::Config;
use crate::health::{HealthPolicy, XidClass};
use crate::ledger::{Policy, Quota};
use crate::limits;
use crate::time::seconds;

/// `[health]` in the config.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HealthTable {
    occupied_above_mib: Option<u64>,
    ignore_processes: Option<Vec<String>>,
    xid: BTreeMap<String, XidClass>,
}

impl Options {
    pub fn broker_config(&self) -> anyhow::Result<Config> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        if let Some(name) = &self.name {
            ensure!(
                (1..=limits::TEXT_BYTES).contains(&name.len()) && name.chars().all(is_plain),
                "the name {name:?} must be made of letters, digits, dots, dashes and underscores, as a host's is"
            );
        }
        check("idle_timeout_s", self.idle_timeout_s, 1..=limits::DURATION_S)?;
        check("retention_s", self.retention_s, 1..=u32::MAX)?;
        self.quota.iter().try_for_each(check_quota).context("in [quota]")?;
        for (owner, quota) in self.owners.iter().flatten() {
            check_quota(quota).with_context(|| format!("in [owners.{owner}]"))?;
        }
        let default = Config::default();
        Ok(Config {
            leases: Policy {
                backfill_s: self.backfill_s.unwrap_or(default.leases.backfill_s),
                idle_timeout_s: self.idle_timeout_s,
                default_quota: self.quota.unwrap_or_default(),
                quotas: self.owners.clone().unwrap_or_default(),
            },
            health: self.health.clone().unwrap_or_default().over(default.health)?,
            devices: self
                .devices
                .as_ref()
                .map(|names| names.iter().map(ToString::to_string).collect()),
            retention: self.retention_s.map_or(default.retention, seconds),
            warnings: Vec::new(),
        })
    }
}

impl HealthTable {
    fn over(self, default: HealthPolicy) -> anyhow::Result<HealthPolicy> {
        let classes = self.xid.into_iter().map(|(xid, class)| {
            Ok((
                xid.parse()
                    .with_context(|| format!("in [health.xid], {xid:?} is not an XID's number"))?,
                class,
            ))
        });
        Ok(HealthPolicy {
            occupied_above_mib: self.occupied_above_mib.unwrap_or(default.occupied_above_mib),
            ignore_processes: self.ignore_processes.unwrap_or(default.ignore_processes),
            xid_classes: classes.collect::<anyhow::Result<_>>()?,
        })
    }
}

fn check_quota(quota: &Quota) -> anyhow::Result<()> {
    check("max_devices", quota.max_devices, 0..=limits::DEVICE_QUOTA)?;
    // Below 0 it would refuse every request that names no priority.
    check("max_priority", quota.max_priority, 0..=limits::PRIORITY)?;
    check("max_duration_s", quota.max_duration_s, 1..=limits::DURATION_S)
}

pub fn check<T: PartialOrd + Display>(
    name: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> anyhow::Result<()> {
    ensure!(
        value.is_none_or(|value| range.contains(&value)),
        "{name} must be from {} to {}",
        range.start(),
        range.end()
    );
    Ok(())
}
