//! The real clocks.

use std::time::Duration;

use jiff::Timestamp;
use nix::time::ClockId;

use crate::time::{Now, Uptime};

pub fn uptime() -> Uptime {
    let since_boot = ClockId::CLOCK_BOOTTIME.now().expect("Linux has had this clock since 2.6.39");
    Uptime(0) + Duration::from(since_boot)
}

pub fn now() -> Now {
    // Other languages' parsers stop at microseconds.
    let wall = Timestamp::from_microsecond(Timestamp::now().as_microsecond());
    Now { uptime: uptime(), wall: wall.expect("it came from a timestamp") }
}

/// Tells whether stored uptimes belong to this boot.
pub fn boot_id() -> std::io::Result<String> {
    Ok(std::fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().to_owned())
}
