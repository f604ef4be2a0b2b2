//! Telling the user what went wrong, and what to do next.

use std::io::{self, ErrorKind};

use super::output::{describe, say, style, translate};
use crate::client::Error;
use crate::wire::{Problem, ProblemCode};

pub fn report(error: &anyhow::Error) {
    let text = format!("{error:#}");
    let Some(error) = error.downcast_ref::<Error>() else {
        // Our own errors may run to several lines.
        let mut lines = text.lines();
        say(style::BAD, "lessor:", lines.next().unwrap_or_default());
        return lines.for_each(|line| say(style::PLAIN, " ", line));
    };
    say(style::BAD, "lessor:", translate(&text));
    if let Error::Refused(problem) = error {
        rejections(problem).for_each(|line| say(style::PLAIN, " ", line));
    }
    if let Some(remedy) = remedy(error) {
        say(style::PLAIN, " ", remedy);
    }
}

/// Whether the reader of our output has left, as `head` does.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == ErrorKind::BrokenPipe)
}

/// What the error's own words leave out.
pub fn remedy(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::Unreachable { cause, .. } => match cause.kind() {
            ErrorKind::ConnectionRefused | ErrorKind::NotFound => {
                "Start one with `lessor serve` (add `--simulate demo` to try it without a GPU), \
                 or name another with --url or LESSOR_URL."
            }
            ErrorKind::PermissionDenied => "Ask an admin for the right to write to that socket.",
            _ if cause.to_string().contains("certificate") => {
                "Use the name on the server's certificate, and give a private CA in --ca-cert or \
                 LESSOR_CA_CERT."
            }
            _ => {
                "Check the address in --url or LESSOR_URL, http against https included, and that \
                 the server is running."
            }
        },
        Error::Unexpected { .. } => "Check the address in --url or LESSOR_URL.",
        Error::Refused(problem) => match problem.code {
            ProblemCode::Unauthenticated if !problem.detail.contains("LESSOR_TOKEN") => {
                "The command line sends the token in LESSOR_TOKEN."
            }
            ProblemCode::Busy => "`lessor status` shows who has the GPUs.",
            _ => return None,
        },
        Error::Ended(_) | Error::Invalid(_) => return None,
    })
}

/// A line for each reason, with the devices that it applies to.
fn rejections(problem: &Problem) -> impl Iterator<Item = String> {
    let rejected = problem.rejected.as_deref().unwrap_or_default();
    describe::by_reason(rejected).into_iter().map(|(gpus, reason)| format!("{gpus}: {reason}"))
}
