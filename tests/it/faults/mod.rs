//! The real binary on a bad day.

mod disk;
mod history;
mod kills;
