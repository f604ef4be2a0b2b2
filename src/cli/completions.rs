//! `lessor completions`.

use std::io::Write;

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  source <(lessor completions bash)")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        // The generator would offer the hidden commands too.
        let all = super::Cli::command();
        let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        let mut lessor =
            Command::new("lessor").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
        // The generator panics if its writer fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut lessor, "lessor", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
