//! `lessor serve`: its settings, its state folder, and the machine that it shows.

mod machine;
pub mod releases;
mod settings;
mod state_file;
