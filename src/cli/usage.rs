//! `lessor usage`.

use jiff::Timestamp;

use super::connection::Remote;
use super::output::{self, Cell, Table, paint, style};
use super::units;
use crate::wire::UsageReport;

/// Show the GPU-hours that each owner held, and how many of them were idle
#[derive(clap::Args)]
pub struct Usage {
    /// How far back, such as 7d or 12h; or a date or time in UTC, such as 2026-01-31 [default: all time]
    #[arg(long, value_name = "WHEN", value_parser = units::moment)]
    since: Option<Timestamp>,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Usage {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let report = client.usage(self.since).await?;
            output.show(&report, if self.csv { csv } else { table })
        })
    }
}

fn csv(report: &UsageReport) -> String {
    report.to_csv().lines().map(|line| output::printable(line) + "\n").collect()
}

fn table(report: &UsageReport) -> String {
    let period = report
        .since
        .map_or("so far".into(), |since| format!("since {} UTC", since.strftime("%Y-%m-%d %H:%M")));
    if report.owners.is_empty() {
        return format!("Nothing has been leased {period}.");
    }
    let mut table = Table::new(["~OWNER", ">GPU-HOURS", ">IDLE", ">IDLE %"]);
    let mut row = |owner: Cell, held: f64, idle: f64| {
        let part = (held > 0.0).then(|| format!("{:.0}%", 100.0 * idle / held));
        let [held, idle] = [held, idle].map(|hours| Cell::plain(format!("{hours:.2}")));
        table.row([owner, held, idle, Cell::maybe(part)]);
    };
    let (mut held, mut idle) = (0.0, 0.0);
    for usage in &report.owners {
        row(Cell::plain(&usage.owner), usage.gpu_hours, usage.idle_gpu_hours);
        (held, idle) = (held + usage.gpu_hours, idle + usage.idle_gpu_hours);
    }
    if report.owners.len() > 1 {
        row(Cell::new(style::STRONG, "(all)"), held, idle);
    }
    format!("{table}{}", paint(style::FAINT, format!("Counted {period}.")))
}
