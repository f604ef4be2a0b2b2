//! Copying real data over the links of the idle devices.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use uuid::Uuid;

use super::{Answer, Shared};
use crate::api::access::Caller;
use crate::api::extract::{NoBody, NoQuery, Query};
use crate::api::listen::Connection;
use crate::api::{ApiError, App, render};
use crate::broker::{Admin, View};
use crate::driver::{self, CheckedLink};
use crate::ledger::{Owner, Refusal, Request, Standing, Terms};
use crate::machine::{DeviceSet, Machine};
use crate::placement::Demand;
use crate::store::StoredCheck;
use crate::wire::{CheckReport, CheckedCopy, LeaseState, Mode, ProblemCode, Rejection};

/// Check the links with real data
///
/// Leases the idle devices to the server, and copies a pattern over each pair that has access and
/// to and from the host. The results are stored, and a pair that fails loses its access until it
/// passes. A device that corrupts copies with the host turns faulty. MIG slices are skipped. It
/// takes seconds, or minutes if links hang; hanging up stops it.
#[utoipa::path(
    post, path = "/peers/check", tag = "admin",
    responses((status = 200, description = "What was copied", body = CheckReport), (status = 409), (status = 422)),
)]
pub async fn check_peers(
    State(app): Shared,
    caller: Caller,
    connection: Connection,
    _: Query<NoQuery>,
    _: NoBody,
) -> Answer<CheckReport> {
    let _connected = connection.hold()?;
    let view = app.machine_view()?;
    if app.simulated {
        let detail = "A simulated machine has no links to copy over. Run the check on a real one.";
        return Err(ApiError::new(ProblemCode::Unsatisfiable, detail));
    }
    if view.machine().devices.iter().all(|device| device.mig.is_some()) {
        let detail = "Every device here is a MIG slice, and the check is for whole GPUs.";
        return Err(ApiError::new(ProblemCode::Unsatisfiable, detail));
    }
    let (uuids, skipped) = idle_devices(&view)?;
    let pairs = promised_pairs(&view.discovered, &uuids);
    // Never delivered, so that it is released if this future is dropped.
    let hold = app.broker.request(hold(uuids.clone(), &caller), Duration::ZERO).await?;
    let id = hold.lease().id;
    let mut changes = app.broker.subscribe(id);
    let interrupted = async {
        tokio::select! {
            _ = changes.until(|lease| lease.state != LeaseState::Active) => {}
            _ = app.broker.view_when(Duration::MAX, |view| view.settings.maintenance.is_some()) => {}
            () = app.stopped() => {}
        }
    };
    let checked = tokio::select! {
        checked = driver::check_links(uuids, pairs) => checked,
        () = interrupted => Err("The check was interrupted by a revocation, maintenance or a stop. Run it again.".into()),
    };
    let checked = checked.map_err(ApiError::unavailable)?;

    let machine = view.machine();
    let named = |uuid: &Option<String>| {
        Some(render::device_id(&machine.devices[machine.slot_of(uuid.as_ref()?)?]))
    };
    let copies = checked.iter().map(|link| CheckedCopy {
        source: named(&link.from),
        destination: named(&link.to),
        check: link.check.clone(),
    });
    let copies = copies.collect();
    // Before the release, or a waiter could be placed on what has just failed.
    record(&app, checked, caller.owner.name).await?;
    app.broker.release(id, None).await?;
    Ok(Json(CheckReport { copies, skipped }))
}

async fn record(app: &App, checked: Vec<CheckedLink>, by: Arc<str>) -> Result<(), Refusal> {
    for device in checked.iter().filter_map(CheckedLink::broken_device).cloned() {
        let reason = "data copied between it and the host came back wrong".into();
        app.broker.administer(Admin::Condemn { device, reason }, by.clone()).await?;
    }
    let store = |CheckedLink { from, to, check, .. }| StoredCheck { from, to, check };
    app.broker.administer(Admin::RecordChecks(checked.into_iter().map(store).collect()), by).await
}

fn idle_devices(view: &View) -> Result<(Vec<String>, Vec<Rejection>), Refusal> {
    if let Some(cause) = view.unready() {
        return Err(Refusal::Unavailable(cause));
    }
    let (whole_gpu, reserved) = (Demand::default(), view.places().reserved());
    let (mut idle, mut skipped) = (Vec::new(), Vec::new());
    for (slot, device) in view.machine().devices.iter().enumerate() {
        match whole_gpu
            .rejection(device, Mode::Unsafe)
            .or_else(|| view.ledger.obstacle(slot, &whole_gpu, reserved))
        {
            Some(rejection) => skipped.push(rejection),
            None => idle.push(device.uuid.clone()),
        }
    }
    match skipped.first() {
        Some(first) if idle.is_empty() => Err(Refusal::Busy {
            detail: format!("No device is idle. {} Try again later.", first.detail),
            clears_in: None,
        }),
        _ => Ok((idle, skipped)),
    }
}

/// By the driver's word, so that a pair that failed once can pass again.
fn promised_pairs(machine: &Machine, uuids: &[String]) -> Vec<(String, String)> {
    let slots: DeviceSet = uuids.iter().filter_map(|uuid| machine.slot_of(uuid)).collect();
    let pairs = slots.iter().flat_map(|from| slots.iter().map(move |to| (from, to)));
    let uuid = |slot: usize| machine.devices[slot].uuid.clone();
    pairs
        .filter(|&(from, to)| machine.access[from][to])
        .map(|(from, to)| (uuid(from), uuid(to)))
        .collect()
}

fn hold(uuids: Vec<String>, caller: &Caller) -> Request {
    let ttl_s =
        u32::try_from(driver::check_time_limit(uuids.len()).as_secs() + 1).unwrap_or(u32::MAX);
    let demand = Demand {
        count: uuids.len(),
        devices: Some(uuids),
        mode: Some(Mode::Unsafe),
        ..Demand::default()
    };
    Request {
        id: Uuid::now_v7(),
        owner: Owner { name: Owner::SERVER.into(), uid: None, standing: Standing::Admin },
        terms: Terms {
            demand: Arc::new(demand),
            ttl_s,
            max_duration_s: Some(ttl_s),
            holder: Some(format!("link check for {}", caller.owner.name)),
            ..Terms::default()
        },
        key: None,
        waits: false,
    }
}
