//! `--socket`. Other users than the one who runs the tests are in the Docker suite.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use nix::unistd::{User, geteuid};
use serde_json::Value;

use super::{new_token, raw};
use crate::support::{Launch, Server};

const SOCKET: &str = "run/lessor.sock";

fn with_socket() -> Server {
    Launch::demo().config(&format!("socket = '{SOCKET}'")).start()
}

fn at(path: &Path) -> Launch {
    Launch::demo().args(["--socket".as_ref(), path.as_os_str()])
}

fn call(server: &Server, head: &str) -> (u16, Value) {
    raw::call(UnixStream::connect(server.launch.path(SOCKET)).unwrap(), head, "")
}

#[test]
fn the_owner_is_the_user_at_the_other_end() {
    let server = with_socket();
    let mode = fs::metadata(server.launch.path(SOCKET)).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o666);
    let me = User::from_uid(geteuid()).unwrap().map_or(format!("uid:{}", geteuid()), |me| me.name);
    let (status, lease) = call(&server, "POST /lease");
    assert_eq!((status, &lease["owner"]), (201, &me.clone().into()));
    assert_eq!(call(&server, &format!("DELETE /leases/{}", lease["id"].as_str().unwrap())).0, 200);
    assert_eq!(call(&server, "PUT /devices/0/cordon").1["cordon"]["by"], me);

    let refusal = server.call("POST", "/lease", "").problem(401, "unauthenticated");
    assert!(refusal.contains(&format!("unix:{}", server.launch.path(SOCKET).display())));
}

#[test]
fn a_token_outranks_the_user() {
    let server = with_socket();
    let header = format!("Authorization: Bearer {}", new_token(&server.launch, "ann", "user"));
    assert_eq!(call(&server, &format!("POST /lease\n{header}")).1["owner"], "ann");
    assert_eq!(call(&server, &format!("PUT /maintenance\n{header}")).0, 403);
}

#[test]
fn it_is_replaced_after_a_crash_and_removed_on_a_stop() {
    let mut server = with_socket();
    server.restart();
    assert_eq!(call(&server, "GET /devices").0, 200);
    server.stop();
    assert!(!server.launch.path(SOCKET).exists());
}

#[test]
fn a_path_in_use_is_left_alone() {
    let server = with_socket();
    for name in [SOCKET, "lessor.toml"] {
        assert!(at(&server.launch.path(name)).refusal().contains("--socket"));
        assert!(server.launch.path(name).exists());
    }
    assert_eq!(call(&server, "GET /devices").0, 200);
}

#[test]
fn a_group_must_exist_and_have_a_socket() {
    let folder = tempfile::tempdir().unwrap();
    let said = at(&folder.path().join(SOCKET)).args(["--admin-group", "no-such"]).refusal();
    assert!(said.contains(r#"no group "no-such""#), "{said}");
    assert!(Launch::demo().args(["--admin-group", "0"]).refusal().contains("without --socket"));
}
