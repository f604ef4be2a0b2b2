//! Answering the other machines. A verdict, even a refusal, comes with 200, so that the caller can
//! tell it from trouble on the way.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::cluster;
use crate::api::extract::{Body, header};
use crate::api::routes::Shared;
use crate::api::{ApiError, App, render};
use crate::broker::PartCommand;
use crate::cluster::{Action, Call, Envelope, Order, SECRET_HEADER, Summary};
use crate::ledger::{self, Attempt, LeaseId, Refusal, Roster};
use crate::wire::{DeviceList, Lease, LeaseState, Problem, ProblemCode};

pub async fn answer(
    State(app): Shared,
    headers: HeaderMap,
    Body(Envelope { to, call }): Body<Envelope<Call>>,
) -> Result<Response, ApiError> {
    let cluster = cluster(&app)?;
    if !cluster.peers().admits(header(&headers, SECRET_HEADER)?) {
        let detail =
            "The cluster secrets differ. Give every machine the same --cluster-secret-file.";
        return Err(ApiError::new(ProblemCode::Forbidden, detail));
    }
    if to != app.name {
        let detail = format!("This is {}, not {to}. Check the --advertise of {to}.", app.name);
        return Err(ApiError::invalid(detail));
    }
    let view = app.broker.view();
    Ok(match call {
        Call::Summary => verdict(Ok(Summary::of(&view))),
        Call::Devices => verdict(devices(&app)),
        Call::Offers(order) => verdict(match view.unready() {
            Some(cause) => Err(ApiError::unavailable(&*cause)),
            None => view.ledger.offers(&order.into()).map_err(ApiError::from),
        }),
        Call::Hold { order, attempt } => verdict(hold(&app, order, attempt).await),
        Call::DropHold { id, attempt } => {
            let dropped = app.broker.for_cluster(PartCommand::DropHold(id, attempt)).await;
            verdict(dropped.map(drop).map_err(ApiError::from))
        }
        Call::Visit { id, roster, action } => verdict(visit(&app, id, roster, action).await),
        Call::Read(ids) => verdict(read(&app, ids).await),
        Call::KeepPlace(id) => {
            cluster.note_caller(id);
            verdict(Ok(()))
        }
    })
}

fn verdict(verdict: Result<impl Serialize, ApiError>) -> Response {
    Json(verdict.map_err(Problem::from)).into_response()
}

fn devices(app: &App) -> Result<DeviceList, ApiError> {
    let view = app.machine_view()?;
    let devices = view.machine().all().iter().map(|slot| render::device(app, &view, slot));
    Ok(DeviceList { devices: devices.collect(), simulated: app.simulated })
}

async fn hold(app: &App, order: Order, attempt: Attempt) -> Result<Option<Lease>, ApiError> {
    let hold = app.broker.for_cluster(PartCommand::Hold(Box::new(order.into()), attempt)).await?;
    Ok(hold.map(|hold| render::lease(app, &app.broker.view(), &hold)))
}

async fn visit(
    app: &Arc<App>,
    id: LeaseId,
    roster: Option<Arc<Roster>>,
    action: Action,
) -> Result<Option<Lease>, ApiError> {
    let live = app.broker.view().ledger.lease(id).filter(|lease| is_part(lease)).cloned();
    if let Some(part) = live {
        if let Some(roster) = roster.filter(|_| part.is_hold()) {
            app.broker.for_cluster(PartCommand::Confirm(id, roster)).await?;
        }
        let outcome = match action {
            Action::Read => Ok(None),
            Action::Renew(renewal) => app.broker.renew(id, renewal).await.map(Some),
            Action::End { state, reason } => {
                app.broker.for_cluster(PartCommand::End(id, state, reason)).await
            }
        };
        match outcome {
            Ok(_) | Err(Refusal::Ended(_) | Refusal::NoSuchLease(_)) => {}
            Err(refusal) => return Err(refusal.into()),
        }
    }
    part(app, id).await
}

async fn read(app: &Arc<App>, ids: Vec<LeaseId>) -> Result<Vec<Option<Lease>>, ApiError> {
    let mut parts = Vec::new();
    for id in ids {
        parts.push(part(app, id).await?);
    }
    Ok(parts)
}

async fn part(app: &Arc<App>, id: LeaseId) -> Result<Option<Lease>, ApiError> {
    let lease = app.lease_if_any(id).await?.filter(|lease| is_part(lease));
    Ok(lease.map(|lease| render::lease(app, &app.broker.view(), &lease)))
}

/// A hold that still waits for devices was never counted on.
fn is_part(lease: &ledger::Lease) -> bool {
    lease.terms.part.is_some() && lease.state != LeaseState::Queued
}
