//! The dashboard's files.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Launch, Server};

#[test]
fn the_page_may_load_nothing_from_elsewhere() {
    let page = Server::demo().get("/");
    assert_eq!((page.status, page.header("content-type")), (200, "text/html; charset=utf-8"));
    let policy = page.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    assert!(!page.text.contains("://"));
}

#[test]
fn every_script_and_style_is_served_and_nothing_else() {
    let server = Server::demo();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/api/dashboard");
    for folder in ["", "panels", "styles"] {
        for entry in fs::read_dir(root.join(folder)).unwrap() {
            let path = entry.unwrap().path();
            let name = path.strip_prefix(&root).unwrap().display();
            let reply = server.get(&format!("/assets/{name}"));
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("js" | "css" | "svg") => {
                    assert!(reply.text == fs::read_to_string(&path).unwrap(), "{name}");
                }
                _ => drop(reply.problem(404, "not_found")),
            }
        }
    }
}

#[test]
fn it_learns_who_is_calling() {
    let open = Server::demo();
    assert_eq!(open.read("/caller"), json!({"owner": "anonymous", "role": "admin"}));
    let closed = Launch::demo().args(["--anonymous", "none"]).start();
    assert_eq!([closed.get("/").status, closed.get("/assets/main.js").status], [200, 200]);
    closed.get("/caller").problem(401, "unauthenticated");
}
