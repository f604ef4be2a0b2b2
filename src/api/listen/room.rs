//! Room for connections. There is always some for a renewal.
//!
//! Replies that are held open may take most of it, never all. When it is full, a newcomer takes
//! the place of a connection that holds no reply and has not been used for long.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use super::line::{Holds, Line};
use crate::limits;

pub struct Room {
    size: usize,
    places: Arc<Semaphore>,
    holds: Arc<Holds>,
    /// The oldest first. Those that have ended are dropped now and then.
    open: VecDeque<(Arc<Line>, AbortHandle)>,
    warned: Option<Instant>,
}

impl Room {
    /// For `wanted` connections, or as many as the process may open.
    pub fn new(wanted: usize) -> std::io::Result<Self> {
        let (_, files) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, files, files)?;
        let files = usize::try_from(files).unwrap_or(usize::MAX);
        // The rest is for the store, the driver's helpers and calls to other machines.
        let spare = limits::SPARE_FILES.max(files / 8);
        let size = wanted.min(files.saturating_sub(spare)).max(*limits::CONNECTIONS.start());
        if size < wanted {
            tracing::warn!(
                "the hard limit of {files} open files leaves room for {size} connections, not {wanted}"
            );
        }
        Ok(Self {
            size,
            places: Arc::new(Semaphore::new(size)),
            holds: Arc::new(Holds::among(size)),
            open: VecDeque::new(),
            warned: None,
        })
    }

    /// Finds a place for a connection, and serves it in a task of its own.
    pub(super) async fn admit<F>(&mut self, serve: impl FnOnce(Arc<Line>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let taken = self.size - self.places.available_permits();
        if taken == self.size {
            self.evict();
        } else if self.open.len() > 2 * taken {
            self.open.retain(|(_, task)| !task.is_finished());
        }
        let place = self.places.clone().acquire_owned().await;
        let line = Arc::new(Line::new(self.holds.clone()));
        // Boxed, or the handle would keep its memory after it has ended.
        let serving = Box::pin(serve(line.clone()));
        let task = tokio::spawn(async move {
            serving.await;
            drop(place);
        });
        self.open.push_back((line, task.abort_handle()));
    }

    /// Goes round like the clock of a page cache: what was used since the last round is spared.
    fn evict(&mut self) {
        if self.warned.is_none_or(|then| then.elapsed() > limits::FULL_WARNING_PAUSE) {
            self.warned = Some(Instant::now());
            tracing::warn!("all {} connections are open: closing the least used", self.size);
        }
        while self.places.available_permits() == 0 {
            let Some((line, task)) = self.open.pop_front() else { return };
            if task.is_finished() {
                continue;
            }
            if !line.is_held() && !line.take_use() {
                return task.abort();
            }
            self.open.push_back((line, task));
        }
    }
}
