//! A lease that looks after itself.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::keeper::{Keeper, Parting};
use super::{Client, Error, Result, limits};
use crate::wire::{Lease, LeaseRequest, LeaseState, ProblemCode, RenewRequest};

/// A lease that is renewed and watched by a Tokio task, and released when this is dropped.
///
/// The task needs its runtime to make progress: keep long GPU work off the runtime's workers.
#[must_use = "dropping the guard releases the lease"]
pub struct LeaseGuard {
    client: Client,
    /// Dropped before `standing`, so that the keeper is the last to hold it.
    parting: Arc<Parting>,
    /// The keeper works for as long as this listens.
    standing: watch::Receiver<Standing>,
}

/// What is known of a guarded lease.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Standing {
    /// As the server last reported it.
    pub lease: Lease,
    /// Why it cannot be kept up just now. The guard goes on trying, and the lease may well live.
    pub trouble: Option<Arc<Error>>,
}

/// Leases that look after themselves.
impl Client {
    /// Waits its turn for devices. Dropping the future gives up the place.
    ///
    /// Unless the request says otherwise, `queue` is true and `ttl_s` is 60.
    pub async fn acquire(&self, request: &LeaseRequest) -> Result<LeaseGuard> {
        let guard = self.enqueue(request).await?;
        guard.granted().await?;
        Ok(guard)
    }

    /// The first half of [`Self::acquire`]: the lease may still be queued.
    pub async fn enqueue(&self, request: &LeaseRequest) -> Result<LeaseGuard> {
        let (client, mut request) = (self.clone(), request.clone());
        request.queue.get_or_insert(true);
        request.ttl_s.get_or_insert(limits::TTL_S);
        // As a task it outlives a caller who gives up, and then drops the guard that it made.
        let asking = tokio::spawn(async move {
            let lease = client.request_lease(&request).await?;
            Ok(LeaseGuard::new(client, lease, true))
        });
        asking.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// Renews and watches a lease that someone else took. Dropping this guard releases nothing.
    pub async fn join(&self, id: &str, token: Option<&str>) -> Result<LeaseGuard> {
        let mut lease = self.renew(id, token, &RenewRequest::default()).await?;
        lease.lease_token = token.map(str::to_owned);
        Ok(LeaseGuard::new(self.clone(), lease, false))
    }
}

impl LeaseGuard {
    fn new(client: Client, lease: Lease, is_ours: bool) -> Self {
        let parting = Arc::new(Parting::new(&client, &lease, is_ours));
        let (news, standing) = watch::channel(Standing { lease, trouble: None });
        tokio::spawn(Keeper { client: client.clone(), news }.run(Arc::clone(&parting)));
        Self { client, parting, standing }
    }

    /// The lease as the server last reported it, with its token.
    pub fn lease(&self) -> Lease {
        self.standing.borrow().lease.clone()
    }

    /// The lease, and any trouble in keeping it.
    pub fn standing(&self) -> Standing {
        self.standing.borrow().clone()
    }

    /// Waits for news since this was last called, such as a warning, a `preempt_at`, a move in the
    /// queue or trouble. Not every piece of news is a change.
    pub async fn news(&mut self) -> Standing {
        if self.standing.changed().await.is_err() {
            std::future::pending().await
        }
        self.standing.borrow_and_update().clone()
    }

    /// Waits until the lease has its devices, through any outage of the server.
    pub async fn granted(&self) -> Result<Lease> {
        self.until(Standing::outcome).await
    }

    /// Waits until the server says that the lease is over. Silence never counts as that.
    pub async fn ended(&self) -> Lease {
        self.until(|now| now.lease.state.has_ended().then(|| now.lease.clone())).await
    }

    /// Releases the lease, even one that was joined, and tells how that went.
    pub async fn release(self) -> Result<Lease> {
        let lease = self.lease();
        let outcome = self.client.release(&lease.id, lease.lease_token.as_deref()).await;
        self.parting.call_off();
        outcome
    }

    /// As [`Self::release`], for a program that is about to end and should not linger.
    pub async fn release_within(self, limit: Duration) -> Result<Lease> {
        let Lease { id, lease_token, .. } = self.lease();
        let call = self.client.ending(&id, lease_token.as_deref());
        let outcome = call.timeout(limit).retry_for(limit).send().await;
        self.parting.call_off();
        outcome
    }

    /// Stops renewing, and leaves the lease to the caller or to its TTL.
    pub fn detach(self) -> Lease {
        self.parting.call_off();
        self.lease()
    }

    async fn until<T>(&self, find: impl Fn(&Standing) -> Option<T>) -> T {
        let mut standing = self.standing.clone();
        loop {
            if let Some(found) = find(&standing.borrow_and_update()) {
                return found;
            }
            if standing.changed().await.is_err() {
                std::future::pending().await
            }
        }
    }
}

impl Standing {
    /// How the wait for a grant came out, once it has.
    pub(crate) fn outcome(&self) -> Option<Result<Lease>> {
        match (self.lease.state, self.trouble.as_deref()) {
            (LeaseState::Active, _) => Some(Ok(self.lease.clone())),
            (state, _) if state.has_ended() => Some(Err(Error::Ended(self.lease.clone().into()))),
            // Waiting cannot mend these: the place is unknown there, or we are.
            (_, Some(Error::Refused(problem)))
                if matches!(
                    problem.code,
                    ProblemCode::NotFound | ProblemCode::Unauthenticated | ProblemCode::Forbidden
                ) =>
            {
                Some(Err(Error::Refused(problem.clone())))
            }
            _ => None,
        }
    }
}

/// Leaves the token out.
impl fmt::Debug for LeaseGuard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Lease { id, state, .. } = &self.standing.borrow().lease;
        formatter.debug_struct("LeaseGuard").field("id", id).field("state", state).finish()
    }
}
