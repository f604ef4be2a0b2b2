//! Devices and leases in a few words, the same on every screen.

mod cluster;
mod device;
mod lease;

use std::fmt::Display;

use jiff::Timestamp;

pub use self::cluster::*;
pub use self::device::*;
pub use self::lease::*;
use crate::cli::units::Span;
pub use crate::vocabulary::who;

pub fn list(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

/// Such as `1 GPU` and `2 GPUs`.
pub fn count(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn between(earlier: Timestamp, later: Timestamp) -> Span {
    Span(later.duration_since(earlier).try_into().unwrap_or_default())
}

pub fn since(moment: Timestamp) -> Span {
    between(moment, Timestamp::now())
}

pub fn until(moment: Timestamp) -> Span {
    between(Timestamp::now(), moment)
}
