//! The server's side of a check: it asks for one copy at a time, and replaces a child that fails.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{CheckedLink, Outcome, Prepared, Route};
use crate::driver::Child;
use crate::driver::child::{Running, Trouble};
use crate::vocabulary::{CheckStatus, LinkCheck};
use crate::{clock, limits};

pub struct Checker {
    /// The devices that have not failed with the host.
    usable: Vec<String>,
    deadline: Instant,
    child: Option<Running>,
    caller: Arc<Mutex<Caller>>,
    links: Vec<CheckedLink>,
}

#[derive(Default)]
struct Caller {
    gone: bool,
    /// To the present child. Shutting it down ends the checker's wait.
    line: Option<UnixStream>,
}

pub struct StopOnDrop(Arc<Mutex<Caller>>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        let mut caller = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        caller.gone = true;
        if let Some(line) = &caller.line {
            _ = line.shutdown(Shutdown::Both);
        }
    }
}

enum Verdict {
    Passed { gb_per_s: f64 },
    Failed { detail: String, corrupted: bool },
}

impl Checker {
    pub fn new(uuids: Vec<String>, time: Duration) -> (Self, StopOnDrop) {
        let caller = Arc::default();
        let stop = StopOnDrop(Arc::clone(&caller));
        let deadline = Instant::now() + time;
        (Self { usable: uuids, deadline, child: None, caller, links: Vec::new() }, stop)
    }

    pub fn run(mut self, pairs: Vec<(String, String)>) -> Result<Vec<CheckedLink>, String> {
        let ended = self.check_all(pairs);
        match ended {
            // A bad link can wedge the driver and so end the check; that is when it must be told.
            Err(cause) if self.links.iter().any(|it| it.check.status == CheckStatus::Failed) => {
                tracing::warn!(cause, "the link check ended early");
                Ok(self.links)
            }
            _ => ended.map(|()| self.links),
        }
    }

    fn check_all(&mut self, pairs: Vec<(String, String)>) -> Result<(), String> {
        for uuid in self.usable.clone() {
            let there = self.check(&Route::FromHost(uuid.clone()))?;
            let back = self.check(&Route::ToHost(uuid.clone()))?;
            if [there, back].contains(&CheckStatus::Failed) {
                self.usable.retain(|usable| *usable != uuid);
            }
        }
        for (from, to) in pairs {
            if from != to && self.usable.contains(&from) && self.usable.contains(&to) {
                self.check(&Route::Peer { from, to })?;
            }
        }
        Ok(())
    }

    fn check(&mut self, route: &Route) -> Result<CheckStatus, String> {
        let verdict = self.judge(route)?;
        let corrupted = matches!(verdict, Verdict::Failed { corrupted: true, .. });
        let (status, gb_per_s, detail) = match verdict {
            Verdict::Passed { gb_per_s } => (CheckStatus::Passed, Some(gb_per_s), None),
            Verdict::Failed { detail, .. } => (CheckStatus::Failed, None, Some(detail)),
        };
        let [from, to] = route.ends().map(|end| end.map(str::to_owned));
        let check = LinkCheck { status, gb_per_s, detail, checked_at: clock::now().wall };
        self.links.push(CheckedLink { from, to, check, corrupted });
        Ok(status)
    }

    /// An error says nothing about the link, and ends the check.
    fn judge(&mut self, route: &Route) -> Result<Verdict, String> {
        if self.deadline < Instant::now() + limits::CHECK_SETUP + limits::CHECK_COPY {
            return Err("the check ran out of time; look for driver errors in `dmesg`".into());
        }
        let used = self.child.is_some();
        let mut child = self.child.take().map_or_else(|| self.start(route), Ok)?;
        // If the child is gone, the wait for its answer says how it went.
        _ = child.line.send(route);
        let outcome = match child.receive(limits::CHECK_SETUP) {
            Ok(Prepared) => child.receive(limits::CHECK_COPY),
            Err(trouble @ Trouble::Silent(_)) => {
                return Err(format!("CUDA {trouble}; look for driver errors in `dmesg`"));
            }
            Err(trouble) => Err(trouble),
        };
        // After an error or a hang its contexts are of no more use.
        self.child =
            matches!(outcome, Ok(Outcome::Intact { .. } | Outcome::Wrong { .. })).then_some(child);

        let corrupted = matches!(outcome, Ok(Outcome::Wrong { .. }));
        let detail = match outcome {
            Ok(Outcome::Intact { gb_per_s }) => return Ok(Verdict::Passed { gb_per_s }),
            Ok(Outcome::NoCuda(cause)) => return Err(cause),
            Ok(Outcome::Wrong { offset }) => format!(
                "the data came back wrong, first at byte {offset} of {}; suspect the IOMMU, PCIe \
                 ACS or the card",
                limits::CHECK_BYTES
            ),
            Err(Trouble::Silent(limit)) => format!(
                "the copy did not end within {} s; suspect the IOMMU, PCIe ACS or the card",
                limit.as_secs()
            ),
            // Earlier copies may be to blame: without NVSwitch, a device can have only eight peers.
            Ok(Outcome::Refused(_)) | Err(_) if used => return self.judge(route),
            Ok(Outcome::Refused(detail)) => detail,
            Err(trouble) => format!("the process that made the copy {trouble}"),
        };
        Ok(Verdict::Failed { detail, corrupted })
    }

    fn start(&self, route: &Route) -> Result<Running, String> {
        let mut caller = self.caller.lock().unwrap_or_else(PoisonError::into_inner);
        if caller.gone {
            return Err("nobody waits for the result".into());
        }
        let started =
            Running::start(Child::Check, Some(&self.visible_for(route))).and_then(|child| {
                caller.line = Some(child.line.socket()?);
                Ok(child)
            });
        started.map_err(|trouble| format!("the process that makes the copies {trouble}"))
    }

    /// The route's own devices lead, since CUDA ignores all that follow one that it cannot find.
    fn visible_for(&self, route: &Route) -> String {
        let is_other = |uuid: &&str| route.devices().all(|own| own != *uuid);
        let others = self.usable.iter().map(String::as_str).filter(is_other);
        route.devices().chain(others).collect::<Vec<_>>().join(",")
    }
}
