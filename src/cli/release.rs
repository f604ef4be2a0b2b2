//! `lessor release` and `lessor revoke`.

use clap::Args;

use super::connection::Remote;
use super::held;
use super::output::{self, describe, printable};
use crate::wire::{ClusterLease, Lease};

/// Give a lease back, or leave the queue
#[derive(Args)]
pub struct Release {
    /// The lease, whose token is in LESSOR_LEASE_TOKEN unless you own it [env: LESSOR_LEASE_ID]
    id: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Release {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let id = held::named_or_surrounding(client, self.id.as_deref()).await?;
            let here = held::with_token(&id, async |token| client.release(&id, token).await).await;
            if held::may_be_elsewhere(client, &here).await {
                let release =
                    async |token: Option<&str>| client.release_cluster_lease(&id, token).await;
                output.show(&held::with_token(&id, release).await?, all_ended)?;
            } else {
                output.show(&here?, ended)?;
            }
            if !output.json && held::surrounding() == Some(id) {
                output::note(format_args!("this shell still names it: {}", held::WAY_OUT));
            }
            Ok(())
        })
    }
}

/// End anyone's lease (admin)
#[derive(Args)]
#[command(
    after_help = "A job under `lessor run` is stopped. Any other keeps its GPUs `clearing` until it ends."
)]
pub struct Revoke {
    /// The lease's id, or its end as the lists show it
    id: String,
    #[command(flatten)]
    remote: Remote,
}

impl Revoke {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let id = held::whole_id(client, &self.id).await?;
            let here = client.revoke(&id).await.map_err(anyhow::Error::from);
            match held::may_be_elsewhere(client, &here).await {
                true => output.show(&client.revoke_cluster_lease(&id).await?, all_ended),
                false => output.show(&here?, ended),
            }
        })
    }
}

fn all_ended(lease: &ClusterLease) -> String {
    let (id, who) =
        (describe::short_id(&lease.id), describe::who(&lease.owner, lease.holder.as_deref()));
    printable(format_args!("lease {id} of {who} {}", describe::cluster_ending(lease)))
}

fn ended(lease: &Lease) -> String {
    let who = describe::who(&lease.owner, lease.holder.as_deref());
    printable(format_args!(
        "lease {} of {who} {}",
        describe::short_id(&lease.id),
        describe::ending(lease)
    ))
}
