//! Who used how much.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use crate::api::extract::Query;
use crate::api::{ApiError, App};
use crate::clock;
use crate::store::Usage;
use crate::wire::{OwnerUsage, UsageReport};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Period {
    /// Count from the start of the hour that has this moment; all time if absent.
    #[serde(default, deserialize_with = "crate::api::extract::time")]
    since: Option<Timestamp>,
    /// `json` if absent.
    format: Option<Format>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = UsageFormat)]
pub enum Format {
    Json,
    Csv,
}

/// Report GPU-hours by owner
///
/// Live leases count up to now. The totals outlive the pruning of old leases.
#[utoipa::path(
    get, path = "/usage", tag = "monitoring", params(Period),
    responses((
        status = 200, description = "The report",
        content(
            (UsageReport = "application/json"),
            (String = "text/csv", example = "owner,gpu_hours,idle_gpu_hours\nci,412.5,31.25\n"),
        ),
    )),
)]
pub async fn get_usage(
    State(app): Shared,
    Query(period): Query<Period>,
) -> Result<Response, ApiError> {
    let report = report(&app, period.since).await?;
    Ok(match period.format {
        None | Some(Format::Json) => Json(report).into_response(),
        Some(Format::Csv) => {
            ([(CONTENT_TYPE, "text/csv; charset=utf-8")], report.to_csv()).into_response()
        }
    })
}

async fn report(app: &Arc<App>, since: Option<Timestamp>) -> Result<UsageReport, ApiError> {
    let from_hour = since.map_or(0, Usage::hour_of).max(0);
    let (view, now) = (app.broker.view(), clock::now());
    let usage = app.history(move |history| {
        history.at_one_moment(|| {
            let mut usage = history.usage(from_hour)?;
            for lease in view.ledger.leases().values() {
                // One that has ended since the view was taken is in the stored totals.
                if let Some(grant) = &lease.grant
                    && history.ended_lease(lease.id)?.is_none()
                {
                    let until = lease.held_until(now.uptime);
                    usage.add(lease, now.wall_at(until), until.since(grant.at.uptime));
                }
            }
            Ok(usage)
        })
    });
    let totals = usage.await?.totals(from_hour).into_iter();
    let mut owners = Vec::from_iter(totals.map(|(owner, (held_s, idle_s))| OwnerUsage {
        owner: owner.to_string(),
        gpu_hours: hours(held_s),
        idle_gpu_hours: hours(idle_s),
    }));
    owners.sort_by(|a, b| b.gpu_hours.total_cmp(&a.gpu_hours));
    let since = since.map(|_| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(from_hour));
    Ok(UsageReport { since, until: now.wall, owners })
}

/// To a millionth, which is under 4 ms.
fn hours(seconds: f64) -> f64 {
    (seconds / 3600.0 * 1e6).round() / 1e6
}
