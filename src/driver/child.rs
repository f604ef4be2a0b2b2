//! Running this binary as a child that may hang or crash, and talking to it.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::prctl;
use nix::sys::signal::Signal;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Child;
use crate::limits;

/// Why a child gave no answer. Reads as the end of a sentence about the child.
#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("did not answer within {} s", .0.as_secs())]
    Silent(Duration),
    #[error("ended unexpectedly ({0})")]
    Ended(String),
    #[error("could not be started: {0}")]
    NotStarted(#[from] io::Error),
    #[error("was not started, since earlier ones are stuck in the driver and cannot be killed")]
    Crowded,
}

/// One end of a socket that carries a JSON value per line.
///
/// It is the child's standard input, because NVIDIA's libraries print to the other two.
pub struct Line(BufReader<UnixStream>);

impl Line {
    /// Makes this process a child that dies with the server, and gives its line to the server.
    pub fn to_server() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        // Fails unless standard input is a socket.
        socket.local_addr()?;
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        // `top` would say `exe`.
        prctl::set_name(c"lessor-driver")?;
        Ok(Self(BufReader::new(socket)))
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.0.get_ref().write_all(&encode(message))
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut text = String::new();
        self.0.read_line(&mut text)?;
        Ok(serde_json::from_str(&text)?)
    }

    /// A second handle, for another thread to write to or shut down.
    pub fn socket(&self) -> io::Result<UnixStream> {
        self.0.get_ref().try_clone()
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(message).expect("messages are plain data");
    bytes.push(b'\n');
    bytes
}

/// A running child, which is killed when this is dropped.
///
/// Linux also kills it when the *thread* that started it ends, so keep it on that thread.
pub struct Running {
    process: Option<process::Child>,
    pub line: Line,
}

impl Running {
    /// Starts `child`, whose CUDA sees the devices named in `visible`, or else all.
    pub fn start(child: Child, visible: Option<&str>) -> Result<Self, Trouble> {
        if census().stuck.len() >= limits::STUCK_CHILDREN {
            return Err(Trouble::Crowded);
        }
        let (ours, theirs) = UnixStream::pair()?;
        // Still this very program after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("lessor").args(["driver", child.name()]);
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        // Ctrl-C is for the server, which would take a child's death for a crash.
        command.process_group(0);
        match visible {
            Some(devices) => command.env("CUDA_VISIBLE_DEVICES", devices),
            None => command.env_remove("CUDA_VISIBLE_DEVICES"),
        };
        let mut census = census();
        let process = command.spawn()?;
        census.running += 1;
        Ok(Self { process: Some(process), line: Line(BufReader::new(ours)) })
    }

    /// The child's next message. After an error the child is of no more use.
    pub fn receive<T: DeserializeOwned>(&mut self, limit: Duration) -> Result<T, Trouble> {
        self.line.0.get_ref().set_read_timeout(Some(limit.max(Duration::from_millis(1))))?;
        self.line.receive().map_err(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Trouble::Silent(limit),
            _ => Trouble::Ended(self.kill().map_or(error.to_string(), |status| status.to_string())),
        })
    }

    /// How the child ended, unless it is stuck in the kernel.
    fn kill(&mut self) -> Option<process::ExitStatus> {
        let mut process = self.process.take()?;
        // It fails only if the child has ended already.
        let _ = process.kill();
        let deadline = Instant::now() + limits::CHILD_EXIT;
        let status = loop {
            match process.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(limits::CHILD_EXIT_POLL),
                outcome => break outcome.ok().flatten(),
            }
        };
        let mut census = census();
        census.running -= 1;
        census.stuck.extend(status.is_none().then_some(process));
        status
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Every child of this process, whoever started it.
struct Census {
    running: usize,
    /// Killed, and not yet gone.
    stuck: Vec<process::Child>,
}

fn census() -> MutexGuard<'static, Census> {
    static CENSUS: Mutex<Census> = Mutex::new(Census { running: 0, stuck: Vec::new() });
    let mut census = CENSUS.lock().unwrap_or_else(PoisonError::into_inner);
    census.stuck.retain_mut(|process| matches!(process.try_wait(), Ok(None)));
    census
}

/// Whether no child is left that could have a device open.
pub fn all_gone() -> bool {
    let census = census();
    census.running == 0 && census.stuck.is_empty()
}
