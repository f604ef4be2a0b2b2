//! The command line, in a cluster.

use std::process::{Command, Output, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::rig::Fleet;
use crate::support::{Server, lessor, text, until};

/// What a script prints, on both streams. `$A`, `$B` and `$C` are the machines, and `$C` the default.
#[track_caller]
fn shell(fleet: &Fleet, script: &str) -> String {
    let script = format!("exec 2>&1; lessor() {{ \"$0\" \"$@\"; }}; {script}");
    let mut sh = Command::new("sh");
    sh.args(["-ec", &script])
        .arg(lessor().get_program())
        .env_clear()
        .env("LESSOR_URL", &fleet[2].url);
    sh.envs(["A", "B", "C"].into_iter().zip(fleet.machines.iter().map(|it| &it.url)));
    let Output { status, stdout, .. } = sh.output().unwrap();
    let said = String::from_utf8(stdout).unwrap();
    assert!(status.success(), "{said}");
    said
}

#[test]
#[ignore = "needs etcd"]
fn a_job_runs_on_each_member_and_the_lease_is_kept_from_anywhere() {
    let fleet = Fleet::of(3);
    let said = shell(
        &fleet,
        r#"exports=$(lessor lease --machines 2 -n 2 --for 1h --holder job)
        echo "$exports"; eval "$exports"
        for url in $A $B; do
            lessor run --url $url --lease $LESSOR_LEASE_ID -- /bin/sh -c 'echo node $PET_NODE_RANK of $PET_NNODES'
        done
        lessor status --cluster; lessor renew --for 2h; lessor release"#,
    );
    for part in [
        &format!("# rank 1: b at {}, GPUs 0,1", fleet[1].url),
        "#   NODE_RANK=1",
        "node 0 of 2\nnode 1 of 2\n",
        "cluster: 2 of 6 GPUs free, on 3 of 3 machines",
        "active  2 × 2  job",
        "has 2 GPUs on each of a, b for ",
        "of job was released",
    ] {
        assert!(said.contains(part), "no {part:?} in {said}");
    }
    fleet.await_all_free();
}

#[test]
#[ignore = "needs etcd"]
fn a_wait_ends_in_a_grant_or_leaves_nothing_behind() {
    let fleet = Fleet::of(3);
    let local = fleet[0].lease(json!({}));
    let live = |machine: &Server| machine.read("/cluster/leases")["leases"].clone();
    for patience in ["--no-wait", "--wait 1s"] {
        let said = shell(&fleet, &format!("! lessor lease --machines 3 -n 2 {patience}"));
        assert!(said.contains("free: 2; needed: 3") && said.contains("false\n"), "{said}");
        assert_eq!(live(&fleet[0]), json!([]));
    }

    let wait = || {
        let mut command = fleet[1].client();
        command
            .args(["lease", "--machines", "3", "-n", "2"])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let child = command.spawn().unwrap();
        until("it waits", || live(&fleet[0])[0]["queue"]["code"] == "devices");
        child
    };
    let mut interrupted = wait();
    kill(Pid::from_raw(interrupted.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert!(!interrupted.wait().unwrap().success());
    assert_eq!(live(&fleet[0]), json!([]));

    let mut revoked = wait();
    let id = live(&fleet[0])[0]["id"].as_str().unwrap().to_owned();
    assert!(shell(&fleet, &format!("lessor revoke {}", &id[28..])).contains("was revoked"));
    assert!(!revoked.wait().unwrap().success());

    let mut granted = wait();
    fleet[0].release(&local);
    assert!(granted.wait().unwrap().success());
    assert_eq!(live(&fleet[0])[0]["state"], "active");
}

#[test]
#[ignore = "needs etcd"]
fn a_holder_is_told_which_member_is_unreachable() {
    let mut fleet = Fleet::of(3);
    let lease = fleet[2].take(json!({"machines": 2, "ttl_s": 30}));
    fleet.machines[1].kill();
    let (id, token) = (text(&lease["id"]), text(&lease["lease_token"]));
    for command in ["renew --url $A", "renew --url $C", "run --url $A -- /bin/true"] {
        let script =
            format!("export LESSOR_LEASE_ID={id} LESSOR_LEASE_TOKEN={token}; lessor {command}");
        let said = shell(&fleet, &script);
        assert!(said.contains("b: It cannot be reached"), "{command}: {said}");
    }
}
