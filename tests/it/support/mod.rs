//! What the tests share: the real binary, calls to it, and a driver for it.

mod http;
mod rig;
mod server;
pub mod stand_in;

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::http::{Api, Reply};
pub use self::rig::Rig;
pub use self::server::{Launch, Server};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The binary, with none of the `LESSOR_` and `CUDA_` settings of whoever runs the tests.
pub fn lessor() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lessor"));
    for (name, _) in std::env::vars_os() {
        if ["LESSOR_", "CUDA_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Waits until `look` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Waits until `holds`.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// One field of each object in a list.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().expect("a list").iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}
