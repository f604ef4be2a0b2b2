//! Telling a signal to the front from a signal to its whole group.
//!
//! The first must be passed on. The second has reached the job already, and many jobs take a second
//! INT or TERM to mean "skip the checkpoint". The kernel does not say which it was, so one more
//! process sits in the group with every signal blocked, and is asked whether it has the signal too.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::Context;
use clap::Args;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::socket::{MsgFlags, send};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::Origin;
use crate::cli::signals;
use crate::limits;

/// A question is a signal's number, or this. The witness forgets what it is asked about.
const ANY_SIGNAL: u8 = 0;

/// Killed when dropped.
pub struct Witness {
    pub pid: Pid,
    socket: UnixStream,
}

impl Witness {
    /// It inherits the guardian's blocked signals.
    pub fn start(origin: Origin) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(limits::WITNESS_ANSWER))?;
        // Under our name it would get the signal of `pkill lessor`, which the job does not.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("signal").arg("witness");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        if let Some(group) = origin.nameable_group() {
            command.process_group(group.as_raw());
        }
        Ok(Self { pid: Pid::from_raw(command.spawn()?.id().cast_signed()), socket })
    }

    /// Linux signals a group's newest members first, so the witness has it before the front does.
    pub fn has_received(&self, signal: Signal) -> bool {
        ask(&self.socket, signal as u8)
    }

    /// For the job to call between joining the group and its `exec`, so that the witness vouches
    /// for no signal that the job missed, and misses none that the job could handle.
    pub fn forgetter(&self) -> io::Result<impl Fn() + Send + Sync + use<>> {
        let socket = self.socket.try_clone()?;
        Ok(move || _ = ask(&socket, ANY_SIGNAL))
    }
}

fn ask(mut socket: &UnixStream, question: u8) -> bool {
    let mut answer = [0];
    let sent = send(socket.as_raw_fd(), &[question], MsgFlags::MSG_NOSIGNAL);
    if sent.is_err() || socket.read_exact(&mut answer).is_err() {
        // A late answer would pass for that of the next question.
        let _ = socket.shutdown(Shutdown::Both);
    }
    answer != [0]
}

impl Drop for Witness {
    fn drop(&mut self) {
        if waitpid(self.pid, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive) {
            let _ = kill(self.pid, Signal::SIGKILL).and_then(|()| waitpid(self.pid, None));
        }
    }
}

/// Tell `lessor run` which signals its job's process group has received
#[derive(Args)]
pub struct Testify;

impl Testify {
    pub fn run(self) -> anyhow::Result<()> {
        let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.local_addr().ok().context("only `lessor run` runs this command")?;
        prctl::set_name(c"signal-witness")?;
        let mut question = [0];
        while socket.read(&mut question)? == 1 {
            let asked = match question {
                [ANY_SIGNAL] => SigSet::all(),
                [number] => Signal::try_from(i32::from(number))?.into(),
            };
            socket.write_all(&[signals::take_pending(&asked)?.into()])?;
        }
        Ok(())
    }
}
