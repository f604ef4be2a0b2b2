//! Sets of CPUs, in the kernel's list form.

use std::fmt;
use std::str::FromStr;

use crate::limits;

/// Such as `0-15,32-47`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuList {
    /// First and last of each run, rising, with a gap between runs.
    runs: Vec<(usize, usize)>,
}

impl CpuList {
    fn from_runs(mut runs: Vec<(usize, usize)>) -> Self {
        runs.sort();
        runs.dedup_by(|(first, last), (_, earlier_last)| {
            let joins = *first <= *earlier_last + 1;
            if joins {
                *earlier_last = (*last).max(*earlier_last);
            }
            joins
        });
        Self { runs }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::from_runs([&self.runs[..], &other.runs].concat())
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().flat_map(|&(first, last)| first..=last)
    }
}

impl FromIterator<usize> for CpuList {
    fn from_iter<I: IntoIterator<Item = usize>>(cpus: I) -> Self {
        Self::from_runs(cpus.into_iter().map(|cpu| (cpu, cpu)).collect())
    }
}

impl FromStr for CpuList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let run = |run: &str| {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (first <= last && last < limits::CPUS).then_some((first, last))
        };
        text.split(',').map(run).collect::<Option<_>>().map(Self::from_runs).ok_or_else(|| {
            format!("{text:?} is not a list of CPUs below {}, such as \"0-15,32-47\"", limits::CPUS)
        })
    }
}

impl fmt::Display for CpuList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (first, last)) in self.runs.iter().enumerate() {
            write!(formatter, "{}{first}", if position == 0 { "" } else { "," })?;
            if last > first {
                write!(formatter, "-{last}")?;
            }
        }
        Ok(())
    }
}
