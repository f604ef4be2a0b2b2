//! A job whose lease ends, or whose server goes away.

use serde_json::json;

use super::rig::*;
use crate::support::until;

#[test]
fn e2_a_revocation_ends_the_whole_tree_with_a_code_of_its_own() {
    let server = one_gpu();
    let script =
        format!("sh -c \"trap 'echo term' TERM; echo pids $$ \\$\\$; {LINGER}\"; echo carried on");
    let mut job = job(&server, "--kill-after 3s", &script);
    let pids = job.pids();
    revoke(&server, &newest(&server));
    assert_has(&job.exits(123), &["stopping the job", "was revoked", "killing what is left"]);
    assert!(job.out().ends_with("term\n"));
    assert!(pids.into_iter().all(|pid| state(pid).is_none()));
}

#[test]
fn a_job_that_exits_well_on_term_still_reports_the_loss() {
    let server = one_gpu();
    let mut job = job(&server, "", &format!("trap 'exit 0' TERM; echo began; {LINGER}"));
    job.says("began");
    revoke(&server, &newest(&server));
    assert!(!job.exits(123).contains("killing"));
}

#[test]
fn a_job_that_outruns_its_time_ends_as_under_timeout() {
    assert_has(&job(&one_gpu(), "--for 2s", LINGER).exits(124), &["its time limit"]);
}

#[test]
fn e3_an_absent_server_is_a_warning_and_the_job_goes_on() {
    let mut server = one_gpu();
    let mut job = job(&server, "--ttl 9s", &format!("echo pids $$; {LINGER}"));
    let pid = job.pids()[0];
    server.kill();
    job.says("the job goes on");
    assert!(state(pid).is_some());
    server.restart();
    job.says("renewed again");
    job.let_end();
    assert_eq!(job.exits(0).lines().count(), 2);
    assert_eq!(newest(&server)["state"], "released");
}

#[test]
fn e3_a_job_that_ends_in_an_outage_keeps_its_exit_code() {
    let mut server = one_gpu();
    let mut job = job(&server, "", &format!("echo began; {LINGER}; exit 9"));
    job.says("began");
    server.kill();
    job.let_end();
    assert_has(&job.exits(9), &["left to expire"]);
}

#[test]
fn notice_of_preemption_reaches_the_job_as_the_signal_it_asked_for() {
    let server = one_gpu();
    let script = format!("trap 'echo saved; exit' USR1; echo began; {LINGER}");
    let mut job = job(&server, "--preemptible --preempt-signal usr1", &script);
    job.says("began");
    let waiter = server.post("/lease", json!({"queue": true})).expect(202);
    job.says("saved");
    job.wait();
    assert_has(&job.err(), &["the lease ends in "]);
    until("the waiter starts", || server.reread(&waiter)["state"] == "active");
}
