//! The stream of changes.
//!
//! Each stream reads the stored events by a cursor of its own, so one that resumes is no different
//! from one that is live, and the broker never knows of either.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Sse, sse};
use futures_util::stream;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::SendTimeoutError;
use tokio::time::{Instant, sleep, timeout_at};
use utoipa::IntoParams;

use super::Shared;
use crate::api::extract::{Query, header};
use crate::api::listen::Connection;
use crate::api::terms::resolve;
use crate::api::{ApiError, App};
use crate::ledger::LeaseId;
use crate::wire::{Event, EventKind};
use crate::{clock, limits};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Following {
    /// Only those about this lease.
    #[param(value_type = Option<String>)]
    lease: Option<LeaseId>,
    /// Only those about this device, its leases included.
    #[param(example = "0")]
    device: Option<String>,
    /// Begin with the event after this id; 0 for all that are kept. From now on if absent.
    after: Option<u64>,
}

/// Follow the changes
///
/// Server-sent events, each with an id and an `Event` as its data. A message with an id alone
/// marks how far the stream has come, and keeps the connection alive. Where events are no longer
/// kept, one of the kind `gap` stands for them. A reader that stops reading is dropped.
#[utoipa::path(
    get, path = "/events", tag = "monitoring",
    params(
        Following,
        ("Last-Event-ID" = Option<u64>, Header, nullable = false, description = "As `after`, which it overrides."),
    ),
    responses(
        (
            status = 200, description = "A stream with no end", body = String, content_type = "text/event-stream",
            example = "id: 42\ndata: {\"id\":42,\"at\":\"2026-01-05T09:30:00Z\",\"kind\":\"mode_changed\",\"lease_id\":null,\"state\":null,\"owner\":null,\"holder\":null,\"devices\":[],\"by\":\"root\",\"detail\":\"unsafe\"}\n\n",
        ),
        (status = 404),
    ),
)]
pub async fn follow_events(
    State(app): Shared,
    connection: Connection,
    headers: HeaderMap,
    Query(following): Query<Following>,
) -> Result<impl IntoResponse, ApiError> {
    let resumed = header(&headers, "Last-Event-ID")?.filter(|id| !id.is_empty()).map(str::parse);
    let after = resumed
        .transpose()
        .map_err(|_| ApiError::invalid("Last-Event-ID must be the id of an event, such as 42."))?
        .or(following.after);
    let cursor = after.unwrap_or_else(|| app.broker.view().last_event_id);
    // A mistyped id would be met with silence. One who resumes may have outlived the lease.
    if let (Some(id), None) = (following.lease, after) {
        app.find_lease(id).await?;
    }
    let device = following.device.map(|name| uuid(&app, &name)).transpose()?;
    let lease = following.lease.map(|id| id.to_string());

    let hold = connection.hold()?;
    let (reader, mut messages) = mpsc::channel(limits::EVENT_PAGE);
    tokio::spawn(async move {
        let feed = Feed { app: &app, cursor, lease, device, reader: &reader };
        tokio::select! {
            _ = feed.run() => {}
            () = reader.closed() => {}
            () = app.stopped() => {}
        }
        drop(hold);
    });
    let messages = stream::poll_fn(move |context| {
        messages.poll_recv(context).map(|message| message.map(Ok::<_, Infallible>))
    });
    // Or nginx would hold the events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(messages)))
}

fn uuid(app: &App, device: &str) -> Result<String, ApiError> {
    let view = app.machine_view()?;
    Ok(view.machine().devices[resolve(&view, device)?].uuid.clone())
}

struct Feed<'a> {
    app: &'a Arc<App>,
    /// Every event up to this id has been sent, or passed over by the filters.
    cursor: u64,
    lease: Option<String>,
    device: Option<String>,
    reader: &'a mpsc::Sender<sse::Event>,
}

impl Feed<'_> {
    /// Ends on any trouble, since the reader can always resume.
    async fn run(mut self) -> Option<Infallible> {
        let mut views = self.app.broker.views();
        loop {
            self.send(sse::Event::default().id(self.cursor.to_string())).await?;
            let mark_at = Instant::now() + limits::EVENT_SILENCE;
            while Instant::now() < mark_at {
                let news = views.wait_for(|view| view.last_event_id != self.cursor);
                let Ok(view) = timeout_at(mark_at, news).await else { break };
                let last = view.ok()?.last_event_id;
                self.advance(last).await?;
            }
        }
    }

    /// Sends a page of the events up to `last`. The store may have later ones, not yet published.
    async fn advance(&mut self, last: u64) -> Option<()> {
        let after = self.cursor.min(last);
        let page = self.app.history(move |history| history.events(after, limits::EVENT_PAGE));
        let mut events = page.await.ok()?;
        events.retain(|event| event.id <= last);
        let kept_after = events.first().map_or(last, |first| first.id - 1);
        if kept_after != self.cursor {
            events.insert(0, gap(self.cursor, kept_after));
        }
        for event in events {
            self.cursor = event.id;
            if self.admits(&event) {
                let message = sse::Event::default().id(event.id.to_string()).json_data(&event);
                self.send(message.expect("it is plain data")).await?;
            }
        }
        if self.cursor == last {
            sleep(limits::EVENT_PAUSE).await;
        }
        Some(())
    }

    fn admits(&self, event: &Event) -> bool {
        event.kind == EventKind::Gap
            || (self.lease.is_none() || event.lease_id == self.lease)
                && self.device.as_ref().is_none_or(|uuid| event.devices.contains(uuid))
    }

    async fn send(&self, message: sse::Event) -> Option<()> {
        let sent = self.reader.send_timeout(message, limits::SLOW_READER).await;
        if let Err(SendTimeoutError::Timeout(_)) = sent {
            tracing::info!("dropped a reader of /events that had stopped reading");
        }
        sent.ok()
    }
}

fn gap(asked_after: u64, kept_after: u64) -> Event {
    let cause = match asked_after < kept_after {
        true => format!("Events {} to {kept_after} are no longer kept.", asked_after + 1),
        false => format!("This server has had no event {asked_after}; its last is {kept_after}."),
    };
    Event {
        detail: Some(format!("{cause} Read /leases and /devices afresh.")),
        ..Event::new(kept_after, clock::now().wall, EventKind::Gap)
    }
}
