//! Naming a lease that exists, and proving that it is ours.

use anyhow::{Context, bail};
use uuid::Uuid;

use super::output::describe;
use crate::client::{self, Client, LeaseFilter, StateFilter};
use crate::limits;
use crate::wire::{ClusterLease, Lease, LeaseList, ProblemCode};

pub const ID_VARIABLE: &str = "LESSOR_LEASE_ID";
pub const TOKEN_VARIABLE: &str = "LESSOR_LEASE_TOKEN";
pub const WAY_OUT: &str = "`unset LESSOR_LEASE_ID LESSOR_LEASE_TOKEN`";

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The lease that this process runs inside.
pub fn surrounding() -> Option<String> {
    variable(ID_VARIABLE)
}

/// The whole id of the lease that was named, or else of the surrounding one.
pub async fn named_or_surrounding(client: &Client, name: Option<&str>) -> anyhow::Result<String> {
    let name = name.map(str::to_owned).or_else(surrounding);
    let remedy = "name a lease, since LESSOR_LEASE_ID is not set; `lessor leases` lists them";
    whole_id(client, &name.context(remedy)?).await
}

/// Takes an id, or the end of one as the screens show it.
pub async fn whole_id(client: &Client, name: &str) -> anyhow::Result<String> {
    let name = name.trim().to_ascii_lowercase();
    if let Ok(id) = Uuid::try_parse(&name) {
        return Ok(id.to_string());
    }
    // Any shorter, and a GPU's index typed by mistake would often match somebody's lease.
    if name.len() < limits::SHORTEST_LEASE_NAME {
        bail!("{name:?} is too short to name a lease; `lessor leases` lists their ids");
    }
    let mut candidates = live(client).await?;
    if !candidates.iter().any(|lease| lease.id.ends_with(&name)) {
        let filter =
            LeaseFilter { state: StateFilter::Ended, newest_first: true, ..LeaseFilter::default() };
        candidates = list(client, filter, limits::PAGE).await?.leases;
    }
    let mut ids = Vec::from_iter(candidates.into_iter().map(|lease| lease.id));
    if !ids.iter().any(|id| id.ends_with(&name)) && is_clustered(client).await {
        ids.extend(live_in_cluster(client).await?.into_iter().map(|lease| lease.id));
    }
    ids.retain(|id| id.ends_with(&name));
    match ids.as_slice() {
        [id] => Ok(id.clone()),
        [] => bail!("no recent lease has an id that ends in {name:?}; `lessor leases` lists them"),
        ids => bail!("{name:?} could be {}: give more of the id", describe::list(ids, " or ")),
    }
}

pub async fn live(client: &Client) -> client::Result<Vec<Lease>> {
    Ok(list(client, LeaseFilter::default(), usize::MAX).await?.leases)
}

pub async fn live_in_cluster(client: &Client) -> client::Result<Vec<ClusterLease>> {
    let mut filter = LeaseFilter::default();
    let mut leases = Vec::new();
    loop {
        let page = client.cluster_leases(&filter).await?;
        leases.extend(page.leases);
        let Some(next) = page.next else { return Ok(leases) };
        filter.after = Some(next);
    }
}

/// Whether a lease that this machine does not know may be the cluster's.
pub async fn may_be_elsewhere<T>(client: &Client, outcome: &anyhow::Result<T>) -> bool {
    let code =
        outcome.as_ref().err().and_then(|error| error.downcast_ref::<client::Error>()?.code());
    code == Some(ProblemCode::NotFound) && is_clustered(client).await
}

async fn is_clustered(client: &Client) -> bool {
    client.machine().await.is_ok_and(|machine| machine.clustered)
}

/// Follows the pages until it has `most` leases.
pub async fn list(
    client: &Client,
    mut filter: LeaseFilter,
    most: usize,
) -> client::Result<LeaseList> {
    let mut leases = Vec::new();
    loop {
        filter.limit = u32::try_from(limits::PAGE.min(most - leases.len())).ok();
        let mut page = client.leases(&filter).await?;
        leases.append(&mut page.leases);
        if page.next.is_none() || leases.len() >= most {
            return Ok(LeaseList { leases, ..page });
        }
        filter.after = page.next;
    }
}

/// Makes a call about lease `id` with the token in the environment.
pub async fn with_token<T>(
    id: &str,
    call: impl AsyncFn(Option<&str>) -> client::Result<T>,
) -> anyhow::Result<T> {
    let is_forbidden = |outcome: &client::Result<T>| {
        outcome.as_ref().is_err_and(|error| error.code() == Some(ProblemCode::Forbidden))
    };
    let token = variable(TOKEN_VARIABLE);
    let mut outcome = call(token.as_deref()).await;
    // The token may be another lease's, and would then shut out even the owner.
    if is_forbidden(&outcome) && token.is_some() && surrounding().is_some_and(|ours| ours != id) {
        outcome = call(None).await;
    }
    if is_forbidden(&outcome) {
        let id = describe::short_id(id);
        return outcome.with_context(|| {
            format!("lease {id} needs its token in {TOKEN_VARIABLE}, or an admin's `lessor revoke`")
        });
    }
    Ok(outcome?)
}
