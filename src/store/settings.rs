//! What admins have ordered, and what must be remembered of the devices. Devices go by UUID.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::health::Fault;
use crate::vocabulary::{LinkCheck, Mode};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub mode: Option<Mode>,
    pub maintenance: Option<Order>,
    pub cordons: BTreeMap<String, Order>,
    /// Until a reboot.
    pub faults: BTreeMap<String, Fault>,
    pub checks: Vec<StoredCheck>,
    /// Cards that were once here, with a description of each.
    pub missing: BTreeMap<String, String>,
}

/// An admin's order to make no grants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub reason: Option<String>,
    pub by: String,
    pub since: Timestamp,
}

/// `None` stands for the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCheck {
    pub from: Option<String>,
    pub to: Option<String>,
    pub check: LinkCheck,
}

impl Settings {
    pub fn check(&self, from: Option<&str>, to: Option<&str>) -> Option<&LinkCheck> {
        let found = self.checks.binary_search_by_key(&(from, to), StoredCheck::ends).ok()?;
        Some(&self.checks[found].check)
    }

    pub fn record_check(&mut self, new: StoredCheck) {
        match self.checks.binary_search_by_key(&new.ends(), StoredCheck::ends) {
            Ok(found) => self.checks[found] = new,
            Err(place) => self.checks.insert(place, new),
        }
    }
}

impl StoredCheck {
    fn ends(&self) -> (Option<&str>, Option<&str>) {
        (self.from.as_deref(), self.to.as_deref())
    }
}
