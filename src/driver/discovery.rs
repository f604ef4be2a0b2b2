//! Finding the machine: NVML in the helper, then CUDA in children of its own.

use std::time::Duration;

use super::child::{Running, Trouble};
use super::protocol::{Greeting, Opening};
use super::survey::{Refusal, Survey};
use super::{Child, join};
use crate::health::Sample;
use crate::limits;
use crate::machine::{Device, Machine};
use crate::vocabulary::{Warning, WarningCode};

const TRY_THE_DEMO: &str = "to try lessor without a GPU, run `lessor serve --simulate demo`";

/// Discovers the machine once, and leaves no process behind.
pub fn discover() -> Result<Machine, String> {
    let attempt = Attempt { limit: limits::ONE_DISCOVERY, known: &[], started: &|_| () };
    attempt.run().map(|found| found.machine).map_err(|failure| failure.to_string())
}

/// Reads as a cause and a remedy.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "the process that asks the NVIDIA driver {0}; see whether `nvidia-smi` works and what \
         `dmesg` says, since a GPU may need a reset or the machine a reboot"
    )]
    Child(#[from] Trouble),
    #[error("{0}")]
    Driver(String),
}

pub struct Found {
    pub machine: Machine,
    pub samples: Vec<Sample>,
    /// Absent without NVML.
    pub helper: Option<Running>,
}

pub struct Attempt<'a> {
    /// For each child's answer.
    pub limit: Duration,
    pub known: &'a [Device],
    /// Told of each child, so that another thread can cut the wait for it short.
    pub started: &'a dyn Fn(&Running),
}

impl Attempt<'_> {
    pub fn run(&self) -> Result<Found, Failure> {
        let mut helper = Running::start(Child::Helper, None)?;
        (self.started)(&helper);
        // If the helper has died, waiting for its answer tells how.
        let _ = helper.line.send(&Greeting { known: self.known.to_vec() });
        let found = match helper.receive(self.limit)? {
            Opening::Found { mut machine, samples } => {
                self.add_cuda(&mut machine, &samples)?;
                Found { machine, samples, helper: Some(helper) }
            }
            Opening::Absent { cause } => {
                drop(helper);
                Found { machine: self.cuda_alone(&cause)?, samples: Vec::new(), helper: None }
            }
            Opening::Broken { cause } => return Err(Failure::Driver(cause)),
        };
        join::finish(found.machine)
            .map(|machine| Found { machine, ..found })
            .map_err(|cause| Failure::Driver(format!("{cause}; {TRY_THE_DEMO}")))
    }

    fn survey(&self, visible: Option<&str>) -> Result<Result<Survey, Refusal>, Trouble> {
        let mut child = Running::start(Child::Survey, visible)?;
        (self.started)(&child);
        child.receive(self.limit)
    }

    fn cuda_alone(&self, no_nvml: &str) -> Result<Machine, Failure> {
        let survey = self.survey(None)?.map_err(|refusal| {
            Failure::Driver(format!(
                "{no_nvml}, and {refusal}. Install the NVIDIA driver, or start the container with \
                 `--gpus all`; {TRY_THE_DEMO}"
            ))
        })?;
        let mut machine = join::from_cuda(&survey);
        let detail = format!("{no_nvml}, so the devices' use, health and NVLinks are unknown");
        machine.warnings.push(Warning::new(WarningCode::DriverIncomplete, detail));
        Ok(machine)
    }

    fn add_cuda(&self, machine: &mut Machine, samples: &[Sample]) -> Result<(), Failure> {
        let mut refusal = None;
        match self.survey(None)? {
            Ok(survey) => join::add(machine, &survey),
            Err(mismatch @ Refusal::Mismatch) => return Err(Failure::Driver(mismatch.to_string())),
            Err(other) => refusal = Some(other),
        }
        // One lost GPU can fail all of CUDA, and a process sees only one MIG slice.
        if !matches!(refusal, Some(Refusal::NoLibrary | Refusal::Stub)) {
            for visible in join::unsurveyed(machine, samples) {
                match self.survey(Some(&visible))? {
                    Ok(survey) => join::add(machine, &survey),
                    Err(other) => refusal = Some(other),
                }
            }
        }
        if !join::unsurveyed(machine, samples).is_empty() {
            let cause = refusal.map_or("CUDA does not list every device".into(), |r| r.to_string());
            let detail = format!(
                "{cause}, so attributes are missing and `may_time_out` follows whether a display \
                 is active"
            );
            machine.warnings.push(Warning::new(WarningCode::DriverIncomplete, detail));
        }
        Ok(())
    }
}
