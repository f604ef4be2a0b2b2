//! The regular samples. Costly queries are made only when they could say something new.

use std::sync::Mutex;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::Desk;
use crate::driver::nvml::{self, Gpu, Roster};
use crate::driver::protocol::News;
use crate::health::{ComputeMode, Recovery, Sample, Vitals};
use crate::time::Now;
use crate::{clock, limits};

pub struct Ticker<'a> {
    nvml: &'a Nvml,
    roster: &'a Roster<'a>,
    desk: &'a Mutex<Desk>,
    watched: Vec<Watched<'a>>,
}

struct Watched<'a> {
    gpu: &'a Gpu<'a>,
    vitals: Vitals,
    /// Its last sample showed neither a process nor memory in use.
    unused: bool,
    /// For so many more ticks its faults are asked for each time, as the driver forms its advice.
    suspect_ticks: u64,
    blame: Option<Blame>,
}

/// An error in a GPU's last sample that may be the whole driver's.
struct Blame {
    certain: bool,
    cause: String,
}

impl<'a> Ticker<'a> {
    pub fn new(nvml: &'a Nvml, roster: &'a Roster<'a>, desk: &'a Mutex<Desk>) -> Self {
        let watch = |gpu| Watched {
            gpu,
            vitals: Vitals::default(),
            unused: false,
            suspect_ticks: 0,
            blame: None,
        };
        Self { nvml, roster, desk, watched: roster.gpus.iter().map(watch).collect() }
    }

    pub fn first_samples(&mut self) -> Result<Vec<Sample>, String> {
        self.tick(0, |samples, _| samples)
    }

    pub fn run(mut self, examinations: Receiver<String>) {
        let awaited_fabric = self.awaits_fabric();
        for number in 1.. {
            let due = Instant::now() + limits::TICK;
            while let Some(left) = due.checked_duration_since(Instant::now())
                && let Ok(uuid) = examinations.recv_timeout(left)
            {
                // A storm of XIDs asks for the same device again and again.
                self.examine(&examinations.try_iter().chain([uuid]).collect::<Vec<_>>());
            }
            if let Err(cause) = self.tick(number, |samples, desk| desk.send(&News::Tick(samples))) {
                return Desk::take(self.desk).send(&News::Broken { cause });
            }
            // CUDA refuses to start until the fabric is up, so it has more to tell afterwards.
            if (awaited_fabric && !self.awaits_fabric())
                || (number % limits::TICKS_PER_FAULT_QUERY == 0
                    && self.roster.is_outdated(self.nvml))
            {
                return Desk::take(self.desk).send(&News::Changed);
            }
        }
    }

    fn awaits_fabric(&self) -> bool {
        self.watched.iter().any(|watched| watched.vitals.fabric_unfinished)
    }

    /// Samples every device for `deliver`, unless the driver as a whole is broken.
    fn tick<T>(
        &mut self,
        number: u64,
        deliver: impl FnOnce(Vec<Sample>, &mut Desk) -> T,
    ) -> Result<T, String> {
        let began = clock::now();
        let errors: Vec<_> = self.watched.iter_mut().map(|watched| watched.read(number)).collect();
        let mut desk = Desk::take(self.desk);
        let mut samples = Vec::new();
        for (watched, error) in self.watched.iter_mut().zip(errors) {
            watched.sample(began, error.as_ref(), &mut desk, &mut samples);
        }
        // One query or one GPU may fail. When nothing answers, the GPUs are not at fault.
        let all_mute = self.watched.iter().all(Watched::is_mute);
        let mut blames = self.watched.iter().filter_map(|watched| watched.blame.as_ref());
        match blames.find(|blame| blame.certain || all_mute) {
            Some(blame) => Err(blame.cause.clone()),
            None => Ok(deliver(samples, &mut desk)),
        }
    }

    fn examine(&mut self, uuids: &[String]) {
        let named = |gpu: &Gpu| gpu.units().any(|unit| uuids.iter().any(|u| u == unit.uuid()));
        for watched in self.watched.iter_mut().filter(|watched| named(watched.gpu)) {
            let (began, mut samples) = (clock::now(), Vec::new());
            watched.suspect_ticks = limits::TICKS_PER_FAULT_QUERY;
            let error = watched.read(0);
            let mut desk = Desk::take(self.desk);
            watched.sample(began, error.as_ref(), &mut desk, &mut samples);
            desk.send(&News::Samples(samples));
        }
    }
}

impl Watched<'_> {
    /// Renews the vitals that are due at this tick. All are at tick 0.
    fn read(&mut self, tick: u64) -> Option<NvmlError> {
        let gpu = self.gpu.handle.as_ref().ok()?;
        let troubled = self.suspect_ticks > 0 || self.is_troubled();
        self.suspect_ticks = self.suspect_ticks.saturating_sub(1);
        if troubled || !self.unused || tick.is_multiple_of(limits::TICKS_PER_IDLE_READING) {
            nvml::read_activity(gpu, &mut self.vitals);
        }
        if troubled || tick.is_multiple_of(limits::TICKS_PER_FAULT_QUERY) {
            return nvml::read_faults(gpu, &mut self.vitals).err();
        }
        None
    }

    fn is_mute(&self) -> bool {
        let answers = |gpu: &Device| gpu.compute_mode().is_ok() || gpu.memory_info().is_ok();
        self.blame.is_some() && !self.gpu.handle.as_ref().is_ok_and(answers)
    }

    /// Bad news is never repeated from memory, so that a repair shows at once.
    fn is_troubled(&self) -> bool {
        let vitals = &self.vitals;
        vitals.lost
            || vitals.error.is_some()
            || vitals.compute_mode == Some(ComputeMode::Prohibited)
            || vitals.uncorrected_ecc_errors.is_some_and(|count| count > 0)
            || vitals.row_remap_failed
            || vitals.row_remap_pending
            || vitals.fabric_unfinished
            || vitals.recovery.is_some_and(|action| action != Recovery::None)
    }

    /// Adds a sample of each of the GPU's devices.
    fn sample(
        &mut self,
        began: Now,
        earlier: Option<&NvmlError>,
        desk: &mut Desk,
        samples: &mut Vec<Sample>,
    ) {
        let usages: Vec<_> = self.gpu.units().map(|unit| (unit, desk.usage(unit))).collect();
        let failed = usages.iter().find_map(|(_, usage)| usage.as_ref().err());
        let error = self.gpu.handle.as_ref().err().or(failed).or(earlier);
        self.vitals.lost = matches!(error, Some(NvmlError::GpuLost | NvmlError::ResetRequired));
        self.vitals.error = error.filter(|_| !self.vitals.lost).map(ToString::to_string);
        self.blame = error.filter(|_| !self.vitals.lost).map(|error| Blame {
            certain: matches!(error, NvmlError::LibRmVersionMismatch | NvmlError::DriverNotLoaded),
            cause: nvml::explain(error),
        });
        self.unused = true;
        for (unit, usage) in usages {
            let usage = usage.unwrap_or_default();
            self.unused &= usage.processes.is_empty()
                && usage.memory_used_mib.is_some_and(|mib| mib < limits::UNUSED_MIB);
            let mut vitals = self.vitals.clone();
            // A neighbour's work says nothing of whether a slice stands idle.
            vitals.utilization_percent =
                vitals.utilization_percent.filter(|_| unit.slice.is_none());
            samples.push(Sample {
                uuid: unit.uuid().into(),
                began,
                memory_used_mib: usage.memory_used_mib,
                processes: usage.processes,
                vitals: Some(vitals),
            });
        }
    }
}
