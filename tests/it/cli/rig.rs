//! Commands whose output can be read while they run.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Launch, Server, eventually, lessor, text, until};

/// For a script: waits until the test calls [`Running::let_end`], or has itself ended.
pub const LINGER: &str = "while [ -e out ] && [ ! -e end ]; do sleep 0.05; done";

pub fn one_gpu() -> Server {
    Launch::simulating(json!({"devices": [{"name": "Only", "memory_mib": 24_000}]})).start()
}

/// `lessor` with these words.
pub fn command(server: &Server, words: &str) -> Command {
    let mut command = server.client();
    command.args(words.split_whitespace());
    command
}

/// `lessor run OPTIONS -- sh -c SCRIPT`, under way.
pub fn job(server: &Server, options: &str, script: &str) -> Running {
    Running::start(
        command(server, "run").args(options.split_whitespace()).args(["--", "sh", "-c", script]),
    )
}

/// What a command that must succeed prints.
#[track_caller]
pub fn ask(server: &Server, words: &str) -> String {
    Running::start(&mut command(server, words)).succeeds()
}

#[track_caller]
pub fn ask_json(server: &Server, words: &str) -> Value {
    serde_json::from_str(&ask(server, &format!("{words} --json"))).unwrap()
}

/// What a command that must fail says.
#[track_caller]
pub fn refused(server: &Server, words: &str, code: i32) -> String {
    Running::start(&mut command(server, words)).exits(code)
}

/// A shell in which `lessor` is the binary, pointed at `server`.
pub fn shell(server: &Server) -> Command {
    let client = server.client();
    let folder = Path::new(lessor().get_program()).parent().unwrap().display().to_string();
    let mut shell = Command::new("sh");
    for (name, value) in client.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    shell
}

pub fn live(server: &Server) -> Vec<Value> {
    server.read("/leases")["leases"].as_array().unwrap().clone()
}

pub fn newest(server: &Server) -> Value {
    server.read("/leases?state=all&order=newest")["leases"][0].take()
}

pub fn revoke(server: &Server, lease: &Value) {
    server.delete(&format!("/leases/{}?force=true", text(&lease["id"]))).expect(200);
}

/// Returns once the lease has been renewed after this call.
#[track_caller]
pub fn await_renewal(server: &Server, lease: &Value) {
    let deadline = || {
        let lease = server.reread(lease);
        assert_eq!(lease["state"], "active");
        text(&lease["expires_at"]).parse::<jiff::Timestamp>().unwrap()
    };
    let before = deadline();
    until("the lease is renewed", || deadline().duration_since(before).as_millis() > 500);
}

/// A process's state letter, unless it is dead.
pub fn state(pid: Pid) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next().filter(|state| !matches!(state, 'Z' | 'X'))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    let squeezed = Vec::from_iter(text.split_whitespace()).join(" ");
    for part in parts {
        assert!(squeezed.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Whoever started the tests may have ignored some, and a shell cannot trap those.
pub fn with_default_signals(command: &mut Command) -> &mut Command {
    let reset = || {
        for kind in Signal::iterator() {
            // SAFETY: the default action runs none of our code.
            let _ = unsafe { signal(kind, SigHandler::SigDfl) };
        }
        Ok(())
    };
    // SAFETY: `reset` makes system calls alone.
    unsafe { command.pre_exec(reset) }
}

/// In a folder and a process group of its own. Killed when dropped.
pub struct Running {
    child: Child,
    folder: TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        command.current_dir(&folder).stdin(Stdio::null()).stdout(file("out")).stderr(file("err"));
        Self { child: with_default_signals(command).process_group(0).spawn().unwrap(), folder }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn out(&self) -> String {
        fs::read_to_string(self.path("out")).unwrap()
    }

    pub fn err(&self) -> String {
        fs::read_to_string(self.path("err")).unwrap()
    }

    /// Waits for `text` on either stream.
    #[track_caller]
    pub fn says(&self, text: &str) {
        until(&format!("it says {text:?}"), || {
            let is_alive = state(self.pid()).is_some();
            let has_said = (self.out() + &self.err()).contains(text);
            assert!(has_said || is_alive, "it ended without {text:?}");
            has_said
        });
    }

    /// Waits for a line `pids A B …` and gives the numbers.
    #[track_caller]
    pub fn pids(&self) -> Vec<Pid> {
        self.says("pids ");
        let out = self.out();
        let line = out.lines().find_map(|line| line.strip_prefix("pids ")).unwrap();
        line.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
    }

    pub fn let_end(&self) {
        fs::write(self.path("end"), "").unwrap();
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the command ends", || self.child.try_wait().unwrap())
    }

    /// Gives its standard output.
    #[track_caller]
    pub fn succeeds(&mut self) -> String {
        self.exits(0);
        self.out()
    }

    /// Gives its standard error.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> String {
        assert_eq!(self.wait().code(), Some(code));
        self.err()
    }

    #[track_caller]
    pub fn dies_by(&mut self, signal: Signal) {
        assert_eq!(self.wait().signal(), Some(signal as i32));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("A command printed:\n{}\nand said:\n{}", self.out(), self.err());
        }
    }
}
