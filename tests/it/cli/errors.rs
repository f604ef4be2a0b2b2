//! Errors say what to do next.

use serde_json::Value;

use super::rig::*;
use crate::support::Server;

#[test]
fn with_no_server_every_command_says_how_to_start_one() {
    let mut server = one_gpu();
    server.kill();
    for (words, code) in
        [("status", 1), ("status --watch", 1), ("lease", 1), ("cordon 0", 1), ("run true", 122)]
    {
        assert_has(&refused(&server, words, code), &[&server.url, "`lessor serve`", "LESSOR_URL"]);
    }
    assert_has(
        &refused(&server, "devices --url unix:absent.sock", 1),
        &["absent.sock", "`lessor serve`"],
    );
}

#[test]
fn a_mistyped_run_cannot_pass_for_the_jobs_failure() {
    let server = one_gpu();
    for (words, remedy) in [
        ("run", "<COMMAND>"),
        ("run --shar 10G true", "--share"),
        ("run --share 10 true", "such as 10G"),
        ("run --for soon true", "such as 90s"),
        ("run -n 0 true", "--count"),
        ("run --url ftp://a true", "unix:PATH"),
    ] {
        assert_has(&refused(&server, words, 125), &[remedy]);
    }
    refused(&server, "status --nonsense", 2);
    assert_has(&ask(&server, "run --help"), &["125"]);
}

#[test]
fn a_request_that_can_never_be_met_is_not_queued_and_says_why() {
    let server = Server::demo();
    assert_has(
        &refused(&server, "run -n 8 true", 125),
        &["with --mode unsafe, or with --count 7.", "GPU 7: "],
    );
    assert_has(&refused(&server, "run --ttl 8d true", 125), &["--ttl"]);
    assert_has(&refused(&server, "attributes 1 none", 1), &["`lessor attributes 1`"]);

    let mut explain = Running::start(&mut command(&server, "explain -n 8 --json"));
    explain.exits(1);
    assert_eq!(serde_json::from_str::<Value>(&explain.out()).unwrap()["code"], "unsatisfiable");
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let server = Server::demo();
    let script = "lessor status --watch 100ms | head -n 1";
    assert_eq!(Running::start(shell(&server).args(["-c", script])).exits(0), "");
}

#[test]
fn completions_know_the_options() {
    let server = one_gpu();
    for shell in ["bash", "zsh", "fish"] {
        let script = ask(&server, &format!("completions {shell}"));
        assert_has(&script, &["min-memory", "uncordon"]);
        assert!(!script.contains("witness"), "{shell} offers a hidden command");
    }
}
