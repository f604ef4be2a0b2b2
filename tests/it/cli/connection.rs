//! Other ways to the server, which a job's own `lessor` commands must find too.

use super::rig::*;
use crate::support::{Launch, Server};

/// The inner command has only what `run` passed on, and would fail on the address it inherits.
fn nested(server: &Server, options: &str) -> Running {
    let script = format!("lessor run {options} sh -c 'cd /; lessor leases'");
    Running::start(shell(server).args(["-c", &script]).env("LESSOR_URL", "ftp://unused"))
}

#[test]
fn a_socket_is_reached_and_names_the_owner() {
    let server = Launch::demo().config("socket = 'lessor.sock'").start();
    let options = format!("--url unix:{}", server.launch.path("lessor.sock").display());
    assert_has(&nested(&server, &options).succeeds(), &["active"]);
    assert_ne!(newest(&server)["owner"], "anonymous");
    assert_eq!(refused(&server, "run true", 125).matches("LESSOR_TOKEN").count(), 1);
}

#[test]
fn a_private_authority_is_trusted_only_when_named() {
    let file = |name| format!("{}/tests/it/access/tls/{name}.pem", env!("CARGO_MANIFEST_DIR"));
    let tls = ["--tls-cert", &file("server"), "--tls-key", &file("server-key")];
    let server = Launch::demo().listen("127.0.0.1:0").args(tls).start();
    let trusting =
        |name| nested(&server, &format!("--url {} --ca-cert '{}'", server.url, file(name)));
    assert_has(&trusting("authority").succeeds(), &["active"]);
    assert_has(&trusting("other-authority").exits(122), &["--ca-cert"]);
}
