//! The real driver code against the stand-in: who is on a device, and whether it works.

mod driver;
mod faults;
mod holders;
mod maintenance;
mod mig;
mod occupancy;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::unistd::Uid;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::stand_in::Process;
use crate::support::{Rig, column, text};

/// A real process that has a GPU's device file open, as far as `/proc` can tell.
struct Job {
    child: Child,
    _folder: TempDir,
}

impl Job {
    fn start(name: &str, lease: Option<&Value>) -> Self {
        Self::start_as(Uid::current().as_raw(), name, lease)
    }

    fn start_as(uid: u32, name: &str, lease: Option<&Value>) -> Self {
        let for_anyone = Permissions::from_mode(0o755);
        let folder = tempfile::Builder::new().permissions(for_anyone).tempdir().unwrap();
        // The kernel names a process after the file that was run.
        let program = folder.path().join(name);
        symlink(fs::canonicalize("/bin/sh").unwrap(), &program).unwrap();
        let mut command = Command::new(program);
        command.uid(uid).args(["-c", "read until_the_test_ends", "--password=hunter2"]);
        command.stdin(Stdio::piped()).stdout(File::create(folder.path().join("nvidia0")).unwrap());
        command.env("LESSOR_LEASE_ID", lease.map_or("", |lease| text(&lease["id"])));
        Self { child: command.spawn().unwrap(), _folder: folder }
    }

    fn holding(&self, memory_mib: u64) -> Process {
        Process::new(self.child.id(), memory_mib)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn statuses(rig: &Rig) -> Value {
    column(&rig.each("health"), "status")
}
