//! What to make of an XID, the driver's numbered report of an error.

use serde::Deserialize;

use super::HealthPolicy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum XidClass {
    /// The job's own error: its lease is told, and the device stays healthy.
    Application,
    /// Worth an event and no more.
    Ignore,
    /// The device rests a while, so that one bad job cannot take out every card for good.
    Passing,
    /// The device needs a reset, a reboot or a repair.
    Fatal,
    /// The number alone does not say: ask the device.
    Examine,
}

impl HealthPolicy {
    /// The built-in table follows the first action that NVIDIA's catalogue asks for.
    pub fn classify(&self, xid: u64) -> XidClass {
        if let Some(&class) = self.xid_classes.get(&xid) {
            return class;
        }
        match xid {
            8 | 11 | 13 | 25 | 31 | 32 | 39..=41 | 60 | 68..=72 | 75..=77 | 80 | 82..=86 => {
                XidClass::Application
            }
            88 | 89 | 94 | 96..=105 | 126..=135 | 139 => XidClass::Application,
            14 | 37 | 38 | 43 | 44 | 63 | 66 | 67 | 92 | 93 | 106..=108 => XidClass::Ignore,
            121 | 137 | 141 | 152 | 153 | 157 | 160 | 161 => XidClass::Ignore,
            46 | 48 | 54 | 62 | 64 | 74 | 79 | 95 | 110 | 119 | 120 => XidClass::Fatal,
            136 | 140 | 143 | 151 | 155 | 156 | 158 => XidClass::Fatal,
            109 => XidClass::Passing,
            _ => XidClass::Examine,
        }
    }
}
