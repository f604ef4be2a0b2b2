//! Who is behind a pid that the driver lists.
//!
//! The driver may count in another PID namespace, where the same number is some other process.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;
use std::{fs, thread};

use nix::unistd::User;

use crate::health::Process;
use crate::limits;

/// Looks on other threads: `/proc` waits for a stuck process, and a user's name for LDAP.
#[derive(Default)]
pub struct Owners(HashMap<u32, Inquiry>);

struct Inquiry {
    owner: Option<Owner>,
    pending: Option<Receiver<Option<Owner>>>,
    asked: Instant,
    listed: Instant,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Owner {
    uid: Option<u32>,
    user: Option<String>,
    command: Option<String>,
    lease_id: Option<uuid::Uuid>,
}

impl Owners {
    /// Fills in what is known of the process.
    pub fn name(&mut self, process: &mut Process) {
        let (pid, now) = (process.pid, Instant::now());
        // A pid that was off the list for a while may be a new process.
        self.0.retain(|_, inquiry| now - inquiry.listed < limits::TICK * 3);
        let inquiry = self.0.entry(pid).or_insert_with(|| {
            let pending = inquire(pid);
            let answer = pending.recv_timeout(limits::OWNER_WAIT);
            let pending = answer.is_err().then_some(pending);
            Inquiry { owner: answer.ok().flatten(), pending, asked: now, listed: now }
        });
        inquiry.listed = now;
        match inquiry.pending.as_ref().map(Receiver::try_recv) {
            Some(Ok(owner)) => {
                // A dying process has closed its files, and is still who it was.
                inquiry.owner = owner.or(inquiry.owner.take());
                inquiry.pending = None;
            }
            None if now - inquiry.asked > limits::OWNER_AGE => {
                (inquiry.pending, inquiry.asked) = (Some(inquire(pid)), now);
            }
            _ => {}
        }
        Owner {
            uid: process.uid,
            user: process.user,
            command: process.command,
            lease_id: process.lease_id,
        } = inquiry.owner.clone().unwrap_or_default();
    }
}

fn inquire(pid: u32) -> Receiver<Option<Owner>> {
    let (answer, pending) = mpsc::channel();
    thread::spawn(move || answer.send(owner_of(pid)));
    pending
}

fn owner_of(pid: u32) -> Option<Owner> {
    let folder = PathBuf::from(format!("/proc/{pid}"));
    let status = String::from_utf8_lossy(&fs::read(folder.join("status")).ok()?).into_owned();
    let number = |name: &str| -> Option<u32> {
        let line = status.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse().ok()
    };
    // A thread's id has a folder too, and the helper has the GPUs open without using them.
    if number("Tgid:") != Some(pid) || pid == std::process::id() || !uses_a_gpu(&folder) {
        return None;
    }
    let uid = number("Uid:");
    Some(Owner {
        uid,
        user: uid.and_then(|uid| User::from_uid(uid.into()).ok()?).map(|user| user.name),
        command: command(&folder),
        lease_id: strings(&folder.join("environ"))
            .iter()
            .find_map(|variable| variable.strip_prefix("LESSOR_LEASE_ID=")?.parse().ok()),
    })
}

fn uses_a_gpu(process: &Path) -> bool {
    /// `PROC_PID_INIT_INO` in the kernel.
    const FIRST_PID_NAMESPACE: u64 = 0xEFFF_FFFC;

    let is_gpu = |file: PathBuf| {
        let minor = file.file_name().and_then(|name| name.to_str()?.strip_prefix("nvidia"));
        minor.is_some_and(|minor| minor.parse::<u8>().is_ok())
    };
    let files = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
    let mut targets = files.filter_map(|file| fs::read_link(file.path()).ok()).peekable();
    if targets.peek().is_some() {
        return targets.any(is_gpu);
    }
    // Only root sees another user's files. Outside any container, the driver's pids are ours.
    fs::metadata("/proc/self/ns/pid").is_ok_and(|ours| ours.ino() == FIRST_PID_NAMESPACE)
}

/// The kernel keeps 15 bytes of the name; the first argument may have the rest.
fn command(process: &Path) -> Option<String> {
    let short = strings(&process.join("comm")).first()?.trim_end().to_owned();
    let arguments = strings(&process.join("cmdline"));
    let program = arguments.first().and_then(|first| first.split(' ').next()?.rsplit('/').next());
    let whole = program.filter(|whole| short.len() == 15 && whole.starts_with(&short));
    let name = whole.unwrap_or(&short).chars().take(limits::COMMAND_CHARS);
    Some(name.map(|c| if c.is_control() { '?' } else { c }).collect())
}

fn strings(file: &Path) -> Vec<String> {
    let bytes = fs::read(file).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
}
