//! The process that the shell knows. It passes signals in and the job's ending out.

use std::os::unix::net::UnixStream;

use anyhow::bail;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, getpid};

use super::exit::Exit;
use super::line::{Line, Message};
use super::tree;
use crate::cli::connection::block_on;
use crate::cli::signals::{self, Signals};

/// `is_childless`: `exec lessor run` can inherit children, which are not ours to kill.
pub fn serve(socket: UnixStream, guardian: Pid, is_childless: bool) -> anyhow::Result<Exit> {
    if is_childless {
        prctl::set_child_subreaper(true)?;
    }
    let others = [Signal::SIGWINCH, Signal::SIGCONT, Signal::SIGCHLD];
    let passed_on = SigSet::from_iter(signals::ENDING.into_iter().chain(others));
    passed_on.thread_set_mask()?;

    block_on(async {
        let signals = Signals::new(&(passed_on | Signal::SIGTSTP))?;
        let exit = relay(Line::new(socket)?, &signals, guardian).await?;
        // Waiting adds the job's CPU time and memory to ours, for `time` to see.
        let _ = waitpid(guardian, None);
        if let Some(exit) = exit {
            return Ok(exit);
        }
        if is_childless {
            tree::kill_all(None).await;
        }
        bail!(
            "the process that held the lease was killed, and the job with it; the lease will expire"
        )
    })?
}

async fn relay(mut line: Line, signals: &Signals, guardian: Pid) -> anyhow::Result<Option<Exit>> {
    loop {
        tokio::select! {
            // A Ctrl-C that came before the grant must be heard before the job starts.
            biased;
            received = signals.next() => match received? {
                // A container's first process inherits every orphan in it.
                (Signal::SIGCHLD, _) if getpid().as_raw() == 1 => tree::reap().for_each(drop),
                (Signal::SIGCHLD, _) => {}
                // The guardian wakes us when the job has woken.
                (_, details) if details.ssi_pid.cast_signed() == guardian.as_raw() => {}
                // Ctrl-Z has reached the job. We might be stopped before we could say so, and
                // would then stop it again after `fg`.
                (Signal::SIGTSTP, details) if details.ssi_code == libc::SI_KERNEL => {}
                (signal, _) => line.send(Message::Signal(signal)).await,
            },
            message = line.receive() => match message {
                Some(Message::Ready) => {
                    // From now on we stop only if the job does.
                    SigSet::from(Signal::SIGTSTP).thread_block()?;
                    line.send(Message::Go).await;
                }
                Some(Message::End(exit)) => return Ok(Some(exit)),
                _ => return Ok(None),
            },
        }
    }
}
