//! Signals to `lessor run` while its job runs.

use nix::sys::signal::{Signal, kill, killpg};

use super::rig::*;
use crate::support::until;

#[test]
fn e1_the_job_gets_the_signal_and_keeps_its_lease_while_it_checkpoints() {
    let server = crate::support::Server::demo();
    let script =
        format!("trap 'echo saving; {LINGER}; exit 3' TERM HUP QUIT; echo began; {LINGER}");
    let jobs = [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT].map(|signal| {
        let job = job(&server, "--ttl 9s --kill-after 0", &script);
        job.says("began");
        job.signal(signal);
        job.says("saving");
        (job, newest(&server))
    });
    for (mut job, lease) in jobs {
        await_renewal(&server, &lease);
        job.let_end();
        job.exits(3);
        assert_eq!(server.reread(&lease)["state"], "released");
    }
}

#[test]
fn a_signal_to_the_whole_group_arrives_once() {
    let server = one_gpu();
    // A stopped `front` cannot pass its copy on until the job has dealt with its own.
    let script = format!("trap 'echo term' TERM; trap 'echo usr1' USR1; echo began; {LINGER}");
    let mut job = job(&server, "", &script);
    job.says("began");
    job.signal(Signal::SIGUSR1);
    job.says("usr1");
    job.signal(Signal::SIGSTOP);
    killpg(job.pid(), Signal::SIGTERM).unwrap();
    job.says("term");
    job.signal(Signal::SIGCONT);
    // Signals are passed on in order, so these show that no second TERM is on its way.
    for count in [2, 3] {
        job.signal(Signal::SIGUSR1);
        until("USR1 arrives", || job.out().matches("usr1").count() == count);
    }
    job.let_end();
    assert_eq!(job.succeeds().matches("term").count(), 1);
}

#[test]
fn a_signal_to_the_group_reaches_a_job_that_has_left_it() {
    let server = one_gpu();
    let mut job = job(&server, "", &format!("exec setsid sh -c 'echo began; {LINGER}'"));
    job.says("began");
    killpg(job.pid(), Signal::SIGTERM).unwrap();
    job.dies_by(Signal::SIGTERM);
}

#[test]
fn e4_the_job_dies_with_its_wrapper() {
    let server = one_gpu();
    for whole_group in [false, true] {
        let mut job =
            job(&server, "--ttl 1h", &format!("setsid sh -c '{LINGER}' & echo pids $$ $!; wait"));
        let pids = job.pids();
        if whole_group {
            killpg(job.pid(), Signal::SIGKILL)
        } else {
            kill(job.pid(), Signal::SIGKILL)
        }
        .unwrap();
        job.dies_by(Signal::SIGKILL);
        until("the lease is released", || live(&server).is_empty());
        assert!(pids.into_iter().all(|pid| state(pid).is_none()));
    }
}

#[test]
fn e4_the_job_dies_with_the_process_that_holds_its_lease() {
    let server = one_gpu();
    let mut job =
        job(&server, "", &format!("setsid sh -c '{LINGER}' & echo pids $PPID $$ $!; wait"));
    let pids = job.pids();
    kill(pids[0], Signal::SIGKILL).unwrap();
    assert_has(&job.exits(125), &["was killed"]);
    assert!(pids.into_iter().all(|pid| state(pid).is_none()));
}

#[test]
fn a_signal_that_was_ignored_does_not_end_the_wait() {
    let server = one_gpu();
    let held = server.lease(serde_json::json!({}));
    let mut waiter =
        Running::start(shell(&server).args(["-c", "trap '' HUP; exec lessor run echo ran"]));
    waiter.says("in the queue");
    waiter.signal(Signal::SIGHUP);
    server.release(&held);
    assert_eq!(waiter.succeeds(), "ran\n");
}
