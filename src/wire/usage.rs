//! Who used how much, and how much the devices are used.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vocabulary::Reading;

/// GPU-hours by owner, live leases included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct UsageReport {
    /// The start of the period, rounded down to the hour; null for all time.
    pub since: Option<Timestamp>,
    /// The end of the period.
    pub until: Timestamp,
    /// The heaviest user first.
    pub owners: Vec<OwnerUsage>,
}

/// One owner's use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct OwnerUsage {
    /// Who.
    pub owner: String,
    /// Hours held times devices; a share counts as its fraction of the device's memory.
    pub gpu_hours: f64,
    /// The part of those in which the devices were seen to be idle.
    pub idle_gpu_hours: f64,
}

/// The last minutes of every device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ReadingList {
    /// By index.
    pub devices: Vec<DeviceReadings>,
}

/// The last minutes of one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct DeviceReadings {
    /// Today's index.
    pub index: u32,
    /// Its identity.
    pub uuid: String,
    /// Oldest first; none on a machine that cannot be sampled.
    pub readings: Vec<Reading>,
}

#[cfg(feature = "server")]
impl UsageReport {
    pub(crate) fn to_csv(&self) -> String {
        let mut csv = csv::Writer::from_writer(Vec::new());
        let heading = ["owner", "gpu_hours", "idle_gpu_hours"].map(String::from);
        let rows = self.owners.iter().map(|usage| {
            [as_text(&usage.owner), usage.gpu_hours.to_string(), usage.idle_gpu_hours.to_string()]
        });
        for row in [heading].into_iter().chain(rows) {
            csv.write_record(row).expect("memory takes every write");
        }
        String::from_utf8(csv.into_inner().expect("memory takes every write")).expect("it is text")
    }
}

/// A spreadsheet runs a cell that begins like a formula, unless an apostrophe stands before it.
#[cfg(feature = "server")]
fn as_text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{cell}", if is_formula { "'" } else { "" })
}

#[cfg(all(test, feature = "server"))]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_in_a_spreadsheet() {
        let owners = ["ann", "=1+1", "\t@SUM(A1)", "-2", "a,\"b\""].map(|owner| OwnerUsage {
            owner: owner.into(),
            gpu_hours: 1.5,
            idle_gpu_hours: 0.0,
        });
        let report = UsageReport { since: None, until: Timestamp::MAX, owners: owners.into() };
        assert_eq!(
            Vec::from_iter(report.to_csv().lines().skip(1)),
            ["ann,1.5,0", "'=1+1,1.5,0", "'\t@SUM(A1),1.5,0", "'-2,1.5,0", r#""a,""b""",1.5,0"#]
        );
    }
}
