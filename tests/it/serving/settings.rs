//! Flags, variables, the config, and the log.

use std::fs;

use serde_json::json;

use crate::support::{Launch, Server, lessor, text, until};

#[test]
fn a_flag_outranks_a_variable_which_outranks_the_config() {
    let name = |launch: Launch| launch.start().read("/machine")["name"].clone();
    let from_config = || Launch::new().config("simulate = 'demo'\nname = 'config'");
    let from_variable = || from_config().envs([("LESSOR_NAME", "variable")]);
    assert_eq!(name(from_config()), "config");
    assert_eq!(name(from_variable()), "variable");
    assert_eq!(name(from_variable().args(["--name", "flag"])), "flag");
}

#[test]
fn the_name_is_remembered() {
    let mut server = Launch::demo().config("name = 'gpu-07'").start();
    fs::write(server.launch.path("lessor.toml"), "").unwrap();
    server.restart();
    assert_eq!(server.read("/machine")["name"], "gpu-07");
}

#[test]
fn a_config_as_windows_saves_it_reads_like_a_clean_one() {
    let config =
        "\u{feff}# Équipe vision\r\nname  =  \"gpu-07\" \r\n\r\n[quota]\r\n\tmax_devices = 1";
    let server = Launch::demo().config(config).start();
    assert_eq!(server.read("/machine")["name"], "gpu-07");
    server.post("/lease", json!({"count": 2})).problem(429, "over_limit");
}

#[test]
fn a_config_copied_from_a_web_page_reads_like_a_clean_one() {
    let server = Launch::demo().config("\u{a0}name\u{a0}=\u{a0}\"gpu-07\"\n").start();
    assert_eq!(server.read("/machine")["name"], "gpu-07");
}

#[test]
fn a_bad_config_is_refused_with_its_cause() {
    for (config, cause) in [
        ("lisen = '127.0.0.1:1'", "lisen"),
        ("name = 'a b'", "name"),
        ("[owners.ci]\nmax_priority = -1", "max_priority must be from 0"),
        ("[quota]\nmax_devices = 'two'", "line 2"),
        ("[owners.ci]\nmax_duration_s = 0", "owners.ci"),
        ("[health.xid]\nfatal = 'ignore'", "health.xid"),
    ] {
        let said = Launch::demo().config(config).refusal();
        assert!(said.contains(cause), "{config} gave: {said}");
    }
}

#[test]
fn an_address_in_use_is_refused_with_the_remedy() {
    let first = Server::demo();
    let said = Launch::demo().listen(first.url.trim_start_matches("http://")).refusal();
    assert!(said.contains("--listen"), "{said}");
}

#[test]
fn a_simulation_keeps_its_state_apart_in_the_users_home() {
    let home = tempfile::tempdir().unwrap();
    let mut serve = lessor();
    serve.args(["serve", "--simulate=demo", "--listen=127.0.0.1:0", "--log-level=error"]);
    let mut child = serve.env("HOME", home.path()).env_remove("XDG_STATE_HOME").spawn().unwrap();
    let state = home.path().join(".local/state");
    until("the store is made", || state.join("lessor-simulated/lessor.db").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!state.join("lessor").exists());
}

#[test]
fn the_log_lists_the_devices_and_has_request_ids_but_no_secrets() {
    let mut server = Launch::demo().args(["--log-level", "debug"]).start();
    let caller = server.with("Idempotency-Key", "secret-key").with("X-Request-Id", "mine-1");
    let reply = caller.post("/lease", json!({}));
    assert_eq!(reply.header("x-request-id"), "mine-1");
    server.release(&reply.json);
    let made_up = server.get("/devices").header("x-request-id").to_owned();
    assert!(server.stop().success());

    let log = server.launch.log();
    assert!(
        log.contains("device 7: Simulated A100 80GB, may time out, SM 8.0, 1.41 GHz, 79.2 GiB")
    );
    assert!(log.contains("mine-1") && log.contains(&made_up), "{log}");
    assert!(
        !log.contains("secret-key") && !log.contains(text(&reply.json["lease_token"])),
        "{log}"
    );
}
