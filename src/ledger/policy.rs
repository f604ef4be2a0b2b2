//! What an admin can set about leases, and who it applies to.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::Refusal;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    /// The longest lease that may use a reserved device while the waiter's start is unknown.
    pub backfill_s: u32,
    /// For every lease that asks for none, or for a longer one.
    pub idle_timeout_s: Option<u32>,
    pub default_quota: Quota,
    /// What an entry leaves out comes from the default.
    pub quotas: BTreeMap<String, Quota>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            backfill_s: 3600,
            idle_timeout_s: None,
            default_quota: Quota::default(),
            quotas: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quota {
    pub max_devices: Option<usize>,
    pub max_queued: Option<usize>,
    pub max_duration_s: Option<u32>,
    pub max_priority: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub name: Arc<str>,
    pub uid: Option<u32>,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    User,
    /// Has any priority.
    Admin,
}

impl Owner {
    /// The name under which the server leases to itself. No quota applies to it.
    pub const SERVER: &str = "(lessor)";
}

impl Policy {
    pub fn quota(&self, owner: &str) -> Quota {
        if owner == Owner::SERVER {
            return Quota::default();
        }
        let default = self.default_quota;
        self.quotas.get(owner).map_or(default, |own| Quota {
            max_devices: own.max_devices.or(default.max_devices),
            max_queued: own.max_queued.or(default.max_queued),
            max_duration_s: own.max_duration_s.or(default.max_duration_s),
            max_priority: own.max_priority.or(default.max_priority),
        })
    }
}

/// Refuses a field that is above the owner's limit for it.
pub(super) fn within<T: PartialOrd + std::fmt::Display>(
    field: &str,
    asked: T,
    limit: Option<T>,
    owner: &str,
) -> Result<(), Refusal> {
    match limit {
        Some(limit) if asked > limit => Err(Refusal::OverLimit(format!(
            "`{field}` is {asked}, and the limit for {owner} is {limit}. \
             Ask for less, or ask an admin to raise the quota."
        ))),
        _ => Ok(()),
    }
}
