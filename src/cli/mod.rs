//! The command line: a file per command.

mod completions;
mod driver;
mod serve;
mod snapshot;
mod token;

use std::process::{ExitCode, Termination};

use clap::{Parser, Subcommand};

/// Makes [`Command`] from one line per command.
///
/// Each type is a `clap::Args` whose doc comment is its help, and has
/// `fn run(self) -> anyhow::Result<T>`, where `T` is `()` or an `ExitCode`.
macro_rules! commands {
    ($($(#[$attribute:meta])* $name:ident($arguments:ty),)+) => {
        #[derive(Subcommand)]
        #[allow(clippy::large_enum_variant, reason = "there is only ever one")]
        enum Command {
            $($(#[$attribute])* $name($arguments),)+
        }

        impl Command {
            fn run(self) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$name(command) => command.run().map(Termination::report),)+
                }
            }
        }
    };
}

commands! {
    Serve(serve::Serve),
    Token(token::Token),
    Snapshot(snapshot::Snapshot),
    Completions(completions::Completions),
    #[command(hide = true)]
    Driver(driver::Driver),
}

/// Leases a machine's best-connected free and healthy GPUs.
#[derive(Parser)]
#[command(name = "lessor", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// The `lessor` binary. It starts no thread before the command does, since some commands fork.
pub fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|error| {
        eprintln!("lessor: {error:#}");
        ExitCode::FAILURE
    })
}
