//! From the view to the bodies of replies.

mod cluster;
mod device;
mod lease;

pub use self::cluster::{cluster_lease, unreachable_members};
pub use self::device::{attribute, device, device_id, order};
pub use self::lease::{lease, leased_device};

/// A count of things that a limit keeps small.
pub fn count(count: usize) -> u32 {
    u32::try_from(count).unwrap_or(u32::MAX)
}
