//! The last minutes of each device's memory and use, in memory only.

use imbl::{OrdMap, Vector};

use crate::health::Sample;
use crate::limits;
use crate::vocabulary::Reading;

#[derive(Clone, Default)]
pub struct Readings(OrdMap<String, Vector<Reading>>);

impl Readings {
    /// Oldest first.
    pub fn of(&self, uuid: &str) -> impl Iterator<Item = &Reading> {
        self.0.get(uuid).into_iter().flatten()
    }

    /// Keeps the first full sample of each step of time.
    pub(super) fn note(&mut self, sample: &Sample) {
        let Some(vitals) = &sample.vitals else { return };
        let reading = Reading {
            sampled_at: sample.began.wall,
            memory_used_mib: sample.memory_used_mib,
            utilization_percent: vitals.utilization_percent,
        };
        let step = |reading: &Reading| reading.sampled_at.as_second() / limits::READING_STEP_S;
        if self.0.get(&sample.uuid).and_then(Vector::last).map(step) != Some(step(&reading)) {
            let kept = self.0.entry(sample.uuid.clone()).or_default();
            kept.push_back(reading);
            if kept.len() > limits::READINGS {
                kept.pop_front();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::health::Vitals;
    use crate::time::{Now, Uptime};

    #[test]
    fn an_hour_of_samples_leaves_the_last_five_minutes() {
        let mut readings = Readings::default();
        for second in 0..3600 {
            readings.note(&Sample {
                uuid: "GPU-a".into(),
                began: Now { uptime: Uptime(0), wall: Timestamp::from_second(second).unwrap() },
                memory_used_mib: None,
                processes: Vec::new(),
                vitals: Some(Vitals::default()),
            });
        }
        let kept = readings.of("GPU-a").map(|reading| reading.sampled_at.as_second());
        assert_eq!(Vec::from_iter(kept), Vec::from_iter((3300..3600).step_by(3)));
    }
}
