//! Callers with no identity, and the web pages that may be behind them.

use serde_json::json;

use super::{bearing, new_token, raw};
use crate::support::{Api, Launch, Server};

fn role(caller: &Api) -> &'static str {
    match (caller.get("/devices").status, caller.delete("/devices/0/cordon").status) {
        (200, 200) => "admin",
        (200, 401) => "reader",
        (401, 401) => "none",
        other => panic!("{other:?}"),
    }
}

/// Called on loopback all the same.
fn on_every_address(args: &[&str]) -> (Server, Api) {
    let server = Launch::demo().listen("0.0.0.0:0").args(args).start();
    let api = Api::new(server.url.replace("0.0.0.0", "127.0.0.1"));
    (server, api)
}

#[test]
fn the_default_follows_how_the_server_can_be_reached() {
    let server = Server::demo();
    assert_eq!(role(&server), "admin");
    new_token(&server.launch, "ann", "user");
    assert_eq!(role(&server), "reader");

    let launch = Launch::demo();
    let socket = launch.path("socket");
    assert_eq!(role(&launch.args(["--socket".as_ref(), socket.as_os_str()]).start()), "reader");

    let (_server, api) = on_every_address(&[]);
    assert_eq!(role(&api), "none");
}

#[test]
fn the_option_outranks_the_default() {
    for chosen in ["none", "reader", "admin"] {
        let launch = Launch::demo().args(["--anonymous", chosen]);
        new_token(&launch, "ann", "user");
        assert_eq!(role(&launch.start()), chosen);
    }
}

#[test]
fn a_refusal_names_the_remedy() {
    let server = Launch::demo().args(["--anonymous", "reader"]).start();
    let refused = server.post("/lease", json!({}));
    assert_eq!(refused.header("www-authenticate"), "Bearer");
    let state = server.launch.path("state");
    let command = format!("lessor token create NAME --state-dir {}", state.display());
    assert!(refused.problem(401, "unauthenticated").contains(&command), "{refused:?}");

    let server = Launch::demo().args(["--anonymous", "none", "--token-hint", "ask ops"]).start();
    assert!(server.get("/devices").problem(401, "unauthenticated").ends_with("token: ask ops"));
}

#[test]
fn a_lease_outlives_the_rights_it_was_taken_with() {
    let server = Server::demo();
    let lease = server.lease(json!({}));
    new_token(&server.launch, "ann", "user");
    server.renew(&lease, json!({})).expect(200);
    assert_eq!(server.release(&lease)["state"], "released");
}

#[test]
fn a_web_page_cannot_use_an_anonymous_admin() {
    let server = Launch::demo().args(["--name", "gpu-07", "--allow-host", "gpus.test"]).start();
    let host = nix::unistd::gethostname().unwrap().into_string().unwrap();
    for (headers, expected) in [
        ("Host: 10.1.2.3:7460", 200),
        ("Host: [::1]:7460", 200),
        ("Host: LocalHost.:7460", 200),
        ("Host: gpu-07", 200),
        (&format!("Host: {host}:7460"), 200),
        ("Host: gpus.test", 200),
        ("Host: localhost:7460\nOrigin: http://localhost:7460", 200),
        ("Host: 127.0.0.1:7460\nOrigin: https://gpus.test", 200),
        ("Host: other.test:7460", 403),
        ("Host: gpu-07.other.test", 403),
        ("Host: 127.0.0.1.other.test", 403),
        ("Host: other.test\nOrigin: http://other.test", 403),
        ("Host: localhost:7460\nOrigin: http://other.test", 403),
        ("Host: localhost:7460\nOrigin: http://localhost:3000", 403),
        ("Host: localhost:7460\nOrigin: http://10.1.2.3:7460", 403),
        ("Host: localhost:7460\nOrigin: null", 403),
    ] {
        for call in ["GET /devices", "DELETE /devices/0/cordon"] {
            let (status, reply) =
                raw::call(raw::connect(&server), &format!("{call}\n{headers}"), "");
            assert_eq!(status, expected, "{headers}: {reply}");
            assert_eq!(status == 403, reply.to_string().contains("--allow-host"));
        }
    }
}

#[test]
fn a_token_or_a_public_reader_may_call_by_any_name() {
    let server = Server::demo();
    let ann = bearing(&server, &new_token(&server.launch, "ann", "user"));
    ann.with("Host", "other.test").lease(json!({}));
    server.with("Host", "other.test").get("/devices").problem(403, "forbidden");

    let (_server, api) = on_every_address(&["--anonymous", "reader"]);
    api.with("Host", "other.test").read("/devices");
}

#[test]
fn a_url_is_no_host_to_allow() {
    let said = Launch::demo().args(["--allow-host", "https://gpus.test"]).refusal();
    assert!(said.contains("--allow-host takes names"), "{said}");
}
