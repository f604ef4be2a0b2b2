//! Every bound, with its reason.

use std::time::Duration;

/// A set of devices is one `u128`.
pub const DEVICES: usize = 128;
/// Up to here every subset can be ranked in under a millisecond.
pub const EXACT_PLACEMENT_DEVICES: usize = 16;
/// On a larger machine, one search for a ring gives up after this: about a millisecond.
pub const SEARCH_STEPS: usize = 4096;
/// Its share for one starting device: enough to go round the largest ring several times.
pub const SEARCH_STEPS_PER_START: usize = 512;
/// The sets on a larger machine that are worth a search for their widest ring.
pub const SEARCH_FINALISTS: usize = 8;
/// The most that Linux can be built for.
pub const CPUS: usize = 8192;
/// Room for a NIC to each device, and as many again.
pub const NICS: usize = 256;
/// 16 TiB on one simulated device: a larger figure is surely in bytes.
pub const MEMORY_MIB: u64 = 1 << 24;
/// Twice the snapshot of the largest machine, with every attribute.
pub const SIMULATION_BYTES: usize = 4 << 20;
/// Keeps a device's entry in `/devices` small; each CUDA context costs some 500 MiB anyway.
pub const SHARES_PER_DEVICE: usize = 256;

/// Waiters beyond this would not start in any useful time.
pub const QUEUE_LENGTH: usize = 10_000;
/// A waiter that this many grants have passed no longer loses to owners who hold less.
pub const GRANTS_BEFORE_OVERDUE: u64 = 100;
/// A week: a forgotten lease must end some day.
pub const TTL_S: u32 = 604_800;
/// A person with curl does not renew.
pub const DEFAULT_TTL_S: u32 = 3600;
/// A year keeps every deadline far from overflow.
pub const DURATION_S: u32 = 31_536_000;
/// Proxies drop replies that are held longer.
pub const WAIT_S: u32 = 3600;
/// Priorities run from minus this to this: room for any scheme of classes.
pub const PRIORITY: i32 = 1_000_000;
/// Keeps a lease's record small however often its devices complain.
pub const WARNINGS_PER_LEASE: usize = 32;

/// Enough for a live client to reconnect, and little enough that a dead one is soon gone.
pub const GRACE: Duration = Duration::from_secs(60);
/// How long a request whose caller hung up waits for the retry with its key.
pub const RETRY_WINDOW: Duration = Duration::from_secs(10);
/// Time for a preempted job to write a checkpoint.
pub const PREEMPTION_NOTICE: Duration = Duration::from_secs(30);
/// Memory comes back in well under a second; after this long a process has stayed behind.
pub const LONG_CLEARING: Duration = Duration::from_secs(60);

/// The largest valid request is far smaller.
pub const BODY_BYTES: usize = 64 * 1024;
/// Holders, reasons, keys and label values are shown in tables and kept for days.
pub const TEXT_BYTES: usize = 256;
/// Labels are for finding a lease, not for storing data.
pub const LABELS: usize = 16;
/// As in DNS and Kubernetes.
pub const LABEL_KEY_BYTES: usize = 63;
/// One page of a list, unless the caller asks for another size.
pub const DEFAULT_PAGE: usize = 100;
/// Keeps one reply near a megabyte.
pub const PAGE: usize = 1000;
/// New requests on their way to the broker; renewals never wait behind more than these.
pub const PENDING_REQUESTS: usize = 1024;
/// Commands in one commit: beyond this the sync is no longer what costs most.
pub const BATCH: usize = 256;
