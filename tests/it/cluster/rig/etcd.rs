//! A real etcd.

use std::fs::File;
use std::net::IpAddr;
use std::process::{Child, Command};

use serde_json::Value;
use tempfile::TempDir;

use super::address;
use crate::support::until;

pub struct Etcd {
    pub url: String,
    command: Command,
    child: Child,
    /// What etcdctl needs to get in.
    pub ctl_args: Vec<String>,
    _folder: TempDir,
}

impl Etcd {
    pub fn start() -> Self {
        Self::start_with("http", address().ip(), &[], &[])
    }

    pub fn start_with(scheme: &str, host: IpAddr, args: &[&str], ctl_args: &[&str]) -> Self {
        let (url, folder) = (format!("{scheme}://{host}:2379"), tempfile::tempdir().unwrap());
        let mut command = Command::new("etcd");
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]).args(args);
        command.args(["--listen-peer-urls", &format!("http://{host}:2380")]);
        command.current_dir(&folder).stderr(File::create(folder.path().join("log")).unwrap());
        let child = command.spawn().expect("etcd is installed");
        let ctl_args = ctl_args.iter().map(|&arg| arg.into()).collect();
        let etcd = Self { url, command, child, ctl_args, _folder: folder };
        until("etcd answers", || etcd.try_ctl("get x").is_some());
        etcd
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }

    #[track_caller]
    pub fn ctl(&self, line: &str) -> String {
        self.try_ctl(line).unwrap_or_else(|| panic!("etcdctl {line} failed"))
    }

    #[track_caller]
    pub fn put(&self, key: &str, value: &str) {
        self.run(["put", key, value]).expect("etcd takes the value");
    }

    pub fn revision(&self) -> u64 {
        let reply: Value = serde_json::from_str(&self.ctl("get x -w json")).unwrap();
        reply["header"]["revision"].as_u64().unwrap()
    }

    fn try_ctl(&self, line: &str) -> Option<String> {
        self.run(line.split(' '))
    }

    fn run<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Option<String> {
        let mut etcdctl = Command::new("etcdctl");
        etcdctl.args(["--endpoints", &self.url]).args(&self.ctl_args).args(args);
        let output = etcdctl.output().expect("etcdctl is installed");
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.kill();
    }
}
