//! Signals, read from a descriptor.
//!
//! No handler is ever installed, so a job inherits exactly what we did, `nohup` included.

#![allow(unsafe_code)]

use std::io;
use std::process::ExitCode;

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use tokio::io::unix::AsyncFd;

/// Those that people and schedulers send, and that end a process which does not handle them.
pub const ENDING: [Signal; 8] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGABRT,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
    Signal::SIGTERM,
];

pub struct Signals(AsyncFd<SignalFd>);

impl Signals {
    /// Receives those of `signals` that every thread blocks.
    pub fn new(signals: &SigSet) -> io::Result<Self> {
        let descriptor = descriptor(signals)?;
        // SAFETY: a `SignalFd` owns its descriptor, and never changes it.
        Ok(Self(unsafe { AsyncFd::register(descriptor) }?))
    }

    pub async fn next(&self) -> io::Result<(Signal, siginfo)> {
        let read = |descriptor: &SignalFd| {
            descriptor.read_signal()?.ok_or_else(|| io::ErrorKind::WouldBlock.into())
        };
        let details = self.0.async_io(tokio::io::Interest::READABLE, read).await?;
        Ok((Signal::try_from(details.ssi_signo.cast_signed())?, details))
    }
}

/// Whether any of `signals`, which are blocked, was pending. None is afterwards.
pub fn take_pending(signals: &SigSet) -> io::Result<bool> {
    Ok(descriptor(signals)?.count() > 0)
}

fn descriptor(signals: &SigSet) -> nix::Result<SignalFd> {
    SignalFd::with_flags(signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)
}

/// Whether `signal` would have ended this process, had it not been blocked.
pub fn would_end_us(signal: Signal) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only fills it in.
    let handler = unsafe {
        let mut action = std::mem::zeroed::<libc::sigaction>();
        libc::sigaction(signal as i32, std::ptr::null(), &raw mut action);
        action.sa_sigaction
    };
    ENDING.contains(&signal) && handler != libc::SIG_IGN
}

pub fn restore_default(signal: i32) {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Ends this process by `signal`, which is how a shell knows to leave a loop on Ctrl-C.
///
/// Returns only in a container's first process, which no such signal can end.
pub fn die_by(signal: i32) -> ExitCode {
    // Our core would overwrite the job's.
    let _ = prctl::set_dumpable(false);
    restore_default(signal);
    let mut others = SigSet::all();
    match Signal::try_from(signal) {
        Ok(signal) => others.remove(signal),
        Err(_) => others.clear(),
    }
    let _ = others.thread_set_mask();
    // SAFETY: it takes any number.
    unsafe { libc::raise(signal) };
    u8::try_from(128 + signal).map_or(ExitCode::FAILURE, ExitCode::from)
}
