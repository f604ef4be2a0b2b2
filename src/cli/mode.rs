//! `lessor mode`.

use clap::Args;

use super::connection::Remote;
use super::output::{Table, describe};
use super::request;
use crate::wire::{self, Pools};

/// Show or set (admin) whether GPUs whose kernels may time out are given
#[derive(Args)]
pub struct Mode {
    /// The mode for requests that name none. Leases already granted stay
    #[arg(value_parser = request::mode())]
    mode: Option<wire::Mode>,
    #[command(flatten)]
    remote: Remote,
}

impl Mode {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| match self.mode {
            Some(mode) => output.show(&client.set_mode(mode).await?, render),
            None => output.show(&client.pools().await?, render),
        })
    }
}

fn render(pools: &Pools) -> String {
    let gpus = |pool: &[u32]| {
        Some(if pool.is_empty() { "none".to_owned() } else { describe::list(pool, ",") })
    };
    let mut facts = Table::facts();
    facts.fact("Mode", Some(pools.mode));
    facts.fact("Safe GPUs", gpus(&pools.safe));
    facts.fact("May time out", gpus(&pools.may_time_out));
    facts.to_string()
}
