//! The routes about a cluster.

use std::time::Duration;

use reqwest::Method;
use uuid::Uuid;

use super::{Client, LeaseFilter, Result};
use crate::wire::{
    ClusterDeviceList, ClusterLease, ClusterLeaseList, ClusterLeaseRequest, ClusterMachineList,
    DeviceList, LeaseState, RenewRequest,
};

/// The cluster that the server belongs to. On a member, [`Client::join`] keeps a whole cluster
/// lease alive.
impl Client {
    /// Every machine that has joined, reachable or not.
    pub async fn cluster_machines(&self) -> Result<ClusterMachineList> {
        self.get(&["cluster", "machines"]).send().await
    }

    /// One machine's devices.
    pub async fn cluster_machine_devices(&self, name: &str) -> Result<DeviceList> {
        self.get(&["cluster", "machines", name, "devices"]).send().await
    }

    /// Takes a machine that has left off the list. For admins.
    pub async fn forget_cluster_machine(&self, name: &str) -> Result<ClusterMachineList> {
        self.call(Method::DELETE, &["cluster", "machines", name]).once().send().await
    }

    /// The devices of every machine that answers.
    pub async fn cluster_devices(&self) -> Result<ClusterDeviceList> {
        self.get(&["cluster", "devices"]).send().await
    }

    /// Asks for a cluster lease. Retries carry one new idempotency key, so at most one is made.
    pub async fn request_cluster_lease(
        &self,
        request: &ClusterLeaseRequest,
    ) -> Result<ClusterLease> {
        self.request_cluster_lease_with_key(request, &Uuid::now_v7().to_string()).await
    }

    /// Asks under a key that can outlive this process. Any machine can answer the repeat.
    pub async fn request_cluster_lease_with_key(
        &self,
        request: &ClusterLeaseRequest,
        key: &str,
    ) -> Result<ClusterLease> {
        self.call(Method::POST, &["cluster", "lease"])
            .header("idempotency-key", Some(key))
            .json(request)
            .held_for(Duration::from_secs(request.each.wait_s.unwrap_or(0).into()))
            .send()
            .await
    }

    /// One page of cluster leases.
    pub async fn cluster_leases(&self, filter: &LeaseFilter) -> Result<ClusterLeaseList> {
        let mut page: ClusterLeaseList =
            filter.apply(self.get(&["cluster", "leases"])).send().await?;
        page.leases.retain(|lease| filter.admits(&lease.labels));
        Ok(page)
    }

    /// One cluster lease, without its token.
    pub async fn cluster_lease(&self, id: &str) -> Result<ClusterLease> {
        self.get(&["cluster", "leases", id]).send().await
    }

    /// The lease, as soon as it changes or is not in the state of `seen`, or else after `wait_s`.
    /// Waiting keeps a queued lease's place.
    pub async fn cluster_lease_change(
        &self,
        seen: &ClusterLease,
        wait_s: u32,
    ) -> Result<ClusterLease> {
        self.get(&["cluster", "leases", &seen.id])
            .header("lease-token", seen.lease_token.as_deref())
            .query("wait_s", Some(wait_s))
            .query("state", Some(seen.state).filter(|&state| state != LeaseState::Unrecognized))
            .held_for(Duration::from_secs(wait_s.into()))
            .send()
            .await
    }

    /// Starts the TTL afresh on every member.
    pub async fn renew_cluster_lease(
        &self,
        id: &str,
        token: Option<&str>,
        terms: &RenewRequest,
    ) -> Result<ClusterLease> {
        let call = self.call(Method::POST, &["cluster", "leases", id, "renew"]);
        call.header("lease-token", token).json(terms).send().await
    }

    /// Gives the devices, or the place in the queue, back.
    pub async fn release_cluster_lease(
        &self,
        id: &str,
        token: Option<&str>,
    ) -> Result<ClusterLease> {
        let call = self.call(Method::DELETE, &["cluster", "leases", id]);
        call.header("lease-token", token).send().await
    }

    /// Ends anyone's cluster lease. For admins.
    pub async fn revoke_cluster_lease(&self, id: &str) -> Result<ClusterLease> {
        let call = self.call(Method::DELETE, &["cluster", "leases", id]);
        call.query("force", Some(true)).send().await
    }
}
