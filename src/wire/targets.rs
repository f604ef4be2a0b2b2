//! From a lease to its devices in CUDA.

use super::Lease;
use crate::cuda::Target;

impl Lease {
    /// A target for each device, in ring order. There are none before the grant or after the end.
    pub fn targets(&self) -> Vec<Target> {
        if self.state.has_ended() {
            return Vec::new();
        }
        self.devices.iter().map(|device| Target::new(&self.machine, &device.uuid)).collect()
    }
}
