//! The command line: a file per command.

mod attributes;
mod check;
mod closest;
mod completions;
mod connection;
mod cordon;
mod devices;
mod doctor;
mod driver;
mod environment;
mod events;
mod explain;
mod failure;
mod held;
mod lease;
mod leases;
mod maintenance;
mod mode;
mod output;
mod progress;
mod release;
mod renew;
mod request;
mod run;
mod serve;
mod signals;
mod snapshot;
mod spread;
mod status;
mod token;
mod topology;
mod units;
mod usage;
mod waiting;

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
    Run(run::Run),
    Status(status::Status),
    Lease(lease::Take),
    Leases(leases::Leases),
    Renew(renew::Renew),
    Release(release::Release),
    Explain(explain::Explain),
    Devices(devices::Devices),
    Attributes(attributes::Attributes),
    Topology(topology::Topology),
    Closest(closest::Closest),
    Events(events::Events),
    Usage(usage::Usage),
    Serve(serve::Serve),
    Token(token::Token),
    Doctor(doctor::Doctor),
    Check(check::Check),
    Revoke(release::Revoke),
    Mode(mode::Mode),
    Cordon(cordon::Cordon),
    Uncordon(cordon::Uncordon),
    ClearFault(cordon::ClearFault),
    Maintenance(maintenance::Maintenance),
    Snapshot(snapshot::Snapshot),
    Completions(completions::Completions),
    #[command(hide = true)]
    Driver(driver::Driver),
    #[command(hide = true)]
    Witness(run::Testify),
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
    match Cli::try_parse().map(|cli| cli.command.run()) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) if failure::is_broken_pipe(&error) => signals::die_by(libc::SIGPIPE),
        Ok(Err(error)) => {
            failure::report(&error);
            ExitCode::FAILURE
        }
        Err(misuse) if misuse.use_stderr() => refuse(&misuse),
        Err(help) => help.exit(),
    }
}

fn refuse(misuse: &clap::Error) -> ExitCode {
    let _ = misuse.print();
    let mut words = std::env::args_os().skip(1);
    let command = words.next().unwrap_or_default();
    if command == "lease" && words.all(|word| word != "--json") {
        lease::fail_the_eval();
    }
    // The usual 2 would pass for the job's own exit code.
    ExitCode::from(if command == "run" { run::FAILED } else { 2 })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_options_of_every_command_fit_together() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
