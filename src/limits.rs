//! Every bound, with its reason.

use std::ops::{Range, RangeInclusive};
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

/// One copy of a link check: small beside a context, and long enough to time in a batch.
pub const CHECK_BYTES: usize = 16 << 20;
/// Starting a batch of copies takes some 20 µs, which is lost in this.
pub const CHECK_TIMING: Duration = Duration::from_millis(4);
/// The slowest link that works makes its copies in under a second.
pub const CHECK_COPY: Duration = Duration::from_secs(10);
/// Without persistence mode, CUDA takes seconds to start each GPU.
pub const CHECK_SETUP: Duration = Duration::from_secs(60);
/// Room for every copy among 16 GPUs to hang.
pub const CHECK: Duration = Duration::from_secs(3600);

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
/// Up to this size, sending a reply costs less than giving way to other requests would.
pub const SHORT_REPLY_BYTES: u64 = 16 << 10;

/// A wait in the queue shorter than this is not worth a word.
pub const SILENT_WAIT: Duration = Duration::from_millis(300);
/// How long a command that is ending waits for the server to take its lease back.
pub const GIVING_UP: Duration = Duration::from_secs(5);
/// A person at a prompt would sooner hear of an outage than sit through it.
pub const COMMAND_RETRY: Duration = Duration::from_secs(1);
/// A job outlasts a restart of the server, or its first look at the driver.
pub const RUN_RETRY: Duration = Duration::from_secs(10);
/// A server that is well answers `lessor doctor` from memory.
pub const DOCTOR_ANSWER: Duration = Duration::from_secs(10);
/// NVML starts in 15 ms, or in seconds on GPUs that sleep; past this the job gets UUIDs.
pub const VIEW_READING: Duration = Duration::from_secs(20);
/// After a longer wait in the queue, the GPUs may have been numbered anew.
pub const FRESH_VIEW: Duration = Duration::from_secs(5);
/// A killed job that takes longer than this to go is stuck in the kernel.
pub const DYING: Duration = Duration::from_secs(30);
/// The longest pause between looks for what is left of a killed job.
pub const DYING_POLL: Duration = Duration::from_millis(20);
/// The witness answers in microseconds, unless it has been stopped.
pub const WITNESS_ANSWER: Duration = Duration::from_secs(5);
/// The end of an id that names a lease: longer than any GPU's index.
pub const SHORTEST_LEASE_NAME: usize = 4;
/// Waiters on the status screen, which with eight GPUs then fits 40 rows.
pub const QUEUE_SHOWN: usize = 10;
/// Nobody reads faster, and each redraw costs the server three requests.
pub const SHORTEST_REDRAW: Duration = Duration::from_millis(100);
/// With less room, the state file could fail to grow within the hour on a busy machine.
pub const STATE_ROOM_MIB: u64 = 16;

/// Events that a stream reads at once, and again that wait for its reader.
pub const EVENT_PAGE: usize = 256;
/// A stream that has caught up rests this long, so that it reads many commits at once.
pub const EVENT_PAUSE: Duration = Duration::from_millis(20);
/// Proxies cut a stream that is silent for a minute, or half of one.
pub const EVENT_SILENCE: Duration = Duration::from_secs(15);
/// A reader that takes nothing for this long is dropped. It loses nothing, since it can resume.
pub const SLOW_READER: Duration = Duration::from_secs(10);
/// Owners with a series of their own in the metrics; later ones share one.
pub const METERED_OWNERS: usize = 256;
/// Readings kept of each device, about as many as a small chart has room for.
pub const READINGS: usize = 100;
/// The time between them, for five minutes in all.
pub const READING_STEP_S: i64 = 3;

/// How often every device is sampled.
pub const TICK: Duration = Duration::from_secs(1);
/// Temperature, power and utilization cost ten times the rest, and say little of an unused GPU.
pub const TICKS_PER_IDLE_READING: u64 = 5;
/// ECC counts and the like are slow to ask for, and an XID announces most changes.
pub const TICKS_PER_FAULT_QUERY: u64 = 10;
/// Seeing whether a new process can use the driver costs a process and some 15 ms.
pub const TICKS_PER_CANARY: u64 = 15;
/// An idle GPU shows a few MiB in use, and any CUDA context takes far more than this.
pub const UNUSED_MIB: u64 = 32;
/// Until so long after a release, the pause between two looks at the device; then the tick does.
/// Most jobs let go at once, some after a checkpoint, and a look costs about 0.2 ms.
pub const PROBE_PAUSES: [(Duration, Duration); 3] = [
    (Duration::from_secs(1), Duration::from_millis(2)),
    (Duration::from_secs(120), Duration::from_millis(10)),
    (Duration::from_secs(600), Duration::from_millis(100)),
];
/// One wait for an XID. It ends early when one comes, so this only sets the idle cost.
pub const XID_WAIT: Duration = Duration::from_secs(5);
/// `/proc` answers in a millisecond; past this a process is listed first and named later.
pub const OWNER_WAIT: Duration = Duration::from_millis(100);
/// A process may rename itself, so it is looked up again after this.
pub const OWNER_AGE: Duration = Duration::from_secs(10);
/// A process chooses its own name, which is shown in tables.
pub const COMMAND_CHARS: usize = 64;

/// A busy driver can hold a call for seconds; one that is silent this long is stuck.
pub const DRIVER_SILENCE: Duration = Duration::from_secs(10);
/// The wait for discovery, which doubles when it runs out: waking eight GPUs can take a minute.
pub const DISCOVERY: RangeInclusive<Duration> = Duration::from_secs(20)..=Duration::from_secs(160);
/// The same for a command that tries only once.
pub const ONE_DISCOVERY: Duration = Duration::from_secs(60);
/// The pause before a failed helper is replaced, which doubles while it keeps failing.
pub const DRIVER_RETRY: RangeInclusive<Duration> =
    Duration::from_millis(250)..=Duration::from_secs(15);
/// A killed child that takes longer than this is stuck in the kernel.
pub const CHILD_EXIT: Duration = Duration::from_secs(1);
/// A child's exit cannot be awaited with a time limit, only looked for.
pub const CHILD_EXIT_POLL: Duration = Duration::from_millis(2);
/// With this many stuck, another would only join them.
pub const STUCK_CHILDREN: usize = 2;

/// A device rests this long after an error that may have been the job's.
pub const PASSING_FAULT: Duration = Duration::from_secs(30);
/// The driver settles on a recovery action a little after the error that calls for it.
pub const RECOVERY_ADVICE_DELAY: Duration = Duration::from_secs(5);
/// Samples further apart than this prove nothing about the time between them.
pub const SAMPLE_GAP: Duration = Duration::from_secs(10);
/// The broker wakes at least this often, so that a longer silence reveals a sleep.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// The wall clock has been set if it differs this much from what the stored one predicts.
pub const CLOCK_STEP: Duration = Duration::from_secs(1);
/// Waking this late means that holders could not renew either.
pub const OVERSLEPT: Duration = Duration::from_secs(2);
/// A release waits this long for a first look at its devices, so that a request sent right
/// after it does not find a clean card `clearing`.
pub const FIRST_LOOK: Duration = Duration::from_millis(100);
/// Closing the driver means ending a process, which takes this long only if the driver hangs.
pub const DRIVER_CLOSE: Duration = Duration::from_secs(15);
/// 16 MiB of log. A checkpoint copies a page once, however often it was written since the last.
pub const WAL_PAGES: u32 = 4096;
/// Rows pruned in one commit, so that pruning never holds up a renewal for long.
pub const PRUNE_BATCH: usize = 500;
/// Reports kept for another try while the store cannot be written.
pub const DEFERRED_COMMANDS: usize = 65_536;
/// A lease is warned this long before its idle timeout, or halfway there if that is later.
pub const IDLE_NOTICE: Duration = Duration::from_secs(300);
/// Between looks for history to prune.
pub const PRUNE_INTERVAL: Duration = Duration::from_secs(60);
/// Between batches while there is more to prune: faster than leases can end, and leaves room for them.
pub const PRUNE_PAUSE: Duration = Duration::from_millis(10);
/// Queries of history that run at once, each on a connection of its own.
pub const HISTORY_READERS: usize = 4;
/// Replies under way get this long to finish when the server stops.
pub const SHUTDOWN: Duration = Duration::from_secs(3);
/// The most that `busy` tells a caller to stay away.
pub const RETRY_AFTER: Duration = Duration::from_secs(5);
/// For a request's head, and again for its body. An idle connection is closed after it too.
pub const REQUEST_TIME: Duration = Duration::from_secs(10);
/// Bounds what a half-sent head can take of memory, with room for a browser's cookies.
pub const HEAD_BYTES: usize = 64 * 1024;
/// Three quarters of these hold a full queue of waiters, and a poll by each holder.
pub const DEFAULT_CONNECTIONS: usize = 16_384;
/// With fewer, readers could open no stream; Linux gives a process no more files than this.
pub const CONNECTIONS: RangeInclusive<usize> = 16..=1 << 20;
/// The open files that connections must leave to the rest of the server, at the least.
pub const SPARE_FILES: usize = 64;
/// A flood of connections must not become a flood of lines in the log.
pub const FULL_WARNING_PAUSE: Duration = Duration::from_secs(60);
/// One for each of ten thousand owners.
pub const TOKENS: usize = 10_000;
/// Room for an e-mail address.
pub const TOKEN_NAME_BYTES: usize = 64;
/// More than that many tokens take, with the longest names.
pub const TOKEN_FILE_BYTES: u64 = 4 << 20;
/// Requests look at the file of tokens this seldom, and `lessor token` waits as long after a change.
pub const TOKEN_FILE_AGE: Duration = Duration::from_millis(100);
/// Room for a quota for each of ten thousand owners.
pub const CONFIG_BYTES: u64 = 1024 * 1024;
/// A walk of the queue adds up this many of one owner's waiters at most. For more, set no quota.
pub const DEVICE_QUOTA: usize = 1024;

/// With names of `MEMBER_BYTES`, the list of a lease's members still fits in one body.
pub const MACHINES_PER_LEASE: u32 = 256;
/// A machine's name and URL together.
pub const MEMBER_BYTES: usize = 200;
/// Too long to guess, and short enough for a header.
pub const CLUSTER_SECRET_BYTES: RangeInclusive<usize> = 16..=1024;
/// Reading one waiter's place reads all of them from etcd.
pub const CLUSTER_QUEUE: usize = 1000;
/// Ended cluster leases in etcd: some tens of megabytes at most.
pub const CLUSTER_HISTORY: usize = 10_000;
/// The members keep their own parts for longer.
pub const CLUSTER_RETENTION: Duration = Duration::from_secs(86_400);
/// etcd takes 128 operations in a transaction, and a lease has up to two keys.
pub const ETCD_PRUNE_BATCH: usize = 64;
/// Below the ephemeral ports, and clear of torchrun's own 29400 and 29500.
pub const MASTER_PORTS: Range<u16> = 20_000..29_000;
/// A dead address must leave time to try the next.
pub const CLUSTER_CONNECT: Duration = Duration::from_secs(2);
/// A machine that takes longer counts as unreachable.
pub const PEER_CALL: Duration = Duration::from_secs(3);
/// What a machine that has just timed out gets instead, when all are asked.
pub const SUSPECT_CALL: Duration = Duration::from_millis(250);
/// After this it gets the whole time again, in case it is only slow.
pub const SUSPICION: Duration = Duration::from_secs(30);
/// Room for etcd to elect a leader of its own.
pub const ETCD_CALL: Duration = Duration::from_secs(3);
/// Before etcd is tried again.
pub const ETCD_PAUSE: Duration = Duration::from_millis(250);
/// Between attempts to join, or to be elected.
pub const REJOIN_PAUSE: Duration = Duration::from_secs(1);
/// How long a silent machine stays a member, and a dead coordinator in office.
pub const MEMBERSHIP: Duration = Duration::from_secs(10);
/// Leaves time for a renewal to fail at one etcd address and succeed at the next.
pub const MEMBERSHIP_RENEWAL: Duration = Duration::from_secs(2);
/// Outlasts a slow hold, the write to etcd and a slow confirmation.
pub const HOLD: Duration = Duration::from_secs(10);
/// A request waits this long for a coordinator: a change of office, and some more.
pub const JUDGEMENT: Duration = Duration::from_secs(20);
/// The queue is looked at this often with no news, and its waiters get this long in one pass.
pub const QUEUE_PASS: Duration = Duration::from_secs(1);
/// Local requests can beat a grant to the devices that were offered.
pub const GRANT_TRIES: usize = 4;
/// A machine that makes this many grants past the front waiter is reserved too: each of eight
/// devices has then changed hands about twice.
pub const GRANTS_BEFORE_RESERVED: u64 = 16;
/// Between a coordinator's checks that it is in touch: sooner than a waiter's place lapses.
pub const ROLL_CALL: Duration = Duration::from_secs(5);
/// Between looks for cluster leases that have lost a member.
pub const SWEEP: Duration = Duration::from_secs(1);
/// Between looks at the members of a cluster lease that is being polled.
pub const CLUSTER_POLL: Duration = Duration::from_secs(1);
/// How often a command that waits for machines learns of its place.
pub const PLACE_POLL_S: u32 = 10;
/// Lets a hold and its confirmation go into one summary.
pub const SUMMARY_DELAY: Duration = Duration::from_millis(100);
/// With the delay, a machine writes at most two summaries a second.
pub const SUMMARY_GAP: Duration = Duration::from_millis(400);
