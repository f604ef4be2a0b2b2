//! Every process below this one. As a subreaper we lose none, whatever group or session it joins.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::{Pid, getpid};

use crate::cli::output::{self, describe};
use crate::limits;

pub fn has_children() -> bool {
    let only_look = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    waitid(Id::All, only_look) != Err(Errno::ECHILD)
}

/// The children that have ended, stopped or continued since this was last asked.
pub fn reap() -> impl Iterator<Item = (Pid, ExitStatus)> {
    std::iter::from_fn(|| {
        let (mut status, changes) = (0, libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED);
        // SAFETY: it writes one integer. nix's own call loses a child that a real-time signal killed.
        let pid = unsafe { libc::waitpid(-1, &raw mut status, changes) };
        (pid > 0).then(|| (Pid::from_raw(pid), ExitStatus::from_raw(status)))
    })
}

/// `job` is reached even where `/proc` cannot be read.
pub fn signal_all(job: Option<Pid>, signals: &[Signal]) {
    let others = descendants().into_iter().filter(|&pid| Some(pid) != job);
    for pid in job.into_iter().chain(others) {
        for &signal in signals {
            // It may have ended since the list was made.
            let _ = kill(pid, signal);
        }
    }
}

/// Kills in rounds, since a process may fork while the list is being made.
pub async fn kill_all(mut job: Option<Pid>) {
    let (began, mut pause) = (Instant::now(), Duration::from_millis(1));
    while has_children() {
        if began.elapsed() > limits::DYING {
            let survivors = describe::list(descendants(), ", ");
            return output::warn(format_args!(
                "processes of the job cannot be killed: {survivors}"
            ));
        }
        signal_all(job.take(), &[Signal::SIGKILL]);
        tokio::time::sleep(pause).await;
        pause = limits::DYING_POLL.min(pause * 2);
        reap().for_each(drop);
    }
}

/// Parents come before their children, so that none lives to restart a child.
fn descendants() -> Vec<Pid> {
    // The `/proc` of another PID namespace would name strangers.
    if !fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == &*getpid().to_string()) {
        return Vec::new();
    }
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok())
            && let Some(parent) =
                fs::read(entry.path().join("stat")).ok().as_deref().and_then(parent)
        {
            children.entry(parent).or_default().push(Pid::from_raw(pid));
        }
    }
    let mut found = children.remove(&getpid()).unwrap_or_default();
    let mut visited = 0;
    while let Some(pid) = found.get(visited) {
        found.extend(children.remove(pid).unwrap_or_default());
        visited += 1;
    }
    found
}

/// From `pid (name) state parent …`, where the name may hold any bytes.
fn parent(stat: &[u8]) -> Option<Pid> {
    let fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    fields.split_whitespace().nth(1)?.parse().ok().map(Pid::from_raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_a_parent() {
        assert_eq!(parent(b"12 (a\xff) S 1 (b) R 34 12 12 0"), Some(Pid::from_raw(34)));
    }
}
