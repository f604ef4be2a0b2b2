//! `--tls-cert` and `--tls-key`. The files in `tls/` are for 127.0.0.1, and guard nothing.

use lessor::client::{ClientBuilder, Error};

use super::raw;
use crate::support::{Launch, text};

fn file(name: &str) -> String {
    format!("{}/tests/it/access/tls/{name}.pem", env!("CARGO_MANIFEST_DIR"))
}

fn launch(certificate: &str, key: &str) -> Launch {
    let args = ["--tls-cert", &file(certificate), "--tls-key", &file(key)];
    Launch::demo().listen("127.0.0.1:0").args(args)
}

#[tokio::test]
async fn a_client_that_trusts_the_authority_is_served() {
    let server = launch("server", "server-key").start();
    assert!(server.url.starts_with("https://"));
    let client = |authority| ClientBuilder::default().address(&server.url).ca_cert(file(authority));
    assert!(client("authority").build().unwrap().machine().await.unwrap().simulated);
    let distrusting = client("other-authority").build().unwrap().machine().await;
    assert!(matches!(distrusting, Err(Error::Unreachable { .. })), "{distrusting:?}");
}

#[test]
fn plain_http_is_told_to_use_https() {
    let server = launch("server", "server-key").start();
    let (status, problem) = raw::call(raw::connect(&server), "POST /lease", "");
    assert!(status == 400 && text(&problem["detail"]).contains("https://"), "{problem}");
}

#[test]
fn wrong_files_stop_the_start() {
    for (launch, cause) in [
        (launch("authority", "server-key"), "must be the key of"),
        (launch("server-key", "server"), "BEGIN CERTIFICATE"),
        (launch("server", "server"), "PEM key"),
        (launch("missing", "server-key"), "missing.pem"),
        (Launch::demo().args(["--tls-key", &file("server-key")]), "give both"),
    ] {
        let said = launch.refusal();
        assert!(said.contains(cause), "{said}");
    }
}
