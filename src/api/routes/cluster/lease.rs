//! Cluster leases: listing, reading, renewing, ending.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde::Deserialize;
use utoipa::IntoParams;

use super::cluster;
use crate::api::access::Caller;
use crate::api::extract::{Body, NoQuery, Path, Query, header};
use crate::api::listen::Connection;
use crate::api::routes::lease::{Force, LeasePath, Proof, check_claim};
use crate::api::routes::lease_list::{Listing, Scope};
use crate::api::routes::{Answer, Shared};
use crate::api::{ApiError, App, render, terms};
use crate::cluster::{Source, Status, token_hash};
use crate::ledger::LeaseId;
use crate::limits;
use crate::time::seconds;
use crate::wire::{ClusterLease, ClusterLeaseList, LeaseState, RenewRequest};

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
}

/// List cluster leases
///
/// A lease joins the ended ones within seconds of its end, and stays among them for up to a day.
#[utoipa::path(
    get, path = "/cluster/leases", tag = "cluster", params(Listing),
    responses((status = 200, description = "One page", body = ClusterLeaseList)),
)]
pub async fn list_cluster_leases(
    State(app): Shared,
    Query(listing): Query<Listing>,
) -> Answer<ClusterLeaseList> {
    let limit = listing.page_size()?;
    let (scope, filter) = listing.into_filter()?;
    let kinds = (scope != Scope::Ended, scope != Scope::Live);
    // One more than the page, to learn whether another follows.
    let found = cluster(&app)?.list(&filter, kinds, limit + 1).await?;
    let next = (found.len() > limit).then(|| found[limit - 1].source.id().to_string());
    let still_belongs = |status: &&Status| scope != Scope::Live || status.ending.is_none();
    let leases = found.iter().take(limit).filter(still_belongs).map(render::cluster_lease);
    Ok(Json(ClusterLeaseList { leases: leases.collect(), next }))
}

/// Read a cluster lease, or wait for it to change
///
/// A member answers even while etcd is down.
#[utoipa::path(
    get, path = "/cluster/leases/{id}", tag = "cluster", params(LeasePath, Poll, Proof),
    responses((status = 200, description = "The lease", body = ClusterLease), (status = 404)),
)]
pub async fn get_cluster_lease(
    State(app): Shared,
    caller: Caller,
    connection: Connection,
    headers: HeaderMap,
    Path(path): Path<LeasePath>,
    Query(poll): Query<Poll>,
) -> Answer<ClusterLease> {
    terms::check_range("wait_s", poll.wait_s, 0..=limits::WAIT_S)?;
    terms::check_state(poll.state)?;
    let cluster = cluster(&app)?;
    let source = source(&app, path.id()?).await?;
    if caller.role.is_none() {
        check_right(&source, &headers, &caller, false)?;
    }
    let mut status = cluster.read(source).await?;
    if let Some(wait_s @ 1..) = poll.wait_s
        && status.ending.is_none()
        && poll.state.is_none_or(|state| state == status.state())
    {
        let _hold = connection.hold()?;
        status = app.unless_stopped(cluster.await_change(status, seconds(wait_s))).await??;
    }
    Ok(Json(render::cluster_lease(&status)))
}

/// Renew a cluster lease
///
/// Renews every member that can be reached, and warns of the others. It writes nothing to etcd.
#[utoipa::path(
    post, path = "/cluster/leases/{id}/renew", tag = "cluster", params(LeasePath, Proof), request_body = RenewRequest,
    responses((status = 200, description = "The lease", body = ClusterLease), (status = 404), (status = 409), (status = 410), (status = 429)),
)]
pub async fn renew_cluster_lease(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Path(path): Path<LeasePath>,
    _: Query<NoQuery>,
    Body(body): Body<RenewRequest>,
) -> Answer<ClusterLease> {
    let renewal = terms::renewal(&body)?;
    let source = source(&app, path.id()?).await?;
    check_right(&source, &headers, &caller, false)?;
    Ok(Json(render::cluster_lease(&cluster(&app)?.renew(source, renewal).await?)))
}

/// Release, cancel or revoke a cluster lease
///
/// Repeating it does no harm. A member that cannot be reached is told when it is back.
#[utoipa::path(
    delete, path = "/cluster/leases/{id}", tag = "cluster", params(LeasePath, Force, Proof),
    responses((status = 200, description = "The ended lease", body = ClusterLease), (status = 404)),
)]
pub async fn release_cluster_lease(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Path(path): Path<LeasePath>,
    Query(Force { force }): Query<Force>,
) -> Answer<ClusterLease> {
    let (source, revokes) = (source(&app, path.id()?).await?, force.unwrap_or(false));
    check_right(&source, &headers, &caller, revokes)?;
    let admin = revokes.then_some(&*caller.owner.name);
    Ok(Json(render::cluster_lease(&cluster(&app)?.release(source, admin).await?)))
}

async fn source(app: &Arc<App>, id: LeaseId) -> Result<Source, ApiError> {
    match app.find_lease(id).await {
        Ok(part) if part.roster().is_some() => Ok(Source::Member(part)),
        _ => Ok(cluster(app)?.look_up(id).await?),
    }
}

fn check_right(
    source: &Source,
    headers: &HeaderMap,
    caller: &Caller,
    revokes: bool,
) -> Result<(), ApiError> {
    let shown = header(headers, "Lease-Token")?.map(token_hash);
    let verified = shown.map(|hash| Some(&*hash) == source.token_hash());
    check_claim(verified, source.owner(), caller, revokes)
}
