//! `lessor doctor`.

use serde_json::Value;

use super::rig::*;
use crate::support::stand_in::{Machine, StandIn};
use crate::support::{Launch, Server, text};

fn doctor(server: &Server, driver: &StandIn, options: &str) -> Running {
    Running::start(
        command(server, &format!("doctor {options}"))
            .envs(driver.env())
            .env("LESSOR_STATE_DIR", "state"),
    )
}

#[test]
fn a_sound_machine_passes_and_is_left_as_it_was() {
    let driver = StandIn::new(Machine::pcie(2));
    let server = Launch::new().envs(driver.env()).start().ready();
    let mut doctor = doctor(&server, &driver, "");
    let passes = ["ok libraries", "ok driver 2 GPUs, driver 580", "ok state folder", "ok server"];
    assert_has(&doctor.succeeds(), &passes);
    assert!(!doctor.path("state").exists());
}

#[test]
fn every_fault_is_found_in_one_run_and_has_its_remedy() {
    let driver = StandIn::new(Machine::pcie(1).with(Machine::mismatch));
    let mut server = Server::demo();
    server.kill();
    let mut doctor = doctor(&server, &driver, "--json --state-dir out/state");
    doctor.exits(1);

    let report: Value = serde_json::from_str(&doctor.out()).unwrap();
    let checks = report["checks"].as_array().unwrap();
    for (name, remedy) in
        [("driver", "reboot"), ("state folder", "--state-dir"), ("server", "lessor serve")]
    {
        let check = checks.iter().find(|check| check["name"] == name).unwrap();
        assert_eq!(text(&check["status"]), "fault");
        assert_has(&check.to_string(), &[remedy]);
    }
}

#[test]
fn a_simulated_machine_needs_no_driver() {
    let driver = StandIn::new(Machine::pcie(1).with(Machine::use_stubs));
    assert_has(
        &doctor(&Server::demo(), &driver, "").succeeds(),
        &["warning driver", "stub", "8 simulated GPUs"],
    );
}

#[test]
fn a_faulty_card_is_a_fault() {
    let driver = StandIn::new(Machine::pcie(2).with(|machine| machine.gpus[1].remap_failed = true));
    let server = Launch::new().envs(driver.env()).start().ready();
    let mut doctor = doctor(&server, &driver, "");
    doctor.exits(1);
    assert_has(&doctor.out(), &["GPU 1 is faulty", "lessor clear-fault 1"]);
}
