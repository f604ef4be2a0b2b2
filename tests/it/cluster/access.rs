//! Secrets, owners and TLS, between machines and to etcd.

use std::fs;
use std::net::IpAddr;
use std::process::Command;

use lessor::client::Client;
use lessor::wire::{ClusterLeaseRequest, LeaseState, RenewRequest};
use serde_json::json;
use tempfile::TempDir;

use super::rig::{Etcd, address, joining, path, plain};
use crate::access::enrol;
use crate::support::{Launch, eventually, text, until};

const SECRET: &str = "0123456789abcdef";

fn with_file(launch: Launch, flag: &str, content: &str) -> Launch {
    let file = launch.path(flag);
    fs::write(&file, content).unwrap();
    launch.args([flag.as_ref(), file.as_os_str()])
}

#[test]
#[ignore = "needs etcd"]
fn machines_share_a_secret_and_the_owner_carries_through() {
    let etcd = Etcd::start();
    let start = |name, secret: &str| {
        let launch = joining(plain(), name, &etcd.url).args(["--anonymous", "reader"]);
        let launch = launch.config("[owners.ann]\nmax_devices = 1");
        with_file(launch, "--cluster-secret-file", secret).start()
    };
    let (a, b) = (start("a", SECRET), start("b", &format!("\u{feff}{SECRET}\r\n")));
    a.await_reachable(2);
    b.await_reachable(2);

    a.ask(json!({})).problem(401, "unauthenticated");
    let ann = enrol(&a, "ann", "user");
    assert!(ann.ask(json!({"count": 2})).problem(429, "over_limit").contains("ann"));
    ann.ask(json!({"priority": 1})).problem(429, "over_limit");
    let lease = ann.take(json!({"machines": 2}));
    assert_eq!(b.reread(&lease)["owner"], "ann");
    assert!(ann.ask(json!({})).problem(409, "busy").contains("quota"));
    enrol(&b, "bob", "user").delete(&path(&lease)).problem(403, "forbidden");
    b.renew_all(&lease).expect(200);
    assert_eq!(enrol(&b, "ann", "user").delete(&path(&lease)).expect(200)["state"], "released");
    assert!(!etcd.ctl("get / --prefix").contains(text(&lease["lease_token"])));

    let call = json!({"to": "a", "call": "summary"});
    a.post("/cluster/peer/1", call.clone()).problem(401, "unauthenticated");
    a.with("Cluster-Secret", "wrong")
        .post("/cluster/peer/1", call.clone())
        .problem(403, "forbidden");
    a.with("Cluster-Secret", SECRET).post("/cluster/peer/1", call).expect(200);
    let _stranger = start("c", "fedcba9876543210");
    until("the list says why c is not reachable", || {
        let trouble = &a.read("/cluster/machines")["machines"][2]["trouble"];
        trouble.as_str().is_some_and(|trouble| trouble.contains("--cluster-secret-file"))
    });
}

#[test]
#[ignore = "needs etcd"]
fn prefixes_keep_clusters_apart_and_a_later_format_is_left_alone() {
    let etcd = Etcd::start();
    etcd.ctl(r#"put /one/machines/z {"format":2,"value":{"machine":"z","url":"","labels":{}}}"#);
    let start = |prefix| joining(plain(), "a", &etcd.url).args(["--etcd-prefix", prefix]).start();
    for machine in [start("/one"), start("/one-more/")] {
        machine.await_reachable(1);
        assert_eq!(machine.read("/cluster/machines")["machines"].as_array().unwrap().len(), 1);
        assert_eq!(machine.take(json!({}))["members"][0]["url"], machine.url);
    }
    assert_eq!(etcd.ctl("get /lessor --prefix"), "");
}

/// Makes `ca.pem`, and `cert.pem` with `key.pem` for these hosts. etcd's gateway refuses a client
/// certificate that has a common name.
fn certificates(hosts: &[IpAddr]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let names: Vec<_> = hosts.iter().map(|host| format!("IP:{host}")).collect();
    let leaf = format!(
        "-keyout key.pem -out cert.pem -subj /O=test -CA ca.pem -CAkey ca-key.pem \
         -addext basicConstraints=CA:FALSE -addext subjectAltName={}",
        names.join(",")
    );
    for args in ["-keyout ca-key.pem -out ca.pem -subj /CN=authority", &leaf] {
        let line = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {args}");
        let made = Command::new("openssl").args(line.split(' ')).current_dir(&folder).output();
        assert!(made.as_ref().unwrap().status.success(), "{made:?}");
    }
    folder
}

#[test]
#[ignore = "needs etcd"]
fn tls_and_a_password_reach_etcd_and_the_other_machines() {
    let (host, listens) = (address().ip(), [address(), address()]);
    let folder = certificates(&[host, listens[0].ip(), listens[1].ip()]);
    let [ca, cert, key] =
        ["ca", "cert", "key"].map(|name| format!("{}/{name}.pem", folder.path().display()));
    let server_args =
        ["--cert-file", &cert, "--key-file", &key, "--trusted-ca-file", &ca, "--client-cert-auth"];
    let mut etcd = Etcd::start_with(
        "https",
        host,
        &server_args,
        &["--cacert", &ca, "--cert", &cert, "--key", &key],
    );
    for line in ["user add root:right", "user grant-role root root", "auth enable"] {
        etcd.ctl(line);
    }
    let connected = |launch: Launch, password| {
        let launch = launch.args(["--etcd-ca-cert", &ca, "--etcd-cert", &cert, "--etcd-key", &key]);
        with_file(launch.args(["--etcd-user", "root"]), "--etcd-password-file", password)
    };
    let refused = connected(joining(plain(), "c", &etcd.url), "wrong").start();
    until("the cause is given", || refused.get("/cluster/machines").text.contains("password"));
    drop(refused);

    let machines = listens.map(|listen| {
        let (name, url) = (listen.ip().to_string(), format!("https://{listen}"));
        let launch =
            plain().listen(&listen.to_string()).args(["--name", &name, "--advertise", &url]);
        let launch =
            launch.args(["--tls-cert", &cert, "--tls-key", &key, "--cluster-ca-cert", &ca]);
        connected(launch.args(["--etcd", &etcd.url]), "right\n").start()
    });
    let client = Client::builder().address(&machines[0].url).ca_cert(&ca).build().unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut request = ClusterLeaseRequest::default();
    request.spread.machines = Some(2);
    for _ in 0..2 {
        let lease = eventually("both machines are leased", || {
            runtime.block_on(client.request_cluster_lease(&request)).ok()
        });
        let (id, token) = (&lease.id, lease.lease_token.as_deref());
        runtime.block_on(async {
            client.renew_cluster_lease(id, token, &RenewRequest::default()).await.unwrap();
            assert_eq!(
                client.release_cluster_lease(id, token).await.unwrap().state,
                LeaseState::Released
            );
        });
        // It forgets the tokens that it has given out.
        etcd.restart();
    }
}
