//! The cluster as it answers now.

use futures_util::future::join_all;
use serde::de::DeserializeOwned;

use super::{Call, Cluster, Listed, Result, Standing, Summary, unavailable};
use crate::vocabulary::{Warning, WarningCode};
use crate::wire::{
    ClusterDeviceList, ClusterMachine, ClusterMachineList, DeviceList, Problem, ProblemCode,
};

impl Cluster {
    pub async fn machines(&self) -> Result<ClusterMachineList> {
        self.check_standing().await?;
        let coordinator = self.coordinator();
        let describe = |(listed, answer): (Listed, Result<Summary>)| {
            let count = |of: fn(&Summary) -> usize| of(answer.as_ref().ok()?).try_into().ok();
            ClusterMachine {
                coordinator: coordinator.as_ref() == Some(&listed.member),
                name: listed.member.machine,
                url: listed.member.url,
                labels: listed.labels,
                reachable: answer.is_ok(),
                device_count: count(|summary| summary.devices),
                available_count: count(|summary| summary.available),
                trouble: answer.err().map(|problem| problem.detail),
            }
        };
        let machines = self.ask_all(|_| true, &Call::Summary).await.into_iter().map(describe);
        let warnings = match &*self.standing.borrow() {
            Standing::NoEtcd(problem) => vec![Warning::new(WarningCode::NoEtcd, &problem.detail)],
            _ => Vec::new(),
        };
        Ok(ClusterMachineList { machines: machines.collect(), warnings })
    }

    pub async fn devices(&self) -> Result<ClusterDeviceList> {
        self.check_standing().await?;
        let mut all = ClusterDeviceList { devices: Vec::new(), unreachable: Vec::new() };
        for (listed, answer) in self.ask_all::<DeviceList>(|_| true, &Call::Devices).await {
            match answer {
                Ok(list) => all.devices.extend(list.devices),
                Err(_) => all.unreachable.push(listed.member.machine),
            }
        }
        Ok(all)
    }

    pub async fn devices_of(&self, name: &str) -> Result<DeviceList> {
        self.check_standing().await?;
        let answer = self.peers.call(&self.listed(name)?.member, &Call::Devices).await;
        answer.map_err(|problem| unavailable(format!("{name}: {problem}")))
    }

    pub(super) fn listed(&self, name: &str) -> Result<Listed> {
        self.machines.borrow().entries.get(name).map(|entry| entry.value.clone()).ok_or_else(|| {
            let detail = format!("There is no machine {name:?}. GET /cluster/machines lists them.");
            Problem::new(ProblemCode::NotFound, detail)
        })
    }

    /// By name. Nobody waits for a machine that etcd knows to be gone.
    pub(super) async fn ask_all<T: DeserializeOwned>(
        &self,
        wanted: impl Fn(&Listed) -> bool,
        call: &Call,
    ) -> Vec<(Listed, Result<T>)> {
        let machines = self.machines.borrow().entries.clone();
        let present = &self.present.borrow().entries.clone();
        let ask = async |listed: Listed| {
            let answer = match present.contains_key(&listed.member.machine) {
                true => self.peers.canvass(&listed.member, call).await,
                false => Err(unavailable("It has stopped, or has lost touch with etcd.")),
            };
            (listed, answer)
        };
        let asked: Vec<_> = machines.values().map(|it| it.value.clone()).filter(wanted).collect();
        join_all(asked.into_iter().map(ask)).await
    }
}
