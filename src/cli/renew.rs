//! `lessor renew`.

use clap::Args;

use super::connection::Remote;
use super::output::{self, describe, printable};
use super::{held, units};
use crate::limits;
use crate::wire::{Lease, LeaseTerms, RenewRequest};

/// Start a lease's time afresh, or make it longer
#[derive(Args)]
pub struct Renew {
    /// The lease, whose token is in LESSOR_LEASE_TOKEN unless you own it [env: LESSOR_LEASE_ID]
    id: Option<String>,
    /// Its TTL from now on
    #[arg(long, value_name = "TIME", value_parser = units::seconds)]
    ttl: Option<u32>,
    /// A longer limit, counted from its grant, such as 12h
    #[arg(long = "for", alias = "max-duration", value_name = "TIME", value_parser = units::seconds)]
    max_duration: Option<u32>,
    #[command(flatten)]
    remote: Remote,
}

impl Renew {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let id = held::named_or_surrounding(client, self.id.as_deref()).await?;
            let renew_here = async |token: Option<&str>| {
                let lease: Lease = client.reading(&id, token).send().await?;
                client.renew(&id, token, &self.terms(&lease.request)).await
            };
            let here = held::with_token(&id, renew_here).await;
            if !held::may_be_elsewhere(client, &here).await {
                let lease = here?;
                lease.warnings.iter().for_each(|it| output::warn(describe::warning(&lease, it)));
                return output.show(&lease, |lease| printable(describe::tenure(lease)));
            }
            let terms = self.terms(&client.cluster_lease(&id).await?.request);
            let renew =
                async |token: Option<&str>| client.renew_cluster_lease(&id, token, &terms).await;
            let lease = held::with_token(&id, renew).await?;
            lease.warnings.iter().for_each(|warning| output::warn(&warning.detail));
            output.show(&lease, |lease| printable(describe::cluster_tenure(lease)))
        })
    }

    /// A lease that needed no renewal to reach its limit needs none to reach the new one.
    fn terms(&self, present: &LeaseTerms) -> RenewRequest {
        let is_unattended = present.max_duration_s.is_some_and(|limit| present.ttl_s >= limit);
        let whole_time =
            self.max_duration.filter(|_| is_unattended).map(|it| it.min(limits::TTL_S));
        RenewRequest { ttl_s: self.ttl.or(whole_time), max_duration_s: self.max_duration }
    }
}
