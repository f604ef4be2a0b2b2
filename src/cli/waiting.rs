//! Asking for a lease and waiting in the queue, so that giving up leaves nothing behind.

use std::pin::pin;
use std::time::Duration;

use clap::Args;
use nix::unistd::Pid;
use tokio::time::{MissedTickBehavior, interval_at, sleep, timeout};

use super::connection::Connection;
use super::output::{self, describe};
use super::progress::Progress;
use super::units::{self, Span};
use crate::client::{self, Client, LeaseGuard};
use crate::limits;
use crate::wire::{Lease, LeaseRequest};

#[derive(Args)]
#[command(next_help_heading = "Waiting")]
pub struct Patience {
    /// Give up after this long in the queue [default: never]
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    wait: Option<Duration>,
    /// Give up at once if the GPUs are not free
    #[arg(long, conflicts_with = "wait")]
    no_wait: bool,
    /// Print only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "no grant within {waited}: {reason}\nWait longer, or see who has the GPUs with `lessor status`."
)]
pub struct OutOfPatience {
    pub waited: Span,
    pub reason: String,
}

/// How a step that can be interrupted came out.
pub enum Waited<T, I> {
    Done(T),
    Interrupted(I),
}

impl Patience {
    pub fn limit(&self) -> Option<Duration> {
        if self.no_wait { Some(Duration::ZERO) } else { self.wait }
    }

    /// Whoever will hardly wait for GPUs does not want to wait out a server's outage either.
    pub fn client(&self, connection: &Connection) -> client::Result<Client> {
        let limit = self.limit().unwrap_or(Duration::MAX);
        connection
            .builder()
            .retry_for(limit.clamp(limits::COMMAND_RETRY, limits::RUN_RETRY))
            .build()
    }

    /// Asks for a lease, which may come back queued.
    pub async fn ask<I>(
        &self,
        client: &Client,
        request: LeaseRequest,
        interruption: impl Future<Output = I>,
    ) -> anyhow::Result<Waited<LeaseGuard, I>> {
        let request = LeaseRequest { queue: Some(self.limit() != Some(Duration::ZERO)), ..request };
        let mut asking = pin!(client.enqueue(&request));
        tokio::select! {
            guard = &mut asking => Ok(Waited::Done(guard?)),
            interruption = interruption => {
                // The request may have arrived, and only its answer says what to give back.
                if let Ok(Ok(guard)) = timeout(limits::GIVING_UP, asking).await {
                    give_back(guard).await;
                }
                Ok(Waited::Interrupted(interruption))
            }
        }
    }

    /// Waits for the grant. Progress is drawn while process group `group` has the terminal.
    pub async fn wait(&self, guard: &mut LeaseGuard, group: Pid) -> anyhow::Result<Lease> {
        let mut progress = Progress::new(group);
        let mut deadline = pin!(sleep(self.limit().unwrap_or(Duration::MAX)));
        let first_tick = tokio::time::Instant::now() + limits::SILENT_WAIT;
        let mut ticks = interval_at(first_tick, Duration::from_secs(1));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let standing = guard.standing();
            if let Some(outcome) = standing.outcome() {
                let lease = outcome?;
                progress.finish(&lease);
                return Ok(lease);
            }
            tokio::select! {
                _ = guard.news() => {}
                _ = ticks.tick(), if !self.quiet => progress.show(&standing),
                () = &mut deadline => {
                    let waited = Span(self.limit().unwrap_or_default());
                    return Err(OutOfPatience { waited, reason: Progress::reason(&standing) }.into());
                }
            }
        }
    }
}

/// Releases a lease, without holding the user up for long if the server is away.
pub async fn give_back(guard: LeaseGuard) -> Option<Lease> {
    let lease = guard.lease();
    if lease.state.has_ended() {
        return Some(lease);
    }
    let outcome = guard.release_within(limits::GIVING_UP).await;
    let complain = |error: &_| {
        let (id, ttl) = (describe::short_id(&lease.id), Span(crate::time::seconds(lease.ttl_s)));
        output::warn(format_args!("lease {id} is left to expire, within {ttl}: {error}"));
    };
    outcome.inspect_err(complain).ok()
}
