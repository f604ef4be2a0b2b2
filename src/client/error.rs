//! What can go wrong with a call.

use std::io;

use crate::wire::{Lease, Problem, ProblemCode};

/// The outcome of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server said no. Match on the problem's `code`.
    #[error(transparent)]
    Refused(Box<Problem>),
    /// No answer came, so the server may or may not have acted.
    #[error("cannot reach the server at {address}: {cause}")]
    #[non_exhaustive]
    Unreachable {
        /// Where it was sought.
        address: String,
        /// What happened instead.
        cause: io::Error,
    },
    /// What answered does not speak this API, such as a proxy or another program on the port.
    #[error("{address} did not answer as a lessor server does (HTTP {status}): {detail}")]
    #[non_exhaustive]
    Unexpected {
        /// Who answered.
        address: String,
        /// The HTTP status.
        status: u16,
        /// What is wrong with the answer.
        detail: String,
    },
    /// The lease that was awaited is over.
    #[error("the lease was {}: {}", .0.state, .0.end_reason.as_deref().unwrap_or("it has ended"))]
    Ended(Box<Lease>),
    /// A setting or an argument cannot be used, and nothing was sent.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The server's code, if it refused.
    pub fn code(&self) -> Option<ProblemCode> {
        match self {
            Self::Refused(problem) => Some(problem.code),
            _ => None,
        }
    }

    /// Whether the server, or the way to it, is out of order in a way that may pass by itself.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused(problem) => problem.code == ProblemCode::Unavailable,
            Self::Unreachable { .. } => true,
            Self::Unexpected { status, .. } => matches!(status, 502..=504),
            Self::Ended(_) | Self::Invalid(_) => false,
        }
    }
}

/// The layers above the cause only repeat that a request failed.
pub(crate) fn root_cause(error: &reqwest::Error) -> io::Error {
    if error.is_timeout() {
        return io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time");
    }
    let mut cause: &dyn std::error::Error = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    let kind = cause.downcast_ref().map_or(io::ErrorKind::Other, io::Error::kind);
    io::Error::new(kind, cause.to_string())
}
