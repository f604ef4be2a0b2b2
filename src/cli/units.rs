//! Sizes and times, as people type and read them.

use std::fmt;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SpanRelativeTo, Timestamp};

/// Cards offer less than the size on the box: ECC and the driver take up to 9% (T4, L4, L40S).
const USABLE_PART: f64 = 0.9;

/// `10G`, `1.5 GiB` or `512M` in MiB. Every unit is binary, as it is for memory.
pub fn mib(text: &str) -> Result<u32, String> {
    size(text, 1.0)
}

/// As [`mib`], but `80G` and `80GB` mean a card that is sold as 80 GB.
pub fn card_mib(text: &str) -> Result<u32, String> {
    size(text, USABLE_PART)
}

fn size(text: &str, part_of_a_sold_gb: f64) -> Result<u32, String> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "m" | "mb" | "mi" | "mib" => Some(1.0),
        "g" | "gb" => Some(1024.0 * part_of_a_sold_gb),
        "gi" | "gib" => Some(1024.0),
        _ => None,
    };
    let (number, unit) = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(unit)
        .ok_or("write a size with its unit, such as 10G, 1.5G or 512M")?;
    match format!("{:.0}", (number * unit).ceil()).parse() {
        Ok(mib @ 1..) => Ok(mib),
        _ => Err("a size is more than zero, and no more than a GPU could have".to_owned()),
    }
}

/// `90s`, `10m`, `1h30m`, `1.5h`, `2 days` or `1:30:00`. A bare number counts seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_ascii_lowercase();
    let parse = || match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let span = text.parse::<jiff::Span>().ok()?;
            span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
        }
    };
    let fits = |duration: &Duration| duration.as_secs() < u32::MAX.into();
    parse().filter(fits).ok_or_else(|| "write a time such as 90s, 10m, 1h30m or 2d".to_owned())
}

/// A [`duration`] in whole seconds, rounded up.
pub fn seconds(text: &str) -> Result<u32, String> {
    match u32::try_from(duration(text)?.as_nanos().div_ceil(1_000_000_000)) {
        Ok(seconds @ 1..) => Ok(seconds),
        _ => Err("it must be at least 1s".to_owned()),
    }
}

/// A [`duration`] back from now, or a date or time, which is in UTC unless it has an offset.
pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    // A bare number could be days, a year or a date.
    let ago = || duration(text).ok().filter(|_| text.parse::<f64>().is_err());
    (text.parse().ok())
        .or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
        .or_else(|| Timestamp::now().checked_sub(ago()?).ok())
        .ok_or("write a time such as 12h or 7d, or a date such as 2026-01-31")
}

/// MiB, shown as `512M`, `1.5G` or `80G`.
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gib = self.0 as f64 / 1024.0;
        match self.0 {
            0 => write!(formatter, "0"),
            mib @ 1..1024 => write!(formatter, "{mib}M"),
            1024..10_240 => write!(formatter, "{}G", format!("{gib:.1}").trim_end_matches(".0")),
            _ => write!(formatter, "{gib:.0}G"),
        }
    }
}

/// A time, shown in its two largest units: `45s`, `2m05s`, `8h`, `3d04h`.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        let (large, large_unit, small, small_unit) = match seconds {
            ..60 => (seconds, 's', 0, 's'),
            60..3600 => (seconds / 60, 'm', seconds % 60, 's'),
            3600..86_400 => (seconds / 3600, 'h', seconds / 60 % 60, 'm'),
            _ => (seconds / 86_400, 'd', seconds / 3600 % 24, 'h'),
        };
        match small {
            0 => write!(formatter, "{large}{large_unit}"),
            _ => write!(formatter, "{large}{large_unit}{small:02}{small_unit}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_typed() {
        for (typed, meant) in [("10G", 10_240), (" 1.5 gib", 1536), ("512MB", 512), ("0.1M", 1)] {
            assert_eq!(mib(typed), Ok(meant), "{typed}");
        }
        for typed in ["", "10", "G", "0G", "-1G", "1,5G", "10K", "1e30G", "nan G", "inf G", "１G"]
        {
            assert!(mib(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_card_meets_the_size_on_its_box_and_not_the_next() {
        for (sold, usable, next) in [
            ("16G", 14_912, "20G"),
            ("24GB", 22_478, "32G"),
            ("48G", 45_373, "64G"),
            ("80G", 81_079, "94G"),
        ] {
            assert!(
                card_mib(sold).unwrap() <= usable && usable < card_mib(next).unwrap(),
                "{sold}"
            );
        }
        assert_eq!(card_mib("80GiB"), Ok(81_920));
    }

    #[test]
    fn times_are_read_as_typed() {
        for (typed, meant) in [
            ("90", 90),
            ("2m", 120),
            ("1H30M", 5400),
            ("1.5h", 5400),
            ("1:30:00", 5400),
            (" 2 days ", 172_800),
            ("100ms", 1),
        ] {
            assert_eq!(seconds(typed), Ok(meant), "{typed}");
        }
        for typed in ["", "0", "-5", "-5m", "5m ago", "1 month", "soon", "nan", "1e30"] {
            assert!(seconds(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn what_is_shown_can_be_typed() {
        for (count, shown) in [(45, "45s"), (125, "2m05s"), (28_800, "8h"), (273_600, "3d04h")] {
            assert_eq!(Span(Duration::from_secs(count.into())).to_string(), shown);
            assert_eq!(seconds(shown), Ok(count));
        }
        for (count, shown) in [(512, "512M"), (1536, "1.5G"), (2048, "2G"), (81_920, "80G")] {
            assert_eq!(Size(count.into()).to_string(), shown);
            assert_eq!(mib(shown), Ok(count));
        }
    }
}
