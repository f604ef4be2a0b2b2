//! What a waiter sees: one line that is redrawn on a terminal, and a line per change in a log.

use std::io::{Write, stderr};
use std::time::Instant;

use nix::unistd::{Pid, tcgetpgrp};

use super::output::{self, clip, describe, paint, printable, style, terminal_width};
use super::units::Span;
use crate::client::Standing;
use crate::wire::{Lease, WaitCode};

const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    group: Pid,
    began: Instant,
    /// The position, the kind of reason, and whether the server was away.
    shown: Option<(u32, WaitCode, bool)>,
    is_drawn: bool,
}

impl Progress {
    pub fn new(group: Pid) -> Self {
        Self { group, began: Instant::now(), shown: None, is_drawn: false }
    }

    pub fn reason(standing: &Standing) -> String {
        match (&standing.trouble, &standing.lease.queue) {
            (Some(trouble), _) => printable(trouble),
            (None, Some(place)) => printable(&place.reason),
            (None, None) => "it is still queued".to_owned(),
        }
    }

    pub fn show(&mut self, standing: &Standing) {
        let Some(place) = &standing.lease.queue else { return };
        let mut text =
            format!("#{} in the queue for {}", place.position, Span(self.began.elapsed()));
        if let Some(start) = place.starts_by {
            text += &format!(", starts within {}", describe::until(start));
        }
        text += &format!(": {}", Self::reason(standing));

        let gist = Some((place.position, place.code, standing.trouble.is_some()));
        let is_news = std::mem::replace(&mut self.shown, gist) != gist;
        if !output::can_redraw(stderr()) {
            if is_news {
                output::note(text);
            }
        } else if self.has_terminal() {
            // A line that wraps cannot be redrawn.
            let room = terminal_width(stderr()).unwrap_or(80).saturating_sub("lessor:  ".len());
            let _ = stderr().write_all(ERASE_LINE.as_bytes());
            let _ = write!(
                anstream::stderr(),
                "{} {}",
                paint(style::FAINT, "lessor:"),
                clip(&text, room)
            );
            self.is_drawn = true;
        }
    }

    pub fn finish(&mut self, lease: &Lease) {
        self.erase();
        if self.shown.is_some() {
            let (gpus, waited) = (describe::gpus(&lease.devices), Span(self.began.elapsed()));
            output::note(format_args!("got {gpus} after {waited}"));
        }
    }

    /// In the background, the line belongs to the shell's prompt.
    fn has_terminal(&self) -> bool {
        tcgetpgrp(stderr()).ok().is_none_or(|foreground| foreground == self.group)
    }

    fn erase(&mut self) {
        if std::mem::take(&mut self.is_drawn) && self.has_terminal() {
            let _ = stderr().write_all(ERASE_LINE.as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.erase();
    }
}
