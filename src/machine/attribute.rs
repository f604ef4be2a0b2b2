//! The driver answers every attribute as an integer; some of them mean yes or no.

use serde::Serialize;

use super::Device;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum AttributeValue {
    Flag(bool),
    Number(i64),
}

/// The flags whose names do not give them away.
const OTHER_FLAGS: [&str; 18] = [
    "cluster_launch",
    "concurrent_kernels",
    "concurrent_managed_access",
    "cooperative_launch",
    "cooperative_multi_device_launch",
    "direct_managed_mem_access_from_host",
    "ecc_enabled",
    "gpu_overlap",
    "integrated",
    "kernel_exec_timeout",
    "managed_memory",
    "mps_enabled",
    "multi_gpu_board",
    "pageable_memory_access",
    "pageable_memory_access_uses_host_page_tables",
    "tcc_driver",
    "unified_addressing",
    "unified_function_pointers",
];

impl AttributeValue {
    pub(super) fn of(name: &str, value: i64) -> Self {
        let is_flag =
            name.starts_with("can_") || name.ends_with("_supported") || OTHER_FLAGS.contains(&name);
        if is_flag { Self::Flag(value != 0) } else { Self::Number(value) }
    }
}

/// As the driver would answer it.
impl From<AttributeValue> for i64 {
    fn from(value: AttributeValue) -> Self {
        match value {
            AttributeValue::Flag(flag) => flag.into(),
            AttributeValue::Number(number) => number,
        }
    }
}

impl Device {
    pub fn typed_attributes(&self) -> impl Iterator<Item = (&str, AttributeValue)> {
        self.attributes.iter().map(|(name, &value)| (&**name, AttributeValue::of(name, value)))
    }
}
