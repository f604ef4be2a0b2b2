//! Events, metrics, usage, and the dashboard's files. `tests/dashboard` opens those in a browser.

mod dashboard;
mod events;
mod metrics;
mod usage;

use crate::support::stand_in::StandIn;
use crate::support::{Launch, Server};

fn server_on(driver: &StandIn) -> Server {
    Launch::new().envs(driver.env()).start().ready()
}
