//! Time as the pure modules receive it.

use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Microseconds on `CLOCK_BOOTTIME`, which runs through sleep and which nobody can set.
///
/// Signed, since a moment carried over from an earlier boot lies before zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Uptime(pub i64);

fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Uptime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Uptime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl Uptime {
    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

/// One moment on both clocks. Deadlines follow `uptime`; `wall` is for display.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Now {
    pub uptime: Uptime,
    pub wall: Timestamp,
}

impl Now {
    /// What the wall clock will read at `moment`, unless someone sets it.
    pub fn wall_at(self, moment: Uptime) -> Timestamp {
        let ahead = SignedDuration::from_micros(moment.0.saturating_sub(self.uptime.0));
        self.wall.saturating_add(ahead).unwrap_or(self.wall)
    }

    /// The inverse of [`Self::wall_at`].
    pub fn uptime_at(self, wall: Timestamp) -> Uptime {
        Uptime(self.uptime.0 + (wall.as_microsecond() - self.wall.as_microsecond()))
    }
}

pub const fn seconds(count: u32) -> Duration {
    Duration::from_secs(count as u64)
}
