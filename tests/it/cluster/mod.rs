//! Many machines on a real etcd. `.ci/suites/cluster` runs the tests that are ignored here.

mod access;
mod commands;
mod containers;
mod front;
mod holds;
mod leases;
mod outages;
mod queue;
mod releases;
mod rig;
mod settings;
