//! `lessor attributes`.

use std::collections::BTreeMap;

use clap::Args;

use super::connection::Remote;
use super::output::Table;
use crate::wire::{Architecture, AttributeValue};

/// Show a GPU's CUDA attributes
#[derive(Args)]
#[command(after_help = "Example:\n  lessor attributes 0 warp_size")]
pub struct Attributes {
    /// An index, a UUID or its beginning, or a PCI bus id
    #[arg(default_value = "default")]
    device: String,
    /// Print just this one's value
    name: Option<String>,
    /// Show what its architecture allows instead
    #[arg(long, conflicts_with = "name")]
    arch: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Attributes {
    pub fn run(self) -> anyhow::Result<()> {
        let device = &self.device;
        self.remote.run(async |client, output| match &self.name {
            Some(name) => {
                output.show(&client.attribute(device, name).await?, |one| text(one.value))
            }
            None if self.arch => output.show(&client.architecture(device).await?, architecture),
            None => output.show(&client.attributes(device).await?, |all| {
                with_values(Table::facts(), &all.attributes)
            }),
        })
    }
}

fn architecture(architecture: &Architecture) -> String {
    let mut facts = Table::facts();
    facts.fact("family", architecture.family.as_ref());
    facts.fact("known", Some(architecture.known));
    with_values(facts, &architecture.traits)
}

fn with_values(mut facts: Table, values: &BTreeMap<String, AttributeValue>) -> String {
    for (name, &value) in values {
        facts.fact(name, Some(text(value)));
    }
    facts.to_string()
}

fn text(value: AttributeValue) -> String {
    match value {
        AttributeValue::Flag(flag) => flag.to_string(),
        AttributeValue::Number(number) => number.to_string(),
    }
}
