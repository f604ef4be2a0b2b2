//! The product as its users meet it. One binary, since each costs a link.

mod access;
mod cli;
mod client;
mod cluster;
mod deployment;
mod faults;
mod hardware;
mod health;
mod layers;
mod leases;
mod openapi;
mod serving;
// Each area uses its own part of it.
#[allow(dead_code, unused_imports)]
mod support;
mod topology;
mod watching;
