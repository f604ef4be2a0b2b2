//! The client's bounds. They stand apart from the server's, which a client's build leaves out.

use std::time::Duration;

/// A server on a busy disk answers well within this.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// Room for two lost SYNs.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Outlasts a restart of the server.
pub const RETRY_FOR: Duration = Duration::from_secs(10);
/// Most cut connections were stale ones from the pool, so the first retry comes at once.
pub const FIRST_PAUSE: Duration = Duration::from_millis(20);
/// A holder hears of an ending within a second of the server's return.
pub const LONGEST_PAUSE: Duration = Duration::from_millis(800);
/// Copying over every link of a large machine takes minutes.
pub const CHECK_TIMEOUT: Duration = Duration::from_secs(3600);

/// A holder that dies without a word keeps its devices this long.
pub const TTL_S: u32 = 60;
/// After a sleep or a restart the server allows 60 s, however long the TTL is.
pub const LONGEST_RENEWAL_GAP: Duration = Duration::from_secs(20);
/// Even under a short TTL, a loaded server gets this long to answer a renewal.
pub const SHORTEST_RENEWAL_TIMEOUT: Duration = Duration::from_secs(2);
/// Shorter than the idle limit of common proxies.
pub const LONGEST_POLL_S: u32 = 30;
/// A move in the queue wakes no poll, so those near the front ask this often.
pub const SHORTEST_POLL_S: u32 = 2;
/// How long a release may hold up the end of a program.
pub const PARTING_TIMEOUT: Duration = Duration::from_secs(2);
/// An event is a few hundred bytes; whatever sends this much in one is not our server.
pub const EVENT_BYTES: usize = 1 << 20;
