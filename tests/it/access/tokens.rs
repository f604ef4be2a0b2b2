//! `lessor token`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{bearing, enrol, new_token, printed, token_command};
use crate::support::{Launch, Server, column, lessor, text, until};

fn listed(launch: &Launch) -> Value {
    let list = printed(&mut token_command(launch, &["list", "--json"]));
    serde_json::from_str::<Value>(&list).unwrap()["tokens"].take()
}

#[test]
fn a_token_is_in_force_and_revoked_at_once_and_outlives_a_restart() {
    let mut server = Server::demo();
    let (ann, bob) = (enrol(&server, "ann", "user"), enrol(&server, "bob", "user"));
    ann.read("/devices");
    printed(&mut token_command(&server.launch, &["revoke", "ann"]));
    assert!(ann.get("/devices").problem(401, "unauthenticated").contains("revoked"));
    server.restart();
    assert_eq!(bob.lease(json!({}))["owner"], "bob");
    ann.get("/devices").problem(401, "unauthenticated");
}

#[test]
fn bad_credentials_never_count_as_anonymous() {
    let server = Launch::demo().args(["--anonymous", "admin"]).start();
    let token = new_token(&server.launch, "ann", "user");
    let cut_short = format!("Bearer {}", &token[..token.len() - 1]);
    for credentials in [&*cut_short, &token, "Bearer", "Basic YTpi"] {
        server.with("Authorization", credentials).get("/devices").problem(401, "unauthenticated");
    }
    server.with("Authorization", &format!("bearer  {token}")).read("/devices");
}

#[test]
fn a_lease_token_opens_its_own_lease_and_nothing_else_even_beside_a_revoked_token() {
    let server = Launch::demo().args(["--anonymous", "none"]).start();
    let ann = enrol(&server, "ann", "admin");
    let [own, other] = [0, 1].map(|_| ann.lease(json!({})));
    let path = |lease: &Value| format!("/leases/{}", text(&lease["id"]));
    printed(&mut token_command(&server.launch, &["revoke", "ann"]));
    for holder in [server.holding(&own), ann.holding(&own)] {
        assert_eq!(holder.read(&path(&own))["id"], own["id"]);
        holder.post(&format!("{}/renew", path(&own)), json!({})).expect(200);
        holder.get(&path(&other)).problem(403, "forbidden");
        holder.delete(&format!("{}?force=true", path(&other))).problem(403, "forbidden");
        holder.get("/leases").problem(401, "unauthenticated");
    }
    ann.get(&path(&own)).problem(401, "unauthenticated");
    assert_eq!(ann.release(&own)["state"], "released");
}

#[test]
fn a_token_is_neither_stored_nor_listed_nor_logged() {
    let server = Launch::demo().args(["--log-level", "debug"]).start();
    let token = new_token(&server.launch, "ci@example.org", "admin");
    bearing(&server, &token).lease(json!({}));
    let file = server.launch.path("state/tokens.json");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let list = printed(&mut token_command(&server.launch, &["list"]));
    assert!(list.contains("ci@example.org  admin  20"), "{list}");
    for kept in [fs::read_to_string(file).unwrap(), list, server.launch.log()] {
        assert!(!kept.contains(token.strip_prefix("lessor_").unwrap()), "{kept}");
    }
}

#[test]
fn a_mistake_changes_nothing() {
    let launch = Launch::demo();
    new_token(&launch, "ann", "reader");
    for (args, cause) in [
        (["create", "ann"], "revoke it first"),
        (["create", "anonymous"], "choose another"),
        (["create", "(lessor)"], "letters"),
        (["create", "uid:0"], "letters"),
        (["create", ""], "letters"),
        (["revoke", "bob"], "lessor token list"),
    ] {
        let output = token_command(&launch, &args).output().unwrap();
        assert!(!output.status.success() && output.stdout.is_empty(), "{args:?}");
        assert!(String::from_utf8(output.stderr).unwrap().contains(cause), "{args:?}");
    }
    assert_eq!(column(&listed(&launch), "role"), json!(["reader"]));
}

#[test]
fn tokens_made_at_the_same_time_are_all_kept() {
    let launch = Launch::demo();
    let makers = ["a", "b", "c", "d", "e", "f"].map(|name| {
        let mut command = token_command(&launch, &["create", name]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    });
    assert!(makers.into_iter().all(|mut maker| maker.wait().unwrap().success()));
    assert_eq!(listed(&launch).as_array().unwrap().len(), 6);
}

#[test]
fn a_damaged_file_opens_nothing_and_locks_nobody_out() {
    let mut server = Server::demo();
    let ann = enrol(&server, "ann", "user");
    ann.read("/devices");
    fs::write(server.launch.path("state/tokens.json"), "").unwrap();
    until("the damage is noticed", || {
        ann.read("/devices");
        server.launch.log().contains("stay in force")
    });
    server.post("/lease", json!({})).problem(401, "unauthenticated");
    server.stop();
    assert!(server.launch.refusal().contains("tokens.json"));
}

#[test]
fn the_state_folder_is_found_as_the_server_finds_it() {
    let home = tempfile::tempdir().unwrap();
    let config = home.path().join("lessor.toml");
    fs::write(&config, "state_dir = 'chosen'").unwrap();
    for (args, folder) in [
        (vec![], "lessor"),
        (vec!["--simulate", "demo"], "lessor-simulated"),
        (vec!["--config", config.to_str().unwrap()], "chosen"),
    ] {
        let mut command = lessor();
        command.args(["token", "create", "ann"]).args(args).env("XDG_STATE_HOME", home.path());
        let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(said.contains("no server has used"), "{said}");
        assert!(home.path().join(folder).join("tokens.json").exists(), "{folder}");
    }
}
