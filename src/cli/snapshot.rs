//! `lessor snapshot`.

use std::io::Write;

use anyhow::anyhow;

use crate::{driver, simulate};

/// Print this machine's GPUs and links, in the form that `serve --simulate` reads
#[derive(clap::Args)]
pub struct Snapshot {
    /// Print a simulated machine instead: `demo`, a snapshot, or a saved `nvidia-smi topo -m`
    #[arg(long, value_name = "demo|FILE")]
    simulate: Option<String>,
}

impl Snapshot {
    pub fn run(self) -> anyhow::Result<()> {
        let machine = match &self.simulate {
            Some(source) => simulate::load(source, &super::serve::host_name()?)?,
            None => driver::discover().map_err(|cause| anyhow!(cause))?,
        };
        for warning in &machine.warnings {
            eprintln!("lessor: warning: {}", warning.detail);
        }
        Ok(writeln!(std::io::stdout(), "{}", simulate::snapshot(&machine).trim_end())?)
    }
}
