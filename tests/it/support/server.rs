//! `lessor serve`, in a folder and on a loopback address of its own.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

use super::{Api, eventually, lessor, text, until};

/// How a server is to be started.
pub struct Launch {
    folder: TempDir,
    /// An address to itself, so that no other test takes its port during a restart.
    listen: String,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
}

/// Killed when dropped. Calls go through [`Api`].
pub struct Server {
    pub launch: Launch,
    child: Child,
    api: Api,
}

impl Launch {
    /// With whatever driver the environment leads to.
    pub fn new() -> Self {
        let host = Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255));
        let folder = tempfile::tempdir().unwrap();
        Self { folder, listen: format!("{host}:0"), args: Vec::new(), env: Vec::new() }
    }

    pub fn demo() -> Self {
        Self::new().args(["--simulate", "demo"])
    }

    /// The snapshot is `machine.json` in the server's folder.
    pub fn simulating(snapshot: Value) -> Self {
        Self::new().file("--simulate", "machine.json", &snapshot.to_string())
    }

    pub fn config(self, toml: &str) -> Self {
        self.file("--config", "lessor.toml", toml)
    }

    pub fn listen(self, address: &str) -> Self {
        Self { listen: address.into(), ..self }
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn envs<K: Into<OsString>, V: Into<OsString>>(
        mut self,
        env: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        self.env.extend(env.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// A name in the server's folder. Its state is in `state`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self) -> Command {
        let mut command = lessor();
        command.args(["serve", "--log-format", "json", "--listen", &self.listen, "--state-dir"]);
        command.arg(self.path("state")).args(&self.args).envs(self.env.iter().cloned());
        command
    }

    /// Returns once it listens. A real driver may still be starting: see [`Server::ready`].
    #[track_caller]
    pub fn start(mut self) -> Server {
        let (child, api) = self.spawn();
        Server { launch: self, child, api }
    }

    /// What a server that must not start says.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let mut child = self.command().stderr(Stdio::piped()).spawn().unwrap();
        let status = eventually("the server refuses to start", || child.try_wait().unwrap());
        let said = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
        assert!(!status.success() && !said.contains("panicked"), "{said}");
        said
    }

    /// Since the last start.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    fn file(self, flag: &str, name: &str, content: &str) -> Self {
        let path = self.path(name);
        fs::write(&path, content).unwrap();
        self.args([flag.as_ref(), path.as_os_str()])
    }

    #[track_caller]
    fn spawn(&mut self) -> (Child, Api) {
        let log = File::create(self.path("log")).unwrap();
        let mut child = self.command().stdin(Stdio::null()).stderr(log).spawn().unwrap();
        let url = eventually("the server listens", || {
            assert!(child.try_wait().unwrap().is_none(), "the server ended: {}", self.log());
            let log = self.log();
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            Some(text(&lines.find(|line| line["message"] == "listening")?["url"]).to_owned())
        });
        self.listen = url.rsplit('/').next().unwrap().to_owned();
        (child, Api::new(url))
    }
}

impl Server {
    #[track_caller]
    pub fn demo() -> Self {
        Launch::demo().start()
    }

    /// Waits until it can grant.
    #[track_caller]
    pub fn ready(self) -> Self {
        until("the server is ready", || self.get("/readyz").status == 200);
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The binary, pointed at this server.
    pub fn client(&self) -> Command {
        let mut command = lessor();
        command.env("LESSOR_URL", &self.url);
        command
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid().cast_signed()), signal).unwrap();
    }

    /// With SIGTERM.
    #[track_caller]
    pub fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        eventually("the server stops", || self.child.try_wait().unwrap())
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Kills it if it runs, and starts it again on the same address.
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        (self.child, self.api) = self.launch.spawn();
    }
}

impl Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The log of {}:\n{}", self.url, self.launch.log());
        }
    }
}
