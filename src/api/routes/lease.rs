//! One lease: reading, renewing, ending.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, Shared};
use crate::api::access::Caller;
use crate::api::extract::{Body, NoQuery, Path, Query, header};
use crate::api::listen::Connection;
use crate::api::{ApiError, App, render, terms};
use crate::cluster::{Cluster, Source, token_hash};
use crate::ledger::{self, LeaseId, Standing};
use crate::limits;
use crate::time::seconds;
use crate::wire::{Lease, LeaseState, ProblemCode, RenewRequest};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct LeasePath {
    /// The lease's id.
    #[param(example = "019b5a3c-7e10-7c42-9d1e-5f0a8b6c2d34")]
    id: String,
}

impl LeasePath {
    pub fn id(&self) -> Result<LeaseId, ApiError> {
        self.id.parse().map_err(|_| {
            ApiError::new(
                ProblemCode::NotFound,
                format!(
                    "There is no lease {:?}. An id is a UUID, as GET /leases shows them.",
                    self.id
                ),
            )
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    /// Hold the reply this long, or until the lease's state, `preempt_at` or warnings change.
    /// Meanwhile a queued lease keeps its place.
    #[param(maximum = 3600)]
    wait_s: Option<u32>,
    /// Wait only while the lease is in this state.
    state: Option<LeaseState>,
    /// Wait only while the lease has this revision.
    revision: Option<u32>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Proof<'a> {
    /// The `lease_token` of the grant. The lease's authenticated owner needs none.
    #[param(rename = "Lease-Token", value_type = Option<String>, nullable = false)]
    token: Option<&'a str>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Force {
    /// Revoke it, whoever holds it. For admins.
    pub force: Option<bool>,
}

/// Read a lease, or wait for it to change
#[utoipa::path(
    get, path = "/leases/{id}", tag = "leases", params(LeasePath, Poll, Proof),
    responses((status = 200, description = "The lease", body = Lease), (status = 404)),
)]
pub async fn get_lease(
    State(app): Shared,
    caller: Caller,
    connection: Connection,
    headers: HeaderMap,
    Path(path): Path<LeasePath>,
    Query(poll): Query<Poll>,
) -> Answer<Lease> {
    terms::check_range("wait_s", poll.wait_s, 0..=limits::WAIT_S)?;
    terms::check_state(poll.state)?;
    let id = path.id()?;
    if caller.role.is_none() {
        check_right(&app, id, &headers, &caller, false).await?;
    }
    if let Some(wait_s @ 1..) = poll.wait_s {
        let mut changes = app.broker.subscribe(id);
        let view = app.broker.view();
        let as_expected = |lease: &&Arc<ledger::Lease>| {
            poll.state.is_none_or(|state| lease.state == state)
                && poll.revision.is_none_or(|revision| lease.revision == revision)
        };
        if let Some((state, revision)) =
            view.ledger.lease(id).filter(as_expected).map(|lease| (lease.state, lease.revision))
        {
            // A view held for an hour would keep all its leases in memory.
            drop(view);
            let _hold = connection.hold()?;
            let _place = (state == LeaseState::Queued).then(|| app.broker.keep_place(id));
            let changed = tokio::time::timeout(
                seconds(wait_s),
                changes.until(|lease| lease.revision > revision),
            );
            if let Ok(Ok(lease)) = app.unless_stopped(changed).await {
                return Ok(rendered(&app, &lease));
            }
        }
    }
    Ok(rendered(&app, &*app.find_lease(id).await?))
}

/// Renew a lease
///
/// Sets the time left to `ttl_s`; for a queued lease, keeps its place.
#[utoipa::path(
    post, path = "/leases/{id}/renew", tag = "leases", params(LeasePath, Proof), request_body = RenewRequest,
    responses((status = 200, description = "The lease", body = Lease), (status = 404), (status = 409), (status = 410), (status = 429)),
)]
pub async fn renew_lease(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Path(path): Path<LeasePath>,
    _: Query<NoQuery>,
    Body(body): Body<RenewRequest>,
) -> Answer<Lease> {
    let (id, renewal) = (path.id()?, terms::renewal(&body)?);
    check_right(&app, id, &headers, &caller, false).await?;
    let Some((cluster, whole)) = whole_of(&app, id) else {
        return Ok(rendered(&app, &*app.broker.renew(id, renewal).await?));
    };
    let status = cluster.renew(whole, renewal).await?;
    let own = match status.leases().any(|part| part.machine == app.name) {
        true => app.find_lease(id).await?,
        false => app.broker.renew(id, renewal).await?,
    };
    let mut reply = rendered(&app, &own);
    reply.warnings.extend(render::unreachable_members(&status));
    Ok(reply)
}

/// Release, cancel or revoke a lease
///
/// Repeating it does no harm. The server kills nothing: a job that runs on keeps its devices `clearing`.
#[utoipa::path(
    delete, path = "/leases/{id}", tag = "leases", params(LeasePath, Force, Proof),
    responses((status = 200, description = "The ended lease", body = Lease), (status = 404)),
)]
pub async fn release_lease(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Path(path): Path<LeasePath>,
    Query(Force { force }): Query<Force>,
) -> Answer<Lease> {
    let (id, revokes) = (path.id()?, force.unwrap_or(false));
    check_right(&app, id, &headers, &caller, revokes).await?;
    let (whole, admin) = (whole_of(&app, id), revokes.then_some(caller.owner.name));
    let ended = app.broker.release(id, admin.clone()).await?;
    if let Some((cluster, whole)) = whole {
        // With this part ended, the members that are missed now will learn of it later.
        cluster.release(whole, admin.as_deref()).await.ok();
    }
    Ok(rendered(&app, &ended))
}

/// What is done to a live part of a cluster lease is done to all of it.
fn whole_of(app: &App, id: LeaseId) -> Option<(&Cluster, Source)> {
    let cluster = app.cluster.as_deref()?;
    let part = app.broker.view().ledger.lease(id).filter(|it| it.roster().is_some())?.clone();
    Some((cluster, Source::Member(part)))
}

async fn check_right(
    app: &Arc<App>,
    id: LeaseId,
    headers: &HeaderMap,
    caller: &Caller,
    revokes: bool,
) -> Result<(), ApiError> {
    let proof = Proof { token: header(headers, "Lease-Token")? };
    let verified = proof.token.map(|token| app.lease_tokens.verify(id, token));
    if verified == Some(true) && !revokes {
        return Ok(());
    }
    let lease = app.find_lease(id).await?;
    if lease.is_hold() {
        let detail = format!("This is only a hold for a cluster lease. Call /cluster/leases/{id}.");
        return Err(ApiError::new(ProblemCode::NotFound, detail));
    }
    let verified = match lease.roster() {
        Some(roster) => proof.token.map(|token| token_hash(token) == roster.token_hash),
        None => verified,
    };
    check_claim(verified, &lease.owner, caller, revokes)
}

/// `verified` is what became of the Lease-Token, if one was sent.
pub fn check_claim(
    verified: Option<bool>,
    owner: &str,
    caller: &Caller,
    revokes: bool,
) -> Result<(), ApiError> {
    let refusal = match verified {
        Some(true) if !revokes => return Ok(()),
        Some(false) => "The Lease-Token is not this lease's. Send the `lease_token` of its grant.",
        _ if revokes && caller.owner.standing == Standing::Admin => return Ok(()),
        _ if revokes => {
            "Only an admin may revoke. To release a lease of your own, leave out `force`."
        }
        _ if caller.authenticated && *caller.owner.name == *owner => return Ok(()),
        _ => {
            "Send the `lease_token` of the grant in the header Lease-Token, or call as the lease's owner. \
              An admin can revoke it with ?force=true."
        }
    };
    Err(ApiError::new(ProblemCode::Forbidden, refusal))
}

fn rendered(app: &App, lease: &ledger::Lease) -> Json<Lease> {
    Json(render::lease(app, &app.broker.view(), lease))
}
