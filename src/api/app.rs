//! What every handler shares.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::available_parallelism;

use axum::body::HttpBody;
use axum::response::{IntoResponse, Response};
use tokio::sync::{Semaphore, watch};

use super::ApiError;
use super::lease_token::LeaseTokens;
use super::routes::DeviceListCache;
use crate::broker::{Handle, View};
use crate::cluster::Cluster;
use crate::ledger::{Lease, LeaseId, Refusal};
use crate::limits;
use crate::store::{History, Identity, StoreError};

pub struct App {
    pub(super) name: String,
    pub(super) simulated: bool,
    pub(super) broker: Handle,
    pub(super) cluster: Option<Arc<Cluster>>,
    pub(super) lease_tokens: LeaseTokens,
    pub(super) device_list: DeviceListCache,
    state_dir: PathBuf,
    idle_readers: Mutex<Vec<History>>,
    readers: Arc<Semaphore>,
    turns: Semaphore,
    stopping: watch::Sender<bool>,
}

impl App {
    pub fn new(
        identity: Identity,
        broker: Handle,
        cluster: Option<Arc<Cluster>>,
        state_dir: PathBuf,
    ) -> Self {
        Self {
            lease_tokens: LeaseTokens::new(&identity.secret),
            name: identity.name,
            simulated: identity.simulated,
            broker,
            cluster,
            device_list: DeviceListCache::default(),
            state_dir,
            idle_readers: Mutex::default(),
            readers: Arc::new(Semaphore::new(limits::HISTORY_READERS)),
            turns: Semaphore::new(
                available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)),
            ),
            stopping: watch::Sender::new(false),
        }
    }

    /// Ends the replies that are being held, and the listening.
    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    pub async fn stopped(&self) {
        self.stopping.subscribe().wait_for(|&stopping| stopping).await.ok();
    }

    /// Runs `work`, unless the server stops first.
    pub(super) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, ApiError> {
        tokio::select! {
            biased;
            outcome = work => Ok(outcome),
            () = self.stopped() => Err(ApiError::unavailable("The server is stopping. Try again in a moment.")),
        }
    }

    /// Makes a long reply. Those who flood us with reads then take half the
    /// cores and queue here, not in the runtime, where a renewal would wait behind them all.
    pub(super) async fn in_turn<R: IntoResponse>(&self, make: impl FnOnce() -> R) -> Response {
        let _turn = self.turns.acquire().await;
        let reply = make().into_response();
        // Sending takes time too, even if the reply came from a cache.
        if reply.body().size_hint().lower() > limits::SHORT_REPLY_BYTES {
            tokio::task::yield_now().await;
        }
        reply
    }

    /// A view that has devices: with none known the answer is the cause, never an empty list.
    pub(super) fn machine_view(&self) -> Result<Arc<View>, ApiError> {
        let view = self.broker.view();
        match view.machine().devices.is_empty() {
            true => Err(ApiError::unavailable(view.unready().as_deref().unwrap_or_default())),
            false => Ok(view),
        }
    }

    /// Live or ended.
    pub(super) async fn find_lease(self: &Arc<Self>, id: LeaseId) -> Result<Arc<Lease>, ApiError> {
        Ok(self.lease_if_any(id).await?.ok_or(Refusal::NoSuchLease(id))?)
    }

    pub(super) async fn lease_if_any(
        self: &Arc<Self>,
        id: LeaseId,
    ) -> Result<Option<Arc<Lease>>, ApiError> {
        if let Some(live) = self.broker.view().ledger.lease(id) {
            return Ok(Some(live.clone()));
        }
        Ok(self.history(move |history| history.ended_lease(id)).await?.map(Arc::new))
    }

    pub(super) async fn history<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&History) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let permit = self.readers.clone().acquire_owned().await;
        let app = self.clone();
        let answer = tokio::task::spawn_blocking(move || {
            let idle_readers = || app.idle_readers.lock().unwrap_or_else(PoisonError::into_inner);
            let idle = idle_readers().pop();
            let history = idle.map_or_else(|| History::open(&app.state_dir), Ok)?;
            let answer = query(&history);
            idle_readers().push(history);
            drop(permit);
            answer
        });
        let unreadable = |error: &dyn std::error::Error| {
            ApiError::unavailable(format!("The state file cannot be read: {error}."))
        };
        answer.await.map_err(|error| unreadable(&error))?.map_err(|error| unreadable(&error))
    }
}
