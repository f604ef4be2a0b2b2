//! `lessor topology`.

use std::collections::BTreeSet;

use clap::Args;

use super::connection::Remote;
use super::output::{Cell, Table, describe, paint, style};
use crate::client::DeviceFilter;
use crate::wire::{CheckStatus, Device, PeerMatrix};

/// Show how the GPUs are linked to each other, to NICs and to CPUs
#[derive(Args)]
pub struct Topology {
    /// Show estimates in GB/s, one way, in place of the kinds of link
    #[arg(long)]
    speeds: bool,
    #[command(flatten)]
    remote: Remote,
}

/// By what a cell begins or ends with.
const LEGEND: [(&str, &str); 8] = [
    ("NV", "that many NVLinks"),
    ("PIX", "through one PCIe switch"),
    ("PXB", "through several PCIe switches"),
    ("PHB", "through a PCIe host bridge"),
    ("NODE", "between the host bridges of one NUMA node"),
    ("SYS", "between NUMA nodes"),
    (NO_ACCESS, "no direct access: copies go through the host"),
    (FAILED, "failed `lessor check`"),
];
const NO_ACCESS: &str = "*";
const FAILED: &str = "!";

impl Topology {
    pub fn run(self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let all = DeviceFilter::default();
            let (matrix, list) = tokio::try_join!(client.peer_matrix(), client.devices(&all))?;
            output.show(&matrix, |matrix| self.render(matrix, &list.devices))
        })
    }

    fn render(&self, matrix: &PeerMatrix, devices: &[Device]) -> String {
        let name = |index: u32| format!("GPU{index}");
        let gpus = matrix.devices.iter().map(|device| name(device.index));
        let mut table = Table::new(
            [String::new()].into_iter().chain(gpus).chain(["NUMA", "CPUS"].map(String::from)),
        );
        // Apart, since beside the GPUs they would overflow most terminals.
        let mut nics = Table::new([""].into_iter().chain(matrix.nics.iter().map(String::as_str)));
        let mut shown = BTreeSet::new();

        for (from, id) in matrix.devices.iter().enumerate() {
            let title = Cell::new(style::STRONG, name(id.index));
            let mut cell = |(style, text): (_, String)| {
                shown.insert(text.clone());
                Cell::new(style, text)
            };
            let device = devices.iter().find(|device| device.uuid == id.uuid);
            let links = (0..matrix.devices.len()).map(|to| cell(self.link(matrix, from, to)));
            table.row([title.clone()].into_iter().chain(links).chain([
                Cell::maybe(device.and_then(|device| device.numa_node)),
                Cell::maybe(device.and_then(|device| device.cpus.as_ref())),
            ]));
            let links =
                (0..matrix.nics.len()).map(|to| cell(labelled(at(&matrix.nic_links, from, to))));
            nics.row([title].into_iter().chain(links));
        }

        let mut legend = Table::facts();
        for (mark, meaning) in LEGEND {
            let is_shown = shown.iter().any(|text| text.starts_with(mark) || text.ends_with(mark));
            legend.fact(if mark == "NV" { "NV#" } else { mark }, is_shown.then_some(meaning));
        }
        let parts = [
            self.speeds.then(|| paint(style::FAINT, "Estimated GB/s, from row to column") + "\n"),
            Some(table.to_string()),
            (!matrix.nics.is_empty()).then(|| nics.to_string()),
            Some(legend.to_string()),
        ];
        describe::list(parts.iter().flatten(), "\n")
    }

    fn link(&self, matrix: &PeerMatrix, from: usize, to: usize) -> (anstyle::Style, String) {
        if from == to {
            return (style::FAINT, "X".to_owned());
        }
        let (style, mut text) = labelled(at(&matrix.links, from, to));
        if self.speeds {
            let speed = at(&matrix.gb_per_s, from, to);
            text = speed.map_or("-".to_owned(), |speed| format!("{speed:.0}"));
        }
        let has_access = matrix.access.get(from).and_then(|row| row.get(to)) == Some(&true);
        match at(&matrix.checks, from, to) {
            Some(check) if check.status == CheckStatus::Failed => (style::BAD, text + FAILED),
            _ if has_access => (style, text),
            _ => (style::FAINT, text + NO_ACCESS),
        }
    }
}

fn at<T>(rows: &[Vec<Option<T>>], row: usize, column: usize) -> Option<&T> {
    rows.get(row)?.get(column)?.as_ref()
}

fn labelled(link: Option<&String>) -> (anstyle::Style, String) {
    let label = link.map_or("-", String::as_str);
    let style = match label {
        _ if label.starts_with("NV") => style::GOOD,
        "PIX" | "PXB" => style::BUSY,
        "SYS" | "-" => style::FAINT,
        _ => style::PLAIN,
    };
    (style, label.to_owned())
}
