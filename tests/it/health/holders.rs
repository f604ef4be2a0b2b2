//! What a holder is told of the processes on its devices, and of idle time.

use nix::unistd::Uid;
use serde_json::json;

use super::Job;
use crate::support::stand_in::Machine;
use crate::support::{Launch, Rig, column, eventually, text, until};

#[test]
fn a_process_on_anothers_device_is_flagged_there_and_told_to_the_holder() {
    let rig = Rig::start(Machine::pcie(2));
    let [ours, theirs] = [0, 1].map(|index| rig.lease(json!({"devices": [index]})));
    let (own, stray) = (Job::start("train", Some(&ours)), Job::start("stray", Some(&theirs)));
    rig.driver.update(|m| m.gpus[0].compute = vec![own.holding(900), stray.holding(900)]);

    let warning = rig.warning(&ours, "foreign_process");
    assert!(text(&warning["detail"]).contains(&stray.child.id().to_string()), "{warning}");
    let device = rig.device_when(0, "/usage/processes/0/lease_id", ours["id"].clone());
    assert_eq!(column(&device["usage"]["processes"], "foreign"), json!([false, true]));
    assert_eq!(device["warnings"], json!([warning]));
    assert_eq!(rig.reread(&theirs)["warnings"], json!([]));

    rig.driver.update(|m| m.gpus[0].compute.truncate(1));
    until("the warning is withdrawn", || rig.reread(&ours)["warnings"] == json!([]));
}

#[test]
fn a_process_that_names_no_lease_is_not_accused() {
    let rig = Rig::start(Machine::pcie(1));
    let (lease, job) = (rig.lease(json!({})), Job::start("train", None));
    rig.driver.update(|m| m.gpus[0].compute.push(job.holding(900)));
    let device = rig.device_when(0, "/usage/processes/0/command", "train");
    assert_eq!(device["usage"]["processes"][0]["foreign"], false);
    assert_eq!(rig.reread(&lease)["warnings"], json!([]));
}

#[test]
fn another_users_process_is_flagged_once_a_job_has_shown_whose_the_lease_is() {
    if !Uid::current().is_root() {
        return eprintln!("skipped: only root can start other users' processes");
    }
    let rig = Rig::start(Machine::pcie(1));
    let lease = rig.lease(json!({}));
    let jobs = [(61_001, Some(&lease)), (61_001, None), (61_002, None), (0, None)]
        .map(|(uid, lease)| Job::start_as(uid, "train", lease));
    rig.driver.update(|m| m.gpus[0].compute = jobs.iter().map(|job| job.holding(900)).collect());

    rig.warning(&lease, "foreign_process");
    let device = rig.device_when(0, "/usage/processes/1/lease_id", lease["id"].clone());
    assert_eq!(
        column(&device["usage"]["processes"], "foreign"),
        json!([false, false, true, false])
    );
}

#[test]
fn a_lease_beyond_its_share_is_flagged_and_what_it_took_is_not_promised_again() {
    let rig = Rig::start(Machine::pcie(1));
    let [greedy, modest] = [(); 2].map(|()| rig.lease(json!({"share_mib": 1000})));
    let jobs = [&greedy, &modest].map(|lease| Job::start("serve", Some(lease)));
    rig.driver
        .update(|m| m.gpus[0].compute = vec![jobs[0].holding(140_000), jobs[1].holding(1000)]);

    let warning = rig.warning(&greedy, "over_share");
    assert_eq!(rig.device(0)["warnings"], json!([warning]));
    assert_eq!(rig.reread(&modest)["warnings"], json!([]));
    rig.post("/lease", json!({"share_mib": 2157})).problem(409, "busy");
    rig.lease(json!({"share_mib": 2156}));
}

#[test]
fn idle_time_rises_while_memory_is_only_held_and_ends_with_work_on_any_device() {
    let rig = Rig::start(Machine::pcie(2));
    let lease = rig.lease(json!({"count": 2}));
    rig.driver.update(|m| m.gpus[1].unlisted_mib = 9000);
    let idle_s = || rig.reread(&lease)["idle_s"].as_f64();
    until("idle time is shown", || idle_s() > Some(1.5));
    rig.driver.update(|m| m.gpus[1].utilization_percent = 80);
    until("idle time starts anew", || idle_s() == Some(0.0));
}

#[test]
fn an_idle_timeout_ends_a_forgotten_lease_and_not_a_working_one() {
    let rig = Rig::start(Machine::pcie(2).with(|m| m.gpus[1].utilization_percent = 80));
    let [working, forgotten] =
        [1, 0].map(|index| rig.lease(json!({"devices": [index], "idle_timeout_s": 2})));
    let ended = eventually("the lease ends", || {
        Some(rig.reread(&forgotten)).filter(|lease| lease["state"] != "active")
    });
    assert_eq!(ended["state"], "expired");
    assert_eq!(ended["end_reason"], "its devices stood idle for 2 s");
    assert_eq!(rig.reread(&working)["state"], "active");
}

#[test]
fn an_admins_idle_timeout_holds_for_everyone_and_work_withdraws_its_warning() {
    let launch = Launch::new().args(["--idle-timeout-s", "14"]);
    let rig = Rig::launch(launch, Machine::pcie(1)).ready();
    let lease = rig.lease(json!({"idle_timeout_s": 3600}));
    assert_eq!(lease["request"]["idle_timeout_s"], 14);
    rig.driver.update(|m| m.gpus[0].unlisted_mib = 9000);
    rig.warning(&lease, "idle");
    rig.driver.update(|m| m.gpus[0].utilization_percent = 80);
    until("the warning is withdrawn", || rig.reread(&lease)["warnings"] == json!([]));
    assert_eq!(rig.reread(&lease)["state"], "active");
}
