//! `lessor run` is the bare command, with GPUs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use nix::sys::signal::Signal;
use serde_json::json;

use super::rig::*;
use crate::support::{Launch, Server, text};

#[test]
fn the_job_gets_the_lease_and_gives_it_back() {
    let server = Server::demo();
    let script = "echo $LESSOR_LEASE_ID $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER";
    let mut job = job(&server, "-n 2 --ids uuid", script);
    let printed = job.succeeds();

    let lease = newest(&server);
    let uuids = text(&lease["env"]["CUDA_VISIBLE_DEVICES"]);
    assert_eq!(printed, format!("{} {uuids} PCI_BUS_ID\n", text(&lease["id"])));
    assert_eq!(
        (&lease["state"], &lease["request"]),
        (&json!("released"), &json!({"count": 2, "ttl_s": 60}))
    );
    assert_eq!(job.err(), "");
}

#[test]
fn every_option_reaches_the_server_as_it_was_meant() {
    let server = Server::demo();
    let options = "run --share 10G --min-memory 80G --min-compute-capability 8 --model a100 --mode unsafe \
        --ttl 2m --for 8h --idle-timeout 1h30m --priority -3 --preemptible -l team=vision -l q=a=b true";
    Running::start(command(&server, options).env("USER", "ann")).succeeds();

    let lease = newest(&server);
    let terms = json!({
        "count": 1, "share_mib": 10_240, "min_memory_mib": 73_728, "min_compute_capability": "8.0",
        "model": "a100", "mode": "unsafe", "ttl_s": 120, "max_duration_s": 28_800,
        "idle_timeout_s": 5400, "priority": -3, "preemptible": true,
    });
    assert_eq!(lease["request"], terms);
    assert_eq!(lease["labels"], json!({"team": "vision", "q": "a=b"}));
    assert_eq!(lease["holder"], format!("ann@{}", nix::unistd::gethostname().unwrap().display()));
}

#[test]
fn arguments_streams_and_descriptors_are_the_jobs_own() {
    let server = one_gpu();
    let script = r#"echo in | lessor run sh -c 'cat; echo err >&2; echo three >&3' 3>&1"#;
    let mut piped = Running::start(shell(&server).args(["-c", script]));
    assert_eq!((piped.succeeds(), piped.err()), ("in\nthree\n".into(), "err\n".into()));

    let mut printf = command(&server, "run printf [%s] -n --help --");
    let mut job = Running::start(printf.args(["", "a b"]).arg(OsStr::from_bytes(b"\xff")));
    job.exits(0);
    assert_eq!(std::fs::read(job.path("out")).unwrap(), b"[-n][--help][--][][a b][\xff]");
}

#[test]
fn the_job_inherits_what_the_bare_command_would() {
    let server = one_gpu();
    let look = r#"sh -c 'grep "^Sig[BI]" /proc/self/status; ls /proc/self/fd; cut -d" " -f5,6 /proc/self/stat'"#;
    for ignored in ["HUP", "HUP INT TERM"] {
        let seen = |wrapper| {
            let script = format!("trap '' {ignored}; {wrapper} {look} | sed s/$$/group/");
            Running::start(shell(&server).args(["-c", &script])).succeeds()
        };
        assert_eq!(seen("lessor run"), seen(""), "{ignored}");
    }
}

#[test]
fn the_ending_is_the_jobs_own() {
    let server = one_gpu();
    for code in [1, 2, 42, 255] {
        assert_eq!(job(&server, "", &format!("exit {code}")).exits(code), "");
    }
    job(&server, "", "kill -KILL $$").dies_by(Signal::SIGKILL);
    job(&server, "", "kill -PIPE $$").dies_by(Signal::SIGPIPE);
    assert!(live(&server).is_empty());
}

#[test]
fn a_command_that_cannot_run_is_refused_as_a_shell_would_and_before_the_queue() {
    let server = one_gpu();
    server.lease(json!({}));
    assert_has(&refused(&server, "run no-such-program", 127), &["no-such-program", "PATH"]);
    assert_has(&refused(&server, "run SEED=1 true", 127), &["set variables before"]);
    refused(&server, "run ./no-such-program", 127);
    refused(&server, "run ./out", 126);
    refused(&server, "run /", 126);
    assert_eq!(server.read("/leases?state=all")["leases"].as_array().unwrap().len(), 1);
}

#[test]
fn a_failure_to_start_gives_the_lease_back() {
    let server = one_gpu();
    let script = "echo '#!/no/such/interpreter' >job; chmod +x job; lessor run ./job";
    Running::start(shell(&server).args(["-c", script])).exits(127);
    assert_eq!(newest(&server)["state"], "released");
}

#[test]
fn what_the_job_leaves_behind_gets_term_and_then_kill() {
    let server = one_gpu();
    let script = format!(
        "(trap 'echo term; exit' TERM; touch a; {LINGER}) & polite=$!
         setsid sh -c \"trap '' TERM; touch b; {LINGER}\" &
         until [ -e a -a -e b ]; do sleep 0.01; done; echo pids $polite $!; exit 7"
    );
    let mut job = job(&server, "--kill-after 3s", &script);
    assert_has(&job.exits(7), &["killing what is left of the job, 3s after TERM"]);
    assert_has(&job.out(), &["term"]);
    assert!(job.pids().into_iter().all(|pid| state(pid).is_none()));
    assert_eq!(newest(&server)["state"], "released");
}

#[test]
fn pin_binds_the_job_to_the_nearest_cpus() {
    let ours = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    let cpu = (0..1024).rfind(|&cpu| ours.is_set(cpu).unwrap()).unwrap();
    let server =
        Launch::simulating(json!({"devices": [{"cpus": format!("{cpu},1023")}, {}]})).start();
    let script = "grep Cpus_allowed_list /proc/self/status";
    assert_eq!(
        job(&server, "--pin -d 0", script).succeeds(),
        format!("Cpus_allowed_list:\t{cpu}\n")
    );
    assert_has(&job(&server, "--pin -d 1", script).exits(0), &["not pinned"]);
}
