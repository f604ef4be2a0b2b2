//! `lessor closest`.

use clap::{Args, ValueEnum};

use super::connection::Remote;
use super::output::{Cell, Table, describe};
use crate::client::ClosestPolicy;
use crate::wire::{Node, NodeList};

/// List the GPUs and the host, nearest first to one of them
#[derive(Args)]
#[command(after_help = "Example:\n  spill_to=$(lessor closest 0 1)")]
pub struct Closest {
    /// A GPU's index, UUID or PCI bus id, or `host`
    #[arg(default_value = "default")]
    node: String,
    /// Print just the node at this place. 0 is the node itself, and places wrap round
    ith: Option<u64>,
    /// What makes one closer than another
    #[arg(long, value_enum, default_value_t = Policy::Speed)]
    policy: Policy,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// The speed of the link
    Speed,
    /// The next indices in turn, then the host
    Ring,
}

impl Closest {
    pub fn run(self) -> anyhow::Result<()> {
        let policy = match self.policy {
            Policy::Speed => ClosestPolicy::Speed,
            Policy::Ring => ClosestPolicy::Ring,
        };
        self.remote.run(async |client, output| match self.ith {
            Some(ith) => output.show(&client.ith_closest(&self.node, ith, policy).await?, name),
            None => output.show(&client.closest(&self.node, policy).await?, list),
        })
    }
}

/// As other commands take it.
fn name(node: &Node) -> String {
    node.index.map_or(node.kind.to_string(), |index| index.to_string())
}

fn list(list: &NodeList) -> String {
    let mut table = Table::new([">PLACE", "NODE", "LINK", ">EST. GB/S"]);
    for (place, node) in list.nodes.iter().enumerate() {
        table.row([
            Cell::plain(place),
            Cell::plain(describe::node(node.index)),
            Cell::maybe(node.link.as_ref()),
            describe::speed(node.gb_per_s),
        ]);
    }
    table.to_string()
}
