//! Whether a sample shows a device in use.

use super::{HealthPolicy, Process, Sample};

/// The kernel cuts a command's name to this many bytes.
const COMMAND_BYTES: usize = 15;

impl HealthPolicy {
    /// Whether a process may sit on a device without making it any less free.
    pub fn tolerates(&self, process: &Process) -> bool {
        let listed = |command: &str| {
            self.ignore_processes.iter().any(|name| {
                name == command || (command.len() == COMMAND_BYTES && name.starts_with(command))
            })
        };
        process.graphics || process.command.as_deref().is_some_and(listed)
    }

    /// Memory counts as well as processes: it comes back later than a process leaves the list,
    /// and in a container the list may be empty.
    pub fn in_use(&self, sample: &Sample) -> bool {
        let explained: u64 = sample.processes.iter().filter_map(|process| process.memory_mib).sum();
        let unexplained = sample.memory_used_mib.unwrap_or(0).saturating_sub(explained);
        !sample.processes.iter().all(|process| self.tolerates(process))
            || unexplained > self.occupied_above_mib
    }

    /// The memory in use that no job is known to have.
    pub fn background_mib(&self, sample: &Sample) -> u64 {
        let jobs = sample.processes.iter().filter(|process| !self.tolerates(process));
        let jobs_mib = jobs.filter_map(|process| process.memory_mib).sum();
        sample.memory_used_mib.unwrap_or(0).saturating_sub(jobs_mib)
    }

    /// Whether work is being done. A notebook that only holds memory does none.
    pub fn working(&self, sample: &Sample) -> bool {
        match sample.vitals.as_ref().and_then(|vitals| vitals.utilization_percent) {
            Some(percent) => percent > 0,
            None => sample.memory_used_mib.is_none() || self.in_use(sample),
        }
    }
}
