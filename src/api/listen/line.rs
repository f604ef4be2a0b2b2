//! One connection as its requests see it: who is at the other end, and whether a reply may wait.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::api::ApiError;
use crate::api::access::{Caller, Role};

/// The connections that may hold a reply open. Readers have their own, and cannot take a waiter's.
pub struct Holds {
    users: Arc<Semaphore>,
    readers: Arc<Semaphore>,
}

impl Holds {
    pub fn among(connections: usize) -> Self {
        let sixteenths = |count| Arc::new(Semaphore::new(connections * count / 16));
        Self { users: sixteenths(12), readers: sixteenths(1) }
    }
}

pub struct Line {
    pub(super) unix_user: OnceLock<Caller>,
    holds: Arc<Holds>,
    held: AtomicU32,
    used: AtomicBool,
}

impl Line {
    pub(super) fn new(holds: Arc<Holds>) -> Self {
        Self { unix_user: OnceLock::new(), holds, held: 0.into(), used: true.into() }
    }

    pub fn unix_user(self: &Arc<Self>) -> Option<&Caller> {
        self.unix_user.get()
    }

    pub(super) fn note_use(&self) {
        self.used.store(true, Relaxed);
    }

    /// Whether a request has begun since this was last asked.
    pub(super) fn take_use(&self) -> bool {
        self.used.swap(false, Relaxed)
    }

    pub(super) fn is_held(&self) -> bool {
        self.held.load(Relaxed) > 0
    }
}

/// The extractor for a handler that polls, streams or takes long: it must [`hold`](Self::hold).
pub struct Connection {
    line: Arc<Line>,
    role: Option<Role>,
}

impl Connection {
    /// Keeps the connection from being closed for another's sake, until the result is dropped.
    pub fn hold(&self) -> Result<Hold, ApiError> {
        let holds = &self.line.holds;
        let pool = if self.role >= Some(Role::User) { &holds.users } else { &holds.readers };
        let permit = pool.clone().try_acquire_owned().map_err(|_| {
            ApiError::unavailable(
                "The server has as many polls and streams open as it may. Try again in a moment, \
                 or ask without `wait_s`.",
            )
        })?;
        self.line.held.fetch_add(1, Relaxed);
        Ok(Hold { line: self.line.clone(), _permit: permit })
    }
}

impl<S: Sync> FromRequestParts<S> for Connection {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let line = parts.extensions.get().cloned().expect("each request comes with its line");
        Ok(Self { line, role: parts.extensions.get::<Caller>().and_then(|caller| caller.role) })
    }
}

#[must_use]
pub struct Hold {
    line: Arc<Line>,
    _permit: OwnedSemaphorePermit,
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Its reply has yet to be written.
        self.line.note_use();
        self.line.held.fetch_sub(1, Relaxed);
    }
}
