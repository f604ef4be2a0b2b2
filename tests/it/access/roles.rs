//! Every route with every role.

use serde_json::{Value, json};

use super::{enrol, new_token, raw};
use crate::openapi::operations;
use crate::support::{Launch, Server, text};

const ROLES: [&str; 4] = ["none", "reader", "user", "admin"];

/// The rule, apart from the server's own table. Opening a route further must be said here too.
fn least_role(method: &str, path: &str) -> &'static str {
    match (method, path.trim_start_matches("/cluster")) {
        ("GET", "/healthz" | "/readyz") => "none",
        ("GET", _) | ("POST", "/placement") => "reader",
        ("POST", "/lease" | "/leases" | "/leases/{id}/renew") | ("DELETE", "/leases/{id}") => {
            "user"
        }
        _ => "admin",
    }
}

fn rank(role: &str) -> usize {
    ROLES.iter().position(|known| *known == role).unwrap()
}

/// With each parameter's example in its place.
fn concrete(path: &str, operation: &Value) -> String {
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    parameters.fold(path.to_owned(), |path, parameter| {
        let example = parameter["example"].to_string();
        path.replace(&format!("{{{}}}", text(&parameter["name"])), example.trim_matches('"'))
    })
}

#[test]
fn every_operation_admits_its_role_and_those_above_and_no_other() {
    let server = Launch::demo().args(["--anonymous", "none"]).start();
    let credentials = ROLES.map(|role| match role {
        "none" => String::new(),
        _ => format!("Authorization: Bearer {}", new_token(&server.launch, role, role)),
    });
    let document = server.read("/openapi.json");
    for (method, path, operation) in operations(&document) {
        let least = least_role(&method, path);
        assert_eq!(operation["x-role"].as_str().unwrap_or("none"), least, "{method} {path}");
        for (role, credentials) in ROLES.into_iter().zip(&credentials) {
            let head = format!("{method} {}\n{credentials}", concrete(path, operation));
            let (status, reply) = raw::call(raw::connect(&server), &head, "");
            let refusal = [401, 403].contains(&status).then_some(status);
            let expected =
                (rank(role) < rank(least)).then_some(if role == "none" { 401 } else { 403 });
            assert_eq!(refusal, expected, "{method} {path} as {role}: {reply}");
            let detail = reply["detail"].as_str().unwrap_or_default();
            assert!(!detail.contains("no route"), "{method} {path}: {detail}");
            assert_eq!(refusal.is_some(), detail.contains(&format!("needs the role {least}")));
        }
    }
}

#[test]
fn pages_and_mistakes_need_no_role() {
    let server = Launch::demo().args(["--anonymous", "none"]).start();
    for page in ["/docs", "/docs/", "/docs/swagger-ui.css", "/openapi.json"] {
        assert_eq!(server.get(page).status, 200, "{page}");
    }
    server.post("/lese", json!({})).problem(404, "not_found");
    server.post("/devices", json!({})).problem(405, "invalid_request");
    assert_eq!(server.call("HEAD", "/devices", "").status, 401);
    assert_eq!(server.call("HEAD", "/healthz", "").status, 200);
}

#[test]
fn users_act_on_their_own_leases_only() {
    let server = Server::demo();
    let (ann, bob) = (enrol(&server, "ann", "user"), enrol(&server, "bob", "user"));
    let lease = ann.lease(json!({}));
    assert_eq!(lease["owner"], "ann");
    let path = format!("/leases/{}", text(&lease["id"]));
    let renewal = format!("{path}/renew");

    for stranger in [bob.clone(), bob.with("Lease-Token", "x"), server.with("Lease-Token", "x")] {
        stranger.post(&renewal, json!({})).problem(403, "forbidden");
        stranger.delete(&path).problem(403, "forbidden");
    }
    for no_admin in [&bob, &ann, &server.holding(&lease)] {
        no_admin.delete(&format!("{path}?force=true")).problem(403, "forbidden");
    }
    bob.post("/lease", json!({"priority": 1_000_000})).problem(429, "over_limit");
    ann.post(&renewal, json!({})).expect(200);
    assert_eq!(ann.delete(&path).expect(200)["state"], "released");
}

#[test]
fn what_an_admin_does_is_logged_with_the_name() {
    let server = Server::demo();
    let (ann, ops) = (enrol(&server, "ann", "user"), enrol(&server, "ops", "admin"));
    let lease = ann.lease(json!({}));
    let signed = || server.launch.log().matches(r#""by":"ops""#).count();
    for (method, path, body) in [
        ("DELETE", &*format!("/leases/{}?force=true", text(&lease["id"])), ""),
        ("PUT", "/mode", r#"{"mode": "unsafe"}"#),
        ("PUT", "/devices/0/cordon", ""),
        ("DELETE", "/devices/0/cordon", ""),
        ("DELETE", "/devices/0/fault", ""),
        ("PUT", "/maintenance", ""),
        ("DELETE", "/maintenance", ""),
    ] {
        let before = signed();
        ops.call(method, path, body).expect(200);
        crate::support::until(&format!("{method} {path} is logged"), || signed() > before);
    }
}
