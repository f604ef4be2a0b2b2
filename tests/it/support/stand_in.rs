//! A scripted NVIDIA driver, so that the real driver code runs without a GPU.
//!
//! ```ignore
//! let driver = StandIn::new(Machine::nvswitch(8).with(|m| m.gpus[3].watchdog = true));
//! command.envs(driver.env());
//! driver.update(|m| m.gpus[0].compute.push(Process::new(4242, 20 << 10)));
//! driver.xid(&driver.uuid(1), 79);
//! ```
//!
//! The libraries are in `tests/stand_in`, whose README says how they behave.

mod gpu;
mod libraries;
mod machine;
mod script;
mod sysfs;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

pub use self::gpu::*;
pub use self::machine::*;

pub struct StandIn {
    folder: PathBuf,
    _removed_on_drop: Option<TempDir>,
    machine: Mutex<Machine>,
}

/// A call that changes something in the driver. `tests/stand_in/README.md` lists them.
#[derive(Debug)]
pub struct Call {
    pub pid: u32,
    /// Separated by spaces, with a UUID for each device.
    pub arguments: String,
}

impl StandIn {
    pub fn new(machine: Machine) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        let stand_in = Self { folder, _removed_on_drop: Some(temporary), machine: machine.into() };
        stand_in.update(|_| {});
        stand_in
    }

    /// For a test that calls the driver itself: runs the test again, in a process that has this one.
    pub fn in_process(machine: Machine, test: impl FnOnce(&Self)) {
        if let Some(folder) = env::var_os("STAND_IN_TEST") {
            let machine = machine.into();
            return test(&Self { folder: folder.into(), _removed_on_drop: None, machine });
        }
        let stand_in = Self::new(machine);
        let mut again = Command::new(env::current_exe().unwrap());
        again.args(["--exact", thread::current().name().unwrap()]).envs(stand_in.env());
        again.env("STAND_IN_TEST", &stand_in.folder).env_remove("CUDA_VISIBLE_DEVICES");
        let output = again.env_remove("CUDA_DEVICE_ORDER").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && report.contains(" 1 passed"), "{report}{errors}");
    }

    /// What makes a process, and its children, use this driver.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        [("LD_LIBRARY_PATH", "lib"), ("STAND_IN_SCRIPT", "script"), ("LESSOR_SYSFS", "sys")]
            .map(|(variable, name)| (variable, self.path(name).display().to_string()))
            .into()
    }

    /// Changes the machine at one stroke, for the next call of every process.
    ///
    /// As with the real driver, a process keeps the libraries and the list of devices that it had
    /// when it initialised; a GPU that is removed is lost to it.
    pub fn update(&self, change: impl FnOnce(&mut Machine)) {
        let mut machine = self.machine.lock().unwrap();
        change(&mut machine);
        libraries::install(&machine, &self.path("lib"));
        sysfs::write(&machine, &self.folder);
        fs::write(self.path("next"), script::of(&machine)).unwrap();
        fs::rename(self.path("next"), self.path("script")).unwrap();
    }

    /// Of the GPU that has this index now.
    pub fn uuid(&self, index: usize) -> String {
        self.machine.lock().unwrap().gpus[index].uuid.clone()
    }

    /// Raises an XID on a GPU or a MIG slice, once a live process listens for it.
    pub fn xid(&self, uuid: &str, code: u32) {
        let has_it = |gpu: &&Gpu| gpu.uuid == uuid || gpu.slices().iter().any(|it| it.uuid == uuid);
        let gpu = self.machine.lock().unwrap().gpus.iter().find(has_it).unwrap().uuid.clone();
        self.wait_until("a process listens for XIDs", || {
            let listeners = self.calls("nvmlDeviceRegisterEvents");
            listeners.iter().any(|call| call.arguments == gpu && self.has_device_open(call.pid))
        });
        let events = File::options().append(true).create(true).open(self.path("events"));
        events.unwrap().write_all(format!("{uuid} {code}\n").as_bytes()).unwrap();
    }

    /// Every call of a function so far, by any process. `stuck` gives the calls that hang or stall.
    pub fn calls(&self, function: &str) -> Vec<Call> {
        let record = fs::read_to_string(self.path("calls")).unwrap_or_default();
        let call = |line: &str| {
            let (pid, rest) = line.strip_suffix('\n')?.split_once(' ')?;
            let arguments = rest.strip_prefix(function)?.strip_prefix(' ')?.to_owned();
            Some(Call { pid: pid.parse().ok()?, arguments })
        };
        record.split_inclusive('\n').filter_map(call).collect()
    }

    /// The UUID of each context that exists now, sorted.
    pub fn contexts(&self) -> Vec<String> {
        let is_held = |path: &PathBuf| File::open(path).unwrap().try_lock_shared().is_err();
        let uuid = |path: PathBuf| path.file_stem().unwrap().display().to_string();
        let mut uuids: Vec<_> = entries(&self.path("contexts")).filter(is_held).map(uuid).collect();
        uuids.sort();
        uuids
    }

    /// The processes that have one of the driver's device files open.
    pub fn openers(&self) -> Vec<u32> {
        let calls = ["nvmlInit", "cuInit"].into_iter().flat_map(|function| self.calls(function));
        let mut pids: Vec<_> = calls.map(|call| call.pid).collect();
        pids.sort_unstable();
        pids.dedup();
        pids.retain(|&pid| self.has_device_open(pid));
        pids
    }

    /// Waits for something that the driver's traces show.
    pub fn wait_until(&self, what: &str, condition: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !condition() {
            assert!(Instant::now() < deadline, "waited a minute in vain until {what}");
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn has_device_open(&self, pid: u32) -> bool {
        let devices = self.path("dev");
        let mut open = entries(Path::new(&format!("/proc/{pid}/fd")));
        open.any(|descriptor| descriptor.read_link().is_ok_and(|file| file.starts_with(&devices)))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
