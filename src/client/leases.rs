//! The routes about leases.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Method;
use uuid::Uuid;

use super::call::Call;
use super::{Client, Result};
use crate::wire::{Lease, LeaseList, LeaseRequest, LeaseState, PlacementPreview, RenewRequest};

/// Which leases to list. The default is the first page of the live ones, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeaseFilter {
    /// Those in these states.
    pub state: StateFilter,
    /// Those of this owner.
    pub owner: Option<String>,
    /// Those with this holder.
    pub holder: Option<String>,
    /// Those with all of these labels. With several, a page may be short and yet not the last.
    pub labels: Vec<(String, String)>,
    /// Leaves out what lies before this moment.
    pub since: Option<Timestamp>,
    /// Reverses the order.
    pub newest_first: bool,
    /// The size of a page.
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

impl LeaseFilter {
    /// The server looks for one label, and [`Self::admits`] for the others.
    pub(super) fn apply<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query("state", Some(self.state.as_str()))
            .query("owner", self.owner.as_ref())
            .query("holder", self.holder.as_ref())
            .query("since", self.since)
            .query("order", self.newest_first.then_some("newest"))
            .query("limit", self.limit)
            .query("after", self.after.as_ref())
            .query("label", self.labels.first().map(|(key, value)| format!("{key}={value}")))
    }

    pub(super) fn admits(&self, labels: &BTreeMap<String, String>) -> bool {
        self.labels.iter().all(|(key, value)| labels.get(key) == Some(value))
    }
}

/// A choice of lease states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StateFilter {
    /// Queued or active.
    #[default]
    Live,
    /// Over, in whatever way.
    Ended,
    /// Any.
    All,
    /// This one.
    Only(LeaseState),
}

impl StateFilter {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Ended => "ended",
            Self::All => "all",
            Self::Only(state) => state.as_str(),
        }
    }
}

/// Leases that the caller looks after. A `token` is the lease's `lease_token`, which its
/// authenticated owner can do without.
impl Client {
    /// Asks for a lease. Retries carry one new idempotency key, so at most one lease is made.
    pub async fn request_lease(&self, request: &LeaseRequest) -> Result<Lease> {
        // Keys that sort by time are the cheapest for the server to index.
        self.request_lease_with_key(request, &Uuid::now_v7().to_string()).await
    }

    /// Asks for a lease under a key that can outlive this process. A repeat gives the same lease
    /// as it now is, which may have ended.
    pub async fn request_lease_with_key(&self, request: &LeaseRequest, key: &str) -> Result<Lease> {
        self.call(Method::POST, &["leases"])
            .header("idempotency-key", Some(key))
            .json(request)
            .held_for(Duration::from_secs(request.wait_s.unwrap_or(0).into()))
            .send()
            .await
    }

    /// What a request would be given now, and why. Nothing is granted.
    pub async fn placement(&self, request: &LeaseRequest) -> Result<PlacementPreview> {
        self.call(Method::POST, &["placement"]).json(request).send().await
    }

    /// One page of leases.
    pub async fn leases(&self, filter: &LeaseFilter) -> Result<LeaseList> {
        let mut page: LeaseList = filter.apply(self.get(&["leases"])).send().await?;
        page.leases.retain(|lease| filter.admits(&lease.labels));
        Ok(page)
    }

    /// One lease, without its token.
    pub async fn lease(&self, id: &str) -> Result<Lease> {
        self.reading(id, None).send().await
    }

    /// The lease, as soon as it differs from `seen` in state or revision, or else after `wait_s`.
    /// Waiting keeps a queued lease's place.
    pub async fn lease_change(&self, seen: &Lease, wait_s: u32) -> Result<Lease> {
        self.poll(seen, wait_s).send().await
    }

    /// Starts the lease's TTL afresh.
    pub async fn renew(
        &self,
        id: &str,
        token: Option<&str>,
        terms: &RenewRequest,
    ) -> Result<Lease> {
        self.renewal(id, token).json(terms).send().await
    }

    /// Gives the devices, or the place in the queue, back. A lease that has ended stays as it is.
    pub async fn release(&self, id: &str, token: Option<&str>) -> Result<Lease> {
        self.ending(id, token).send().await
    }

    /// Ends anyone's lease. For admins.
    pub async fn revoke(&self, id: &str) -> Result<Lease> {
        self.call(Method::DELETE, &["leases", id]).query("force", Some(true)).send().await
    }

    pub(super) fn poll(&self, seen: &Lease, wait_s: u32) -> Call<'_> {
        self.reading(&seen.id, seen.lease_token.as_deref())
            .query("wait_s", Some(wait_s))
            .query("state", Some(seen.state).filter(|&state| state != LeaseState::Unrecognized))
            .query("revision", Some(seen.revision))
            .held_for(Duration::from_secs(wait_s.into()))
    }

    pub(crate) fn reading(&self, id: &str, token: Option<&str>) -> Call<'_> {
        self.get(&["leases", id]).header("lease-token", token)
    }

    pub(super) fn ending(&self, id: &str, token: Option<&str>) -> Call<'_> {
        self.call(Method::DELETE, &["leases", id]).header("lease-token", token)
    }

    pub(super) fn renewal(&self, id: &str, token: Option<&str>) -> Call<'_> {
        self.call(Method::POST, &["leases", id, "renew"]).header("lease-token", token)
    }
}
