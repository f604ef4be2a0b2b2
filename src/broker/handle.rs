//! How the rest of the server talks to the broker. Every future here may be dropped at any await.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, oneshot, watch};

use super::meters::Meters;
use super::thread::Message;
use super::watch::{Subscription, Watchers};
use super::{Admin, Command, Notice, PartCommand, Reply, View};
use crate::ledger::{Lease, LeaseId, Refusal, Renewal, Request};
use crate::limits;
use crate::time::Uptime;
use crate::vocabulary::{DeviceState, LeaseState};

#[derive(Clone)]
pub struct Handle {
    /// Unbounded, so that a drop can always send. Connections and `admission` bound it.
    inbox: Sender<Message>,
    view: watch::Receiver<Arc<View>>,
    watchers: Arc<Watchers>,
    admission: Arc<Semaphore>,
    meters: Arc<Meters>,
}

/// A lease whose token its caller does not have yet. Dropping it hangs up.
pub struct Undelivered {
    lease: Arc<Lease>,
    hang_up: Parting,
    _poll: Parting,
}

/// A notice that is sent when this is dropped.
struct Parting(Option<(Sender<Message>, Notice)>);

impl Drop for Parting {
    fn drop(&mut self) {
        if let Some((inbox, notice)) = self.0.take() {
            inbox.send(Message::Command(Command::Notice(notice), None)).ok();
        }
    }
}

impl Parting {
    fn when(condition: bool, inbox: &Sender<Message>, notice: Notice) -> Self {
        Self(condition.then(|| (inbox.clone(), notice)))
    }
}

impl Undelivered {
    pub fn lease(&self) -> &Arc<Lease> {
        &self.lease
    }

    pub fn deliver(mut self) -> Arc<Lease> {
        self.hang_up.0 = None;
        self.lease
    }
}

impl Handle {
    pub(super) fn new(
        inbox: Sender<Message>,
        view: watch::Receiver<Arc<View>>,
        watchers: Arc<Watchers>,
        meters: Arc<Meters>,
    ) -> Self {
        Self {
            inbox,
            view,
            watchers,
            meters,
            admission: Arc::new(Semaphore::new(limits::PENDING_REQUESTS)),
        }
    }

    pub fn view(&self) -> Arc<View> {
        self.view.borrow().clone()
    }

    pub fn meters(&self) -> &Meters {
        &self.meters
    }

    /// Closes only if the broker has stopped.
    pub fn views(&self) -> watch::Receiver<Arc<View>> {
        self.view.clone()
    }

    /// The first view for which `holds`, unless `limit` passes first.
    pub async fn view_when(
        &self,
        limit: Duration,
        holds: impl Fn(&View) -> bool,
    ) -> Option<Arc<View>> {
        let mut views = self.views();
        let view = tokio::time::timeout(limit, views.wait_for(|view| holds(view))).await;
        Some(view.ok()?.ok()?.clone())
    }

    /// Asks for a lease, and holds on for a grant until `wait` has passed.
    pub async fn request(&self, request: Request, wait: Duration) -> Result<Undelivered, Refusal> {
        let (new_id, began) = (request.id, Instant::now());
        let mut pending = self.submit(request).await?;
        if pending.lease.id == new_id && pending.lease.state == LeaseState::Active {
            self.meters.grant_duration.observe(began.elapsed().as_secs_f64());
        }
        if pending.lease.state != LeaseState::Queued || wait.is_zero() {
            return Ok(pending);
        }
        let (id, attempt) = (pending.lease.id, pending.lease.attempt);
        let mut subscription = self.watchers.subscribe(id);
        let still_queued =
            self.view().ledger.lease(id).is_some_and(|lease| lease.state == LeaseState::Queued);
        let limit = if still_queued { wait } else { Duration::ZERO };
        pending.lease = match tokio::time::timeout(
            limit,
            subscription.until(|lease| lease.state != LeaseState::Queued),
        )
        .await
        {
            Ok(lease) => lease,
            Err(_) => self.ask_about_lease(Command::GiveUp { id, attempt }).await?,
        };
        Ok(pending)
    }

    async fn submit(&self, request: Request) -> Result<Undelivered, Refusal> {
        let overloaded = |_| {
            Refusal::Unavailable(
                "The server is overloaded with requests. Try again in a moment.".into(),
            )
        };
        let permit = self.admission.clone().try_acquire_owned().map_err(overloaded)?;
        let (inbox, new_id, waits) = (self.inbox.clone(), request.id, request.waits);
        // One with a key and no wait is kept for a retry, however late.
        let abandons = waits || request.key.is_none();
        // Made on the broker's side, so that it is dropped even if we are gone by then.
        let guard = move |reply: Reply| {
            drop(permit);
            let lease = reply?.expect("a request is answered with its lease");
            let (id, queued) = (lease.id, lease.state == LeaseState::Queued);
            // The repeat of a request that was granted earlier may well have been delivered.
            let hangs_up = abandons && (id == new_id || queued);
            Ok(Undelivered {
                hang_up: Parting::when(
                    hangs_up,
                    &inbox,
                    Notice::HungUp { id, attempt: lease.attempt },
                ),
                _poll: Parting::when(waits && queued, &inbox, Notice::PollClosed(id)),
                lease,
            })
        };
        self.ask(Command::Request(Box::new(request)), guard).await
    }

    pub async fn renew(&self, id: LeaseId, renewal: Renewal) -> Result<Arc<Lease>, Refusal> {
        self.ask_about_lease(Command::Renew(id, renewal)).await
    }

    /// Revokes if an `admin` is named.
    pub async fn release(
        &self,
        id: LeaseId,
        admin: Option<Arc<str>>,
    ) -> Result<Arc<Lease>, Refusal> {
        let began = crate::clock::uptime();
        let lease = self
            .ask_about_lease(admin.map_or(Command::Release(id), |by| Command::Revoke { id, by }))
            .await?;
        self.first_look(&lease, began).await;
        Ok(lease)
    }

    pub async fn for_cluster(&self, command: PartCommand) -> Reply {
        let began = crate::clock::uptime();
        let lease = self.ask(Command::Part(command), |reply| reply).await?;
        if let Some(ended) = lease.as_ref().filter(|lease| lease.ending.is_some()) {
            self.first_look(ended, began).await;
        }
        Ok(lease)
    }

    /// Waits briefly for a sample of an ended lease's devices that began after `began`.
    async fn first_look(&self, lease: &Lease, began: Uptime) {
        let looked_at = |view: &View| {
            let unseen = |slot: usize| {
                let sample = view.health[&view.machine().devices[slot].uuid].sample();
                view.ledger.device_state(slot) == DeviceState::Clearing
                    && sample.is_some_and(|sample| sample.began.uptime < began)
            };
            (lease.slots & view.ledger.clearing()).filter(unseen).is_empty()
        };
        if !looked_at(&self.view()) {
            self.view_when(limits::FIRST_LOOK, looked_at).await;
        }
    }

    pub async fn administer(&self, order: Admin, by: Arc<str>) -> Result<(), Refusal> {
        self.ask(Command::Admin { order, by }, |reply| reply.map(drop)).await
    }

    /// Subscribe before reading the lease, so that no change falls between the two.
    pub fn subscribe(&self, id: LeaseId) -> Subscription {
        self.watchers.subscribe(id)
    }

    /// Keeps a queued lease's place until the result is dropped.
    pub fn keep_place(&self, id: LeaseId) -> impl Drop + use<> {
        self.inbox.send(Message::Command(Command::Notice(Notice::PollOpened(id)), None)).ok();
        Parting::when(true, &self.inbox, Notice::PollClosed(id))
    }

    async fn ask_about_lease(&self, command: Command) -> Result<Arc<Lease>, Refusal> {
        self.ask(command, |reply| Ok(reply?.expect("a command about a lease is answered with it")))
            .await
    }

    async fn ask<T: Send + 'static>(
        &self,
        command: Command,
        read: impl FnOnce(Reply) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (sender, receiver) = oneshot::channel();
        let respond = Box::new(move |reply: Reply| drop(sender.send(read(reply))));
        self.inbox.send(Message::Command(command, Some(respond))).ok();
        receiver.await.unwrap_or_else(|_| {
            Err(Refusal::Unavailable("The server is stopping. Try again in a moment.".into()))
        })
    }
}
