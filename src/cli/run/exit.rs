//! How `lessor run` ends.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use super::job::NotStarted;
use crate::cli::output::describe;
use crate::cli::waiting::OutOfPatience;
use crate::cli::{failure, signals};
use crate::client::Error;
use crate::limits;
use crate::time::seconds;
use crate::wire::{Lease, LeaseState, ProblemCode};

// Programs leave this range to wrappers, and the last four mean what they do for timeout(1).
const NOT_GRANTED: u8 = 121;
const UNAVAILABLE: u8 = 122;
const LEASE_LOST: u8 = 123;
const TIME_IS_UP: u8 = 124;
pub const FAILED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NO_SUCH_COMMAND: u8 = 127;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(u8),
}

impl Exit {
    pub fn like(status: ExitStatus) -> Self {
        let byte = |number: Option<i32>| u8::try_from(number?).ok();
        let exit = byte(status.code()).map(Self::Code);
        exit.or(byte(status.signal()).map(Self::Signal)).unwrap_or(Self::Code(FAILED))
    }

    /// Reports a failure of our own.
    pub fn after(error: anyhow::Error) -> Self {
        failure::report(&error);
        Self::Code(match (error.downcast_ref::<Error>(), error.downcast_ref::<NotStarted>()) {
            (_, Some(failure)) if failure.cause.kind() == ErrorKind::NotFound => NO_SUCH_COMMAND,
            (_, Some(_)) => CANNOT_RUN,
            _ if error.is::<OutOfPatience>() => NOT_GRANTED,
            (Some(Error::Ended(lease)), _) if lease.granted_at.is_none() => NOT_GRANTED,
            (Some(Error::Ended(lease)), _) => return Self::on_losing(lease),
            (Some(error), _) => match error.code() {
                Some(ProblemCode::Busy) => NOT_GRANTED,
                Some(ProblemCode::LeaseEnded) => LEASE_LOST,
                _ if error.is_transient() => UNAVAILABLE,
                _ => FAILED,
            },
            (None, None) => FAILED,
        })
    }

    pub fn on_losing(lease: &Lease) -> Self {
        let held = lease
            .granted_at
            .zip(lease.ended_at)
            .map(|(grant, end)| describe::between(grant, end).0);
        // The deadline is kept on another clock than these times, so they may be a hair short.
        let ran_its_time = held
            .zip(lease.request.max_duration_s)
            .is_some_and(|(held, limit)| held + limits::CLOCK_STEP > seconds(limit));
        Self::Code(if lease.state == LeaseState::Expired && ran_its_time {
            TIME_IS_UP
        } else {
            LEASE_LOST
        })
    }

    pub fn pass_on(self) -> ExitCode {
        match self {
            Self::Code(code) => code.into(),
            Self::Signal(signal) => signals::die_by(signal.into()),
        }
    }
}
