//! The user's command, as a process.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{AccessFlags, Pid, access, getpgid};

use super::witness::Witness;
use super::{Origin, Run, tree};
use crate::cli::environment::Environment;
use crate::cli::output;
use crate::machine::CpuList;
use crate::wire::Lease;

#[derive(Debug, thiserror::Error)]
#[error("cannot run {program:?}: {cause}")]
pub struct NotStarted {
    program: OsString,
    pub cause: io::Error,
}

pub struct Job {
    pid: Pid,
    origin: Origin,
    witness: Option<Witness>,
    /// Set once the command itself has ended. What it started may live on.
    pub status: Option<ExitStatus>,
}

impl Job {
    pub fn start(
        run: &Run,
        origin: Origin,
        environment: &Environment,
        lease: &Lease,
        witness: Option<Witness>,
    ) -> anyhow::Result<Self> {
        let cpus = run.pin.then(|| nearest_cpus(lease)).flatten();
        let mut command = Command::new(&run.command[0]);
        command.args(&run.command[1..]).envs(environment);
        if let Some(group) = origin.nameable_group() {
            command.process_group(group.as_raw());
        }
        let forget = witness.as_ref().map(Witness::forgetter).transpose()?;
        let prepare = move || {
            // For a SIGKILL that takes front and guardian together.
            prctl::set_pdeathsig(Signal::SIGKILL)?;
            if let Some(cpus) = &cpus {
                sched_setaffinity(Pid::from_raw(0), cpus)?;
            }
            forget.iter().for_each(|forget| forget());
            Ok(origin.signal_mask.thread_set_mask()?)
        };
        // SAFETY: `prepare` makes system calls alone, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(prepare) }.spawn();
        let child = child.map_err(|cause| NotStarted { program: run.command[0].clone(), cause })?;

        Ok(Self { pid: Pid::from_raw(child.id().cast_signed()), origin, witness, status: None })
    }

    /// Its number, for as long as that is its own.
    pub fn pid(&self) -> Option<Pid> {
        self.status.is_none().then_some(self.pid)
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = self.pid() {
            let _ = kill(pid, signal);
        }
    }

    /// Passes on a signal that the front received, unless the whole group did.
    pub fn forward(&self, signal: Signal) {
        // A job that has a group of its own, as an interactive shell has, was not reached.
        let is_in_group = getpgid(Some(self.pid)).is_ok_and(|group| group == self.origin.group);
        if !(self.witness.as_ref().is_some_and(|it| it.has_received(signal)) && is_in_group) {
            self.signal(signal);
        }
    }

    pub fn dismiss_witness(&mut self) {
        self.witness = None;
    }

    /// Collects the dead, and has the front stop and continue as the job does.
    pub fn reap(&mut self) {
        for (pid, status) in tree::reap() {
            let has_ended = status.stopped_signal().is_none() && !status.continued();
            if Some(pid) != self.pid() {
                self.witness.take_if(|witness| has_ended && witness.pid == pid);
            } else if has_ended {
                self.status = Some(status);
            } else {
                self.origin.signal_front(if status.continued() {
                    Signal::SIGCONT
                } else {
                    Signal::SIGSTOP
                });
            }
        }
    }
}

/// Fails where `execvp` is sure to.
pub fn look_for(program: &OsStr) -> Result<(), NotStarted> {
    let check = |path: &Path| match access(path, AccessFlags::X_OK) {
        Ok(()) if path.is_dir() => Err(ErrorKind::IsADirectory.into()),
        outcome => outcome.map_err(io::Error::from),
    };
    let outcome = match std::env::var_os("PATH") {
        _ if program.as_encoded_bytes().contains(&b'/') => check(program.as_ref()),
        Some(path)
            if !std::env::split_paths(&path).any(|folder| folder.join(program).is_file()) =>
        {
            let hint = match program.as_encoded_bytes() {
                name if name.contains(&b' ') => "; give a shell's command line to `sh -c`",
                name if name.contains(&b'=') => "; set variables before `lessor run`",
                _ => "",
            };
            Err(io::Error::new(ErrorKind::NotFound, format!("no such command in PATH{hint}")))
        }
        _ => Ok(()),
    };
    outcome.map_err(|cause| NotStarted { program: program.to_owned(), cause })
}

/// Those of the lease's nearest CPUs that we may use.
fn nearest_cpus(lease: &Lease) -> Option<CpuSet> {
    let listed = lease.placement.as_ref().and_then(|placement| placement.cpus.as_ref());
    let Some(nearest) = listed.and_then(|cpus| cpus.parse::<CpuList>().ok()) else {
        output::warn("the job is not pinned, since the CPUs nearest to its GPUs are not known");
        return None;
    };
    let mut cpus = CpuSet::new();
    if let Ok(allowed) = sched_getaffinity(Pid::from_raw(0)) {
        for cpu in nearest.iter().filter(|&cpu| allowed.is_set(cpu) == Ok(true)) {
            cpus.set(cpu).ok()?;
        }
    }
    if cpus == CpuSet::new() {
        output::warn(format_args!(
            "the job is not pinned, since it may use none of CPUs {nearest}"
        ));
        return None;
    }
    Some(cpus)
}
