//! `CUDA_VISIBLE_DEVICES` as the job's own view numbers the GPUs.

use super::rig::*;
use crate::support::stand_in::{Machine, Slice, StandIn};
use crate::support::{Launch, Server};

/// A server that sees cards 4 to 7 as 0 to 3.
fn upper_half() -> (StandIn, Server) {
    let driver = StandIn::new(Machine::pcie(8).with(|machine| drop(machine.gpus.drain(..4))));
    let server = Launch::new().envs(driver.env()).start().ready();
    (driver, server)
}

fn show(server: &Server, view: &StandIn, options: &str) -> Running {
    let words = format!("run {options} printenv CUDA_VISIBLE_DEVICES");
    Running::start(command(server, &words).envs(view.env()).env("CUDA_VISIBLE_DEVICES", "7"))
}

#[test]
fn a3_a4_the_job_gets_integers_of_its_own_view() {
    let (_driver, server) = upper_half();
    let view = StandIn::new(Machine::pcie(8));
    assert_eq!(show(&server, &view, "-d 1,3").succeeds(), "5,7\n");
    assert_eq!(show(&server, &view, "-d 1 --ids uuid").succeeds().trim(), view.uuid(5));
    assert!(view.calls("cuInit").is_empty(), "CUDA is too slow to start");

    let exports = Running::start(command(&server, "lease -d 2").envs(view.env())).succeeds();
    assert_has(&exports, &["export CUDA_VISIBLE_DEVICES=6;"]);
}

#[test]
fn a3_indices_follow_the_bus_and_not_nvmls_order() {
    let (_driver, server) = upper_half();
    let view = StandIn::new(Machine::pcie(8).with(|machine| machine.gpus.reverse()));
    assert_eq!(show(&server, &view, "-d 0").succeeds(), "4\n");
}

#[test]
fn a3_a_view_that_lacks_the_cards_is_refused() {
    let (driver, server) = upper_half();
    let view = StandIn::new(Machine::pcie(4));
    let mut job = show(&server, &view, "-d 0");
    assert_has(&job.exits(125), &[&driver.uuid(0), "cannot be seen from here", "--gpus all"]);
    assert_eq!((job.out(), live(&server)), (String::new(), vec![]));
}

#[test]
fn a3_a_simulated_machine_is_never_refused() {
    let (server, view) = (Server::demo(), StandIn::new(Machine::pcie(1)));
    assert!(show(&server, &view, "-d 3").succeeds().starts_with("GPU-"));
    assert_eq!(show(&server, &view, "-d 3 --ids index").succeeds(), "3\n");
}

#[test]
fn a_view_that_cannot_be_read_gives_uuids() {
    let (driver, server) = upper_half();
    let spoilers: [fn(&mut Machine); 3] = [
        Machine::mismatch,
        |machine| machine.gpus[0].lost = true,
        |machine| machine.gpus[0].mig = Some(vec![Slice::new(0, "1g.18gb", 16_384)]),
    ];
    for spoil in spoilers {
        let view = StandIn::new(Machine::pcie(8).with(spoil));
        assert_eq!(show(&server, &view, "-d 1").succeeds().trim(), driver.uuid(1));
        assert_has(&show(&server, &view, "-d 1 --ids index").exits(0), &["by UUID after all"]);
    }
}
