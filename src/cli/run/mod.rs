//! `lessor run`: a command that behaves as it would alone, but with GPUs.
//!
//! ```text
//! shell ── front            in the shell's process group; the shell waits for it
//!            └─ guardian    in a session of its own; holds the lease, adopts orphans
//!                 ├─ job        in the shell's process group
//!                 └─ witness    in the shell's process group
//! ```
//!
//! The job stays in the group that the shell made, so the terminal, Ctrl-C, Ctrl-Z and the rest of
//! a pipeline need no help from us. Nothing aimed at that group reaches the guardian: it renews
//! while the job is stopped, and cleans up after a SIGKILL.

#![allow(unsafe_code)]

mod exit;
mod front;
mod guardian;
mod inside;
mod job;
mod line;
mod supervise;
mod tree;
mod witness;

use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::{Args, ValueHint};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::unistd::{ForkResult, Pid, fork, getpgrp, getpid};

use self::exit::Exit;
pub use self::exit::FAILED;
pub use self::witness::Testify;
use super::connection::Connection;
use super::environment::Naming;
use super::request::Request;
use super::waiting::Patience;
use super::{signals, units};

/// Run a command on leased GPUs, waiting its turn for them
#[derive(Args)]
#[command(after_help = AFTER_HELP, override_usage = "lessor run [OPTIONS] [--] <COMMAND>...")]
pub struct Run {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    naming: Naming,
    /// Bind the job to the CPUs nearest to its GPUs
    #[arg(long)]
    pin: bool,
    /// Run inside this lease, whose token is in LESSOR_LEASE_TOKEN [env: LESSOR_LEASE_ID]
    #[arg(long, value_name = "ID")]
    lease: Option<String>,
    /// Send the job this signal, such as USR1, when notice of preemption comes
    #[arg(long, value_name = "SIGNAL", value_parser = signal)]
    preempt_signal: Option<Signal>,
    /// The time from TERM to KILL for whatever outlives the command or the lease
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = units::duration)]
    kill_after: Duration,
    #[command(flatten)]
    request: Request,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    connection: Connection,
}

const AFTER_HELP: &str = "\
Examples:
  lessor run -n 2 -- python train.py
  lessor run --share 10G --for 30m -- pytest
  lessor run --min-memory 80G --wait 10m -- ./serve.sh

The exit code is the command's own, or:
  121  no grant in time           124  the time in --for ran out   127  no such command
  122  the server is unavailable  125  any other failure of lessor
  123  the lease was lost         126  the command cannot be run";

/// How the shell started us, which is how the job must find things.
#[derive(Clone, Copy)]
struct Origin {
    front: Pid,
    group: Pid,
    signal_mask: SigSet,
}

impl Run {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        Ok(self.split().unwrap_or_else(Exit::after).pass_on())
    }

    fn split(&self) -> anyhow::Result<Exit> {
        // Better now than after an hour in the queue.
        job::look_for(&self.command[0])?;

        // If it is ignored, the kernel throws exit codes away.
        signals::restore_default(libc::SIGCHLD);
        let signal_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let origin = Origin { front: getpid(), group: getpgrp(), signal_mask };
        let is_childless = !tree::has_children();
        let (front_end, guardian_end) = UnixStream::pair()?;

        // SAFETY: no other thread has been started, so the child may do anything.
        match unsafe { fork() }.context("cannot start a process")? {
            ForkResult::Parent { child } => {
                drop(guardian_end);
                front::serve(front_end, child, is_childless)
            }
            ForkResult::Child => {
                drop(front_end);
                guardian::serve(self, origin, guardian_end);
                // SAFETY: it ends the process. Exit handlers could wait on a driver that hangs.
                unsafe { libc::_exit(0) }
            }
        }
    }
}

fn signal(name: &str) -> Result<Signal, &'static str> {
    let name = name.trim().to_ascii_uppercase();
    let signal = match name.parse::<i32>() {
        Ok(number) => Signal::try_from(number),
        Err(_) => format!("SIG{}", name.trim_start_matches("SIG")).parse(),
    };
    signal.map_err(|_| "name a signal, such as USR1 or TERM")
}
