//! The task behind a guard.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::call::Pauses;
use super::{Client, Error, Standing, limits};
use crate::wire::{Lease, LeaseState, ProblemCode, RenewRequest, WarningCode};

pub struct Keeper {
    pub client: Client,
    pub news: watch::Sender<Standing>,
}

impl Keeper {
    pub async fn run(self, parting: Arc<Parting>) {
        let has_missed_poll = AtomicBool::new(false);
        tokio::select! {
            () = self.news.closed() => parting.release().await,
            () = self.watch(&has_missed_poll) => parting.call_off(),
            never = self.renew(&has_missed_poll) => match never {},
        }
    }

    fn lease(&self) -> Lease {
        self.news.borrow().lease.clone()
    }

    /// Returns when the lease has ended.
    async fn watch(&self, has_missed_poll: &AtomicBool) {
        let mut pauses = Pauses::default();
        let mut has_failed = false;
        loop {
            let seen = self.lease();
            let wait_s = match &seen.queue {
                _ if seen.state.has_ended() => return,
                _ if has_failed => 0,
                Some(place) => {
                    place.position.clamp(limits::SHORTEST_POLL_S, limits::LONGEST_POLL_S)
                }
                None => limits::LONGEST_POLL_S,
            };
            // Once a lease is active its renewals keep it, and only they can be in trouble.
            let keeps_it = seen.state == LeaseState::Queued;
            let answer = self.client.poll(&seen, wait_s).once().send().await;
            let failed_before = std::mem::replace(&mut has_failed, answer.is_err());
            match answer {
                Ok(lease) => {
                    self.report(self.with_known_absences(lease), keeps_it);
                    // A server with no room for polls still answers those that do not wait.
                    if !failed_before {
                        pauses = Pauses::default();
                    }
                }
                Err(error) => {
                    has_missed_poll.store(true, Relaxed);
                    if keeps_it && failed_before {
                        self.complain(error);
                    }
                    pauses.pause().await;
                }
            }
        }
    }

    async fn renew(&self, has_missed_poll: &AtomicBool) -> Infallible {
        loop {
            let ttl = Duration::from_secs(self.lease().ttl_s.into());
            let gap = limits::LONGEST_RENEWAL_GAP.min(ttl / 3);
            sleep(gap).await;
            // An open poll keeps a place in the queue, and costs the server no write.
            if has_missed_poll.swap(false, Relaxed) || self.lease().state != LeaseState::Queued {
                // A connection that has gone silent must not use up the rest of the TTL.
                self.renew_once(gap.max(limits::SHORTEST_RENEWAL_TIMEOUT)).await;
            }
        }
    }

    /// Tries until the server gives an answer.
    async fn renew_once(&self, limit: Duration) {
        let (lease, mut pauses) = (self.lease(), Pauses::default());
        for attempt in 0_u64.. {
            let call = self.client.renewal(&lease.id, lease.lease_token.as_deref());
            match call.json(&RenewRequest::default()).timeout(limit).once().send().await {
                Ok(lease) => return self.report(lease, true),
                Err(Error::Refused(problem)) if problem.code == ProblemCode::LeaseEnded => {
                    return self.confirm_end(problem.lease_state, problem.detail).await;
                }
                // One failure is most often a connection that the server had closed.
                Err(_) if attempt == 0 => {}
                Err(error) => self.complain(error),
            }
            pauses.pause().await;
        }
    }

    /// The ended lease says more than the refusal, but the refusal is proof enough.
    async fn confirm_end(&self, state: Option<LeaseState>, detail: String) {
        let seen = self.lease();
        let call = self.client.poll(&seen, 0).timeout(limits::LONGEST_PAUSE).once();
        let ended = call.send::<Lease>().await.unwrap_or_else(|_| Lease {
            state: state.filter(|state| state.has_ended()).unwrap_or(LeaseState::Expired),
            end_reason: Some(detail),
            ..seen
        });
        self.report(ended, true);
    }

    /// Only a renewal calls on the other members of a cluster lease, so a poll has no news of them.
    fn with_known_absences(&self, mut polled: Lease) -> Lease {
        let known = self.lease().warnings.into_iter();
        polled.warnings.extend(known.filter(|it| it.code == WarningCode::MemberUnreachable));
        polled
    }

    fn report(&self, lease: Lease, ends_trouble: bool) {
        self.news.send_modify(|known| {
            // The answers to a poll and a renewal can pass each other.
            if lease.revision >= known.lease.revision && !known.lease.state.has_ended() {
                known.lease = Lease { lease_token: known.lease.lease_token.take(), ..lease };
            }
            known.trouble.take_if(|_| ends_trouble);
        });
    }

    fn complain(&self, error: Error) {
        self.news.send_modify(|known| known.trouble = Some(Arc::new(error)));
    }
}

/// The duty to release a lease, which is done even if the runtime shuts down first.
pub struct Parting {
    client: Client,
    id: String,
    token: Option<String>,
    is_due: AtomicBool,
}

impl Parting {
    pub fn new(client: &Client, lease: &Lease, is_due: bool) -> Self {
        let (id, token) = (lease.id.clone(), lease.lease_token.clone());
        Self { client: client.clone(), id, token, is_due: is_due.into() }
    }

    pub fn call_off(&self) {
        self.is_due.store(false, Relaxed);
    }

    async fn release(&self) {
        if self.is_due.load(Relaxed) {
            // Nobody is left to tell of a failure, and the TTL will end the lease.
            let _ = self.client.release(&self.id, self.token.as_deref()).await;
            self.call_off();
        }
    }

    /// The client's own connections belong to the runtime that is going away.
    fn release_without_runtime(&self) -> Option<Lease> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        let client = self.client.0.settings.clone().address(self.client.address()).build().ok()?;
        let release = client.release(&self.id, self.token.as_deref());
        runtime.block_on(async { timeout(limits::PARTING_TIMEOUT, release).await.ok()?.ok() })
    }
}

impl Drop for Parting {
    fn drop(&mut self) {
        if self.is_due.load(Relaxed) {
            std::thread::scope(|scope| {
                let _ = std::thread::Builder::new()
                    .spawn_scoped(scope, || self.release_without_runtime());
            });
        }
    }
}
