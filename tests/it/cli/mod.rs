//! The command line, as a shell sees it.

mod admin;
mod connection;
mod doctor;
mod errors;
mod inside;
mod lease;
mod lease_loss;
mod numbering;
mod queue;
mod rig;
mod run;
mod screens;
mod signals;
mod terminal;
mod watching;
