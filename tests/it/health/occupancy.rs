//! `occupied` and `clearing`.

use nix::unistd::{Uid, User};
use serde_json::json;

use super::Job;
use crate::support::stand_in::{Machine, Process, Rule, code};
use crate::support::{Launch, Rig, column, text, until};

#[test]
fn a_sample_has_every_reading() {
    let rig = Rig::start(Machine::pcie(1).with(|m| {
        (m.gpus[0].unlisted_mib, m.gpus[0].utilization_percent) = (3, 41);
    }));
    let mut usage = rig.device(0)["usage"].take();
    assert!(usage["sampled_at"].take().is_string());
    let expected = json!({
        "memory_used_mib": 3, "utilization_percent": 41, "temperature_c": 36, "power_w": 76.2,
        "processes": [], "sampled_at": null,
    });
    assert_eq!(usage, expected);
}

#[test]
fn c4_a_device_is_clearing_until_its_memory_is_back_and_then_goes_to_the_waiter() {
    let rig = Rig::start(Machine::pcie(1));
    let lease = rig.lease(json!({"holder": "build-812"}));
    let waiter = rig.post("/lease", json!({"queue": true})).expect(202);
    let job = Job::start("python", Some(&lease));
    // No sample need have seen the job before the release.
    rig.driver.update(|m| m.gpus[0].compute.push(job.holding(20 << 10)));
    rig.release(&lease);
    let device = rig.resampled(0);
    assert_eq!((&device["state"], &device["available"]), (&json!("clearing"), &json!(false)));
    assert_eq!(device["last_lease"]["holder"], "build-812");

    // A dying process leaves the list before its memory is back.
    rig.driver.update(|m| (m.gpus[0].compute, m.gpus[0].unlisted_mib) = (Vec::new(), 20 << 10));
    assert_eq!(rig.resampled(0)["state"], "clearing");
    assert_eq!(rig.reread(&waiter)["queue"]["code"], "clearing");

    rig.driver.update(|m| m.gpus[0].unlisted_mib = 0);
    until("the waiter is granted", || rig.reread(&waiter)["state"] == "active");
}

#[test]
fn c4_a_clean_device_does_not_wait_for_a_tick() {
    let rig = Rig::start(Machine::pcie(1));
    let lease = rig.lease(json!({}));
    rig.driver.update(|m| m.rules.push(Rule::Stall("nvmlDeviceGetTemperature")));
    until("the tick is stuck", || !rig.driver.calls("stuck").is_empty());
    rig.release(&lease);
    rig.lease(json!({"wait_s": 60}));
}

#[test]
fn c4_a_job_that_outlives_its_lease_still_protects_the_device_after_a_restart() {
    let rig = Rig::start(Machine::pcie(1));
    let lease = rig.lease(json!({}));
    rig.driver.update(|m| m.gpus[0].unlisted_mib = 20 << 10);
    rig.release(&lease);
    rig.restarted().post("/lease", json!({})).problem(409, "busy");
}

#[test]
fn c4_a_failed_query_is_not_taken_for_an_empty_device() {
    let rig = Rig::start(Machine::pcie(2));
    let lease = rig.lease(json!({"devices": [0]}));
    let waiter = rig.post("/lease", json!({"devices": [0], "queue": true})).expect(202);
    rig.driver.update(|m| {
        m.gpus[0].unlisted_mib = 20 << 10;
        m.gpus[0].rules.push(Rule::Fail("nvmlDeviceGetMemoryInfo*", code::UNKNOWN));
    });
    rig.release(&lease);
    rig.resampled(0);
    rig.driver.update(|m| m.gpus[0].rules.clear());
    rig.device_when(0, "/usage/memory_used_mib", 20 << 10);
    assert_eq!(rig.reread(&waiter)["state"], "queued");
}

#[test]
fn c5_a_desktop_leaves_a_card_free_and_an_idle_job_occupies_another() {
    let rig = Rig::start(Machine::pcie(2));
    let (desktop, job) =
        (Job::start("Xorg", None), Job::start("notebook-kernel-with-a-long-name", None));
    rig.driver.update(|m| {
        m.gpus[0].graphics.push(desktop.holding(150));
        m.gpus[1].compute.push(job.holding(100));
    });
    let device =
        rig.device_when(1, "/usage/processes/0/command", "notebook-kernel-with-a-long-name");
    assert_eq!(rig.each("state"), json!(["free", "occupied"]));
    let process = &device["usage"]["processes"][0];
    assert_eq!(process["pid"], job.child.id());
    assert_eq!(process["user"], json!(User::from_uid(Uid::current()).unwrap().map(|it| it.name)));
    assert!(!rig.get("/devices").text.contains("hunter2"));

    let detail = rig.post("/lease", json!({"count": 2})).problem(409, "busy");
    assert!(detail.contains("Device 1 is in use with no lease"), "{detail}");
    assert_eq!(column(&rig.lease(json!({}))["devices"], "index"), json!([0]));
    rig.driver.update(|m| m.gpus[1].compute.clear());
    rig.device_when(1, "/available", true);
}

#[test]
fn c6_memory_with_no_process_or_a_foreign_pid_occupies_a_card_and_names_nobody() {
    let rig = Rig::start(Machine::pcie(3).with(|m| {
        m.gpus[0].unlisted_mib = 9000;
        // Here this number is a process with no GPU open.
        m.gpus[1].compute.push(Process::new(std::process::id(), 9000));
        m.gpus[2].compute.push(Process::new(u32::MAX - 1, 9000));
    }));
    assert_eq!(rig.each("state"), json!(["occupied", "occupied", "occupied"]));
    assert_eq!(rig.device(0)["usage"]["processes"], json!([]));
    for index in [1, 2] {
        let processes = &rig.resampled(index)["usage"]["processes"];
        assert_eq!(
            [column(processes, "user"), column(processes, "command")],
            [json!([null]), json!([null])]
        );
    }
}

#[test]
fn the_threshold_and_the_ignore_list_come_from_the_config() {
    let config =
        "[health]\noccupied_above_mib = 1000\nignore_processes = [\"gpu-telemetry-agent\"]";
    let agent = Job::start("gpu-telemetry-agent", None);
    let machine = Machine::pcie(4).with(|m| {
        m.gpus[0].unlisted_mib = 1000;
        m.gpus[1].unlisted_mib = 1001;
        m.gpus[2].compute.push(agent.holding(5000));
        m.gpus[3].compute.push(agent.holding(5000));
        m.gpus[3].unlisted_mib = 1001;
    });
    let rig = Rig::launch(Launch::new().config(config), machine).ready();
    rig.device_when(2, "/state", "free");
    assert_eq!(rig.each("state"), json!(["free", "occupied", "free", "occupied"]));
}

#[test]
fn b2_what_a_card_cannot_say_is_null_and_it_can_still_be_leased() {
    let unsupported = [
        "nvmlDeviceGetMemory*",
        "nvmlDeviceGetUtilizationRates",
        "nvmlDeviceGetTemperature",
        "nvmlDeviceGetPowerUsage",
        "nvmlDeviceGetComputeMode",
        "nvmlDeviceGetTotalEccErrors",
        "nvmlDeviceGetRemappedRows",
        "nvmlDeviceGetGpuFabricInfo*",
        "nvmlDeviceGetFieldValues",
        "nvmlDeviceGetMigMode",
        "nvmlDeviceGetPciInfo*",
        "nvmlDeviceGet*RunningProcesses*",
        "nvmlDeviceRegisterEvents",
    ];
    let rig = Rig::start(Machine::pcie(1).with(|m| {
        m.cuda = false;
        m.rules = unsupported.map(|call| Rule::Fail(call, code::NVML_NOT_SUPPORTED)).into();
    }));
    let device = rig.resampled(0);
    for field in ["memory_used_mib", "utilization_percent", "temperature_c", "power_w"] {
        assert_eq!(device["usage"][field], json!(null), "{field}");
    }
    assert_eq!((&device["memory_mib"], &device["available"]), (&json!(null), &json!(true)));

    let refusal = rig.post("/lease", json!({"min_memory_mib": 1})).expect(422);
    assert!(text(&refusal["rejected"][0]["detail"]).contains("unknown"), "{refusal}");
    rig.release(&rig.lease(json!({})));
    rig.lease(json!({"wait_s": 60}));
}

#[test]
fn b2_a_process_whose_memory_is_not_available_shows_null() {
    let process = Process { pid: u32::MAX - 1, memory_mib: None };
    let device = Rig::start(Machine::pcie(1).with(|m| m.gpus[0].compute.push(process))).device(0);
    assert_eq!(column(&device["usage"]["processes"], "memory_mib"), json!([null]));
    assert_eq!(device["state"], "occupied");
}
