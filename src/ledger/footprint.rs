//! A device's measured memory, and what it should come to as jobs leave.

use super::Condition;
use crate::limits;
use crate::time::Uptime;

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    used_mib: u64,
    idle_mib: u64,
    /// Since when an ended share is giving its memory back, and what should remain.
    ebbing: Option<(Uptime, u64)>,
}

impl Footprint {
    pub fn used_mib(&self) -> u64 {
        self.used_mib
    }

    /// What no release gives back, such as a desktop's memory.
    pub fn idle_mib(&self) -> u64 {
        self.idle_mib
    }

    /// Samples lag behind a release. Without this, the waiter that it was enough for would lose
    /// its turn to smaller shares, time after time.
    pub fn expected_mib(&self) -> u64 {
        self.ebbing.map_or(self.used_mib, |(_, remaining_mib)| remaining_mib)
    }

    pub fn share_ended(&mut self, share_mib: u64, now: Uptime) {
        self.ebbing = Some((now, self.expected_mib().saturating_sub(share_mib)));
    }

    pub fn measure(&mut self, condition: &Condition, promised_mib: u64) {
        let Condition { used_mib, background_mib, sampled, .. } = *condition;
        self.used_mib = used_mib;
        // A device that shares keep busy may never be measured idle again.
        self.idle_mib = self.idle_mib.min(background_mib);
        self.ebbing.take_if(|&mut (since, remaining_mib)| {
            used_mib <= remaining_mib.max(promised_mib)
                || sampled.is_none_or(|began| began >= since + limits::LONG_CLEARING)
        });
    }

    /// The last measure was of a device with no job on it.
    pub fn was_idle(&mut self) {
        self.idle_mib = self.used_mib;
    }
}
