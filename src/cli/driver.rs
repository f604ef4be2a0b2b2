//! `lessor driver`, which only `lessor` itself runs.

use std::process::ExitCode;

use clap::Args;

use crate::driver::Child;

/// Talk to the NVIDIA driver on the server's behalf
#[derive(Args)]
pub struct Driver {
    #[command(subcommand)]
    child: Child,
}

impl Driver {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        Ok(self.child.run())
    }
}
