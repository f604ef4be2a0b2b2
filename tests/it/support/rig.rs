//! A real server on the stand-in driver.

use std::ops::{Deref, DerefMut};

use serde_json::Value;

use super::stand_in::{Machine, StandIn};
use super::{Launch, Server, column, eventually, text};

pub struct Rig {
    /// First, so that it ends while its driver is still there.
    server: Server,
    pub driver: StandIn,
}

impl Rig {
    /// Returns once it can grant.
    #[track_caller]
    pub fn start(machine: Machine) -> Self {
        Self::launch(Launch::new(), machine).ready()
    }

    /// Returns once it listens.
    #[track_caller]
    pub fn launch(launch: Launch, machine: Machine) -> Self {
        let driver = StandIn::new(machine);
        Self { server: launch.envs(driver.env()).start(), driver }
    }

    #[track_caller]
    pub fn ready(self) -> Self {
        Self { server: self.server.ready(), ..self }
    }

    #[track_caller]
    pub fn restarted(mut self) -> Self {
        self.server.restart();
        self.ready()
    }

    /// Waits until `/readyz` gives this cause, and returns all that it says.
    #[track_caller]
    pub fn unready(&self, cause: &str) -> String {
        eventually(&format!("/readyz says {cause:?}"), || {
            let reply = self.get("/readyz");
            reply.text.contains(cause).then(|| reply.problem(503, "unavailable"))
        })
    }

    /// One field of every device.
    #[track_caller]
    pub fn each(&self, field: &str) -> Value {
        column(&self.read("/devices")["devices"], field)
    }

    #[track_caller]
    pub fn device(&self, index: usize) -> Value {
        self.read(&format!("/devices/{index}"))
    }

    /// Waits until the device has `value` at a JSON pointer such as `/health/status`.
    #[track_caller]
    pub fn device_when(&self, index: usize, pointer: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(&format!("device {index} has {value} at {pointer}"), || {
            Some(self.device(index)).filter(|device| device.pointer(pointer) == Some(&value))
        })
    }

    /// The device, by a sample that began after this call did.
    #[track_caller]
    pub fn resampled(&self, index: usize) -> Value {
        let now = jiff::Timestamp::now();
        let is_new = |at: &Value| text(at).parse::<jiff::Timestamp>().unwrap() > now;
        eventually("the device is sampled", || {
            Some(self.device(index)).filter(|device| is_new(&device["usage"]["sampled_at"]))
        })
    }

    /// Waits for a warning on a lease.
    #[track_caller]
    pub fn warning(&self, lease: &Value, code: &str) -> Value {
        eventually(&format!("the lease is warned of {code}"), || {
            let lease = self.reread(lease);
            lease["warnings"].as_array()?.iter().find(|warning| warning["code"] == code).cloned()
        })
    }
}

impl Deref for Rig {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}
