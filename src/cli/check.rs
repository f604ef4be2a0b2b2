//! `lessor check`.

use std::process::ExitCode;

use clap::Args;

use super::connection::Remote;
use super::output::{Cell, Table, describe, printable, style};
use crate::wire::{CheckReport, CheckStatus, CheckedCopy, DeviceId};

/// Copy real data over every link of the idle GPUs (admin)
#[derive(Args)]
#[command(after_help = "The exit code is 1 if a copy fails.")]
pub struct Check {
    #[command(flatten)]
    remote: Remote,
}

impl Check {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.remote.run(async |client, output| {
            let report = client.check_peers().await?;
            output.show(&report, render)?;
            Ok(if report.copies.iter().all(has_passed) {
                ExitCode::SUCCESS
            } else {
                ExitCode::FAILURE
            })
        })
    }
}

fn has_passed(copy: &CheckedCopy) -> bool {
    copy.check.status == CheckStatus::Passed
}

fn render(report: &CheckReport) -> String {
    let end =
        |device: &Option<DeviceId>| Cell::plain(describe::node(device.as_ref().map(|it| it.index)));
    let mut table = Table::new(["FROM", "TO", ">GB/S", "RESULT", "+"]);
    for copy in &report.copies {
        table.row([
            end(&copy.source),
            end(&copy.destination),
            describe::speed(copy.check.gb_per_s),
            Cell::new(if has_passed(copy) { style::GOOD } else { style::BAD }, copy.check.status),
            Cell::plain(copy.check.detail.as_deref().unwrap_or_default()),
        ]);
    }
    let passed = report.copies.iter().filter(|copy| has_passed(copy)).count();
    let mut text = format!("{table}\n{passed} of {} copies passed.\n", report.copies.len());
    for (gpus, reason) in describe::by_reason(&report.skipped) {
        text += &format!("Skipped {gpus}: {}\n", printable(reason));
    }
    text
}
