//! Listing leases: the live ones from the view, the ended ones from the store.

use std::ops::Bound;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use super::Shared;
use crate::api::extract::Query;
use crate::api::terms::check_range;
use crate::api::{ApiError, render};
use crate::broker::View;
use crate::ledger::{Lease, LeaseId};
use crate::limits;
use crate::store::LeaseFilter;
use crate::wire::{LeaseList, LeaseState};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// A state, or `live`, `ended` or `all`; `live` if absent.
    #[param(example = "queued")]
    state: Option<String>,
    /// Only this owner's.
    owner: Option<String>,
    /// Only those with exactly this holder.
    holder: Option<String>,
    /// Only those with this label, as `key=value`.
    #[param(example = "team=vision")]
    label: Option<String>,
    /// Leave out those that ended before this time.
    #[serde(default, deserialize_with = "crate::api::extract::time")]
    since: Option<Timestamp>,
    /// `oldest` or `newest` first, by when they were asked for; `oldest` if absent.
    #[param(example = "newest")]
    order: Option<String>,
    /// The size of the page; 100 if absent.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    after: Option<LeaseId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Live,
    Ended,
    All,
}

/// List leases
#[utoipa::path(
    get, path = "/leases", tag = "leases", params(Listing),
    responses((status = 200, description = "One page", body = LeaseList)),
)]
pub async fn list_leases(
    State(app): Shared,
    Query(listing): Query<Listing>,
) -> Result<Response, ApiError> {
    let limit = listing.page_size()?;
    let (scope, filter) = listing.into_filter()?;
    // Before the store is read, so that a lease which ends meanwhile is in one or both.
    let view = app.broker.view();
    // One more than the page, to learn whether another follows.
    let mut leases = Vec::new();
    if scope != Scope::Live {
        let filter = filter.clone();
        let ended = app.history(move |history| history.ended_leases(&filter, limit + 1)).await?;
        leases.extend(ended.into_iter().map(Arc::new));
    }
    let page = || {
        if scope != Scope::Ended {
            leases.extend(live(&view, &filter, limit + 1));
        }
        leases.sort_by_key(|lease| lease.id);
        leases.dedup_by_key(|lease| lease.id);
        if filter.newest_first {
            leases.reverse();
        }
        let next = (leases.len() > limit).then(|| leases[limit - 1].id.to_string());
        let leases = leases.iter().take(limit).map(|lease| render::lease(&app, &view, lease));
        Json(LeaseList { leases: leases.collect(), next })
    };
    Ok(app.in_turn(page).await)
}

fn live(view: &View, filter: &LeaseFilter, limit: usize) -> Vec<Arc<Lease>> {
    let (leases, after) =
        (view.ledger.leases(), filter.after.map_or(Bound::Unbounded, Bound::Excluded));
    let page = |leases: &mut dyn Iterator<Item = (&LeaseId, &Arc<Lease>)>| {
        leases
            .filter(|(_, lease)| filter.admits_live(lease))
            .take(limit)
            .map(|(_, lease)| lease.clone())
            .collect()
    };
    match filter.newest_first {
        true => page(&mut leases.range((Bound::Unbounded, after)).rev()),
        false => page(&mut leases.range((after, Bound::Unbounded))),
    }
}

impl Listing {
    pub fn page_size(&self) -> Result<usize, ApiError> {
        check_range("limit", self.limit, 1..=limits::PAGE)?;
        Ok(self.limit.unwrap_or(limits::DEFAULT_PAGE))
    }

    pub fn into_filter(self) -> Result<(Scope, LeaseFilter), ApiError> {
        let (scope, state) = match self.state.as_deref().unwrap_or("live") {
            "live" => (Scope::Live, None),
            "ended" => (Scope::Ended, None),
            "all" => (Scope::All, None),
            name => {
                let &state = LeaseState::KNOWN
                    .iter()
                    .find(|state| state.as_str() == name)
                    .ok_or_else(|| {
                        let states: Vec<_> =
                            LeaseState::KNOWN.iter().map(|state| state.as_str()).collect();
                        ApiError::invalid(format!(
                            "`state` must be live, ended, all, or one of {}.",
                            states.join(", ")
                        ))
                    })?;
                (if state.has_ended() { Scope::Ended } else { Scope::Live }, Some(state))
            }
        };
        let newest_first = match self.order.as_deref() {
            None | Some("oldest") => false,
            Some("newest") => true,
            Some(_) => return Err(ApiError::invalid("`order` must be oldest or newest.")),
        };
        let label = self.label.map(|label| match label.split_once('=') {
            Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
            None => Err(ApiError::invalid("`label` must be key=value.")),
        });
        let (owner, holder, since, after) = (self.owner, self.holder, self.since, self.after);
        Ok((
            scope,
            LeaseFilter {
                state,
                owner,
                holder,
                label: label.transpose()?,
                since,
                newest_first,
                after,
            },
        ))
    }
}
