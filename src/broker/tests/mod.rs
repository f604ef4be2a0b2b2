//! The broker, its ledger and its store together, in virtual time.

mod backfill;
mod callers;
mod clocks;
mod discovery;
mod events;
mod faults;
mod order;
mod out_of_service;
mod preemption;
mod quotas;
mod retention;
mod rig;
mod shares;
mod simulation;
