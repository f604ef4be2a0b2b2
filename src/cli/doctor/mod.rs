//! `lessor doctor`.

mod machine;
mod server;
mod state;

use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;

use super::connection::{Remote, block_on};
use super::output::{Cell, Table, style};

/// Check the driver, the state folder and the server, and say how to mend each fault
#[derive(Args)]
#[command(after_help = "The exit code is 1 if there is a fault.")]
pub struct Doctor {
    /// The state folder that `lessor serve` is to use [default: as for `serve`]
    #[arg(long, env = "LESSOR_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Serialize)]
struct Report {
    checks: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    status: Verdict,
    detail: String,
    /// Absent if all is well, or if the detail has it.
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    Warning,
    Fault,
}

impl Verdict {
    fn on(self, name: &'static str, detail: impl Display) -> Finding {
        Finding { name, status: self, detail: detail.to_string(), remedy: None }
    }
}

impl Finding {
    fn remedy(self, remedy: impl Display) -> Self {
        Self { remedy: Some(remedy.to_string()), ..self }
    }
}

impl Doctor {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (of_server, served) = block_on(server::examine(&self.remote.connection))?;
        let mut checks = machine::examine();
        // Those who use a simulated machine need no driver.
        if served.is_some_and(|machine| machine.simulated) {
            checks.iter_mut().for_each(|check| check.status = check.status.min(Verdict::Warning));
        }
        checks.push(state::examine(self.state_dir));
        checks.extend(of_server);

        let has_fault = checks.iter().any(|check| check.status == Verdict::Fault);
        self.remote.output.show(&Report { checks }, render)?;
        Ok(if has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn render(report: &Report) -> String {
    let mut table = Table::new(["", "", "+"]);
    for check in &report.checks {
        let verdict = match check.status {
            Verdict::Ok => Cell::new(style::GOOD, "ok"),
            Verdict::Warning => Cell::new(style::CAUTION, "warning"),
            Verdict::Fault => Cell::new(style::BAD, "fault"),
        };
        table.row([verdict, Cell::new(style::STRONG, check.name), Cell::plain(&check.detail)]);
        if let Some(remedy) = &check.remedy {
            table.row([Cell::default(), Cell::default(), Cell::plain(remedy)]);
        }
    }
    table.to_string()
}
