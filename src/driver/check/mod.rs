//! Copies real data over links, because drivers promise peer access that then corrupts or hangs.

mod checker;
mod copier;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::checker::Checker;
pub(super) use self::copier::run;
use crate::limits;
use crate::vocabulary::LinkCheck;

#[derive(Clone, Debug, PartialEq)]
pub struct CheckedLink {
    /// A UUID, or `None` for the host.
    pub from: Option<String>,
    pub to: Option<String>,
    pub check: LinkCheck,
    /// The data came back wrong, which unlike a refusal cannot be blamed on the set-up.
    pub corrupted: bool,
}

impl CheckedLink {
    /// The device, if it cannot even exchange data with the host, and so is of no use to any job.
    pub fn broken_device(&self) -> Option<&String> {
        self.from.as_ref().xor(self.to.as_ref()).filter(|_| self.corrupted)
    }
}

/// [`check_links`] takes no longer than this.
pub fn check_time_limit(devices: usize) -> Duration {
    let copies = u32::try_from(devices.saturating_mul(devices + 1)).unwrap_or(u32::MAX);
    (limits::CHECK_SETUP * 2 + limits::CHECK_COPY * 2 * copies).min(limits::CHECK)
}

/// Checks each device's link with the host, both ways, and then each ordered pair.
///
/// The data of a pair goes in and out over the host's links, so a pair gets no result if one of
/// its devices failed with the host. Dropping the future kills the child that makes the copies.
pub async fn check_links(
    uuids: Vec<String>,
    pairs: Vec<(String, String)>,
) -> Result<Vec<CheckedLink>, String> {
    // A child that is given up at the last moment must still be gone in time.
    let time = check_time_limit(uuids.len()) - limits::CHILD_EXIT * 2;
    let (checker, _stop_on_drop) = Checker::new(uuids, time);
    tokio::task::spawn_blocking(|| checker.run(pairs)).await.map_err(|error| error.to_string())?
}

/// What the server asks of the child.
#[derive(Serialize, Deserialize)]
enum Route {
    FromHost(String),
    ToHost(String),
    Peer { from: String, to: String },
}

impl Route {
    fn ends(&self) -> [Option<&str>; 2] {
        match self {
            Self::FromHost(to) => [None, Some(to)],
            Self::ToHost(from) => [Some(from), None],
            Self::Peer { from, to } => [Some(from), Some(to)],
        }
    }

    fn devices(&self) -> impl Iterator<Item = &str> {
        self.ends().into_iter().flatten()
    }
}

/// The child's first answer: contexts and buffers are made, so the copy's time limit begins.
#[derive(Serialize, Deserialize)]
struct Prepared;

/// The child's second answer.
#[derive(Serialize, Deserialize)]
enum Outcome {
    Intact { gb_per_s: f64 },
    Wrong { offset: usize },
    Refused(String),
    NoCuda(String),
}
