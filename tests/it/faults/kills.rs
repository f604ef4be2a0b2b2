//! Clients contend while the server is killed again and again.

use std::fs;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::history::{Tenure, Violation, violations};
use crate::support::{Api, Launch, PATIENCE, Reply, Server, text, until};

#[derive(Default)]
struct Crowd {
    grants: AtomicUsize,
    /// Calls that reached a server and got no answer.
    cut_off: AtomicUsize,
    going_home: AtomicBool,
}

impl Crowd {
    /// Repeats a call until the server answers it.
    fn call(&self, api: &Api, method: &str, path: &str, body: &Value) -> Reply {
        let began = Instant::now();
        loop {
            match api.try_call(method, path, body.to_string()) {
                Ok(reply) => return reply,
                Err(ureq::Error::Io(error))
                    if error.kind() == std::io::ErrorKind::ConnectionRefused => {}
                Err(_) => drop(self.cut_off.fetch_add(1, Relaxed)),
            }
            assert!(began.elapsed() < PATIENCE, "the server stays away");
            pause();
        }
    }

    fn client(&self, api: &Api) -> Vec<Tenure> {
        let mut history = Vec::new();
        while !self.going_home.load(Relaxed) {
            history.extend(self.tenure(api));
            pause();
        }
        history
    }

    fn tenure(&self, api: &Api) -> Option<Tenure> {
        let keyed = api.with("Idempotency-Key", &fastrand::u128(..).to_string());
        let request = json!({"count": fastrand::u8(1..=2), "wait_s": fastrand::u8(..=1) * 5});
        let asked = Instant::now();
        let reply = self.call(&keyed, "POST", "/lease", &request);
        let granted = Instant::now();
        if reply.status == 409 {
            return None;
        }
        let lease = reply.expect(201);
        self.grants.fetch_add(1, Relaxed);

        let (holder, path) = (api.holding(&lease), format!("/leases/{}", text(&lease["id"])));
        let renew = || self.call(&holder, "POST", &format!("{path}/renew"), &json!({})).status;
        pause();
        let repeat = self.call(&keyed, "POST", "/lease", &request).json["id"].clone();
        let renewal = renew();
        let held = granted..Instant::now();
        let release = self.call(&holder, "DELETE", &path, &json!({})).status;
        pause();
        let devices = lease["devices"].as_array().unwrap().iter();
        Some(Tenure {
            id: lease["id"].to_string(),
            fence: lease["fence"].as_u64().unwrap(),
            devices: devices.map(|device| device["uuid"].to_string()).collect(),
            asked,
            held,
            repeat: repeat.to_string(),
            while_held: vec![renewal, release],
            afterwards: renew(),
        })
    }
}

fn pause() {
    thread::sleep(Duration::from_millis(fastrand::u64(..40)));
}

/// Sends the clients home even if the test fails.
struct Closing<'a>(&'a Crowd);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.going_home.store(true, Relaxed);
    }
}

fn server() -> Server {
    Launch::simulating(json!({"devices": vec![json!({}); 10]})).start()
}

/// Kills the server after every few grants, and runs `while_down` before each start.
fn contend(
    server: &mut Server,
    clients: usize,
    kills: usize,
    while_down: impl Fn(&Server),
) -> (Vec<Tenure>, Crowd) {
    let (crowd, api) = (Crowd::default(), Api::clone(server));
    let history = thread::scope(|scope| {
        let closing = Closing(&crowd);
        let clients: Vec<_> = (0..clients).map(|_| scope.spawn(|| crowd.client(&api))).collect();
        for _ in 0..kills {
            let enough = crowd.grants.load(Relaxed) + fastrand::usize(2..10);
            until("some leases are granted", || crowd.grants.load(Relaxed) >= enough);
            server.kill();
            while_down(server);
            server.restart();
        }
        drop(closing);
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    (history, crowd)
}

#[test]
fn d1_fifty_clients_and_a_hundred_kills() {
    let mut server = server();
    let (history, crowd) = contend(&mut server, 50, 100, |_| {});
    let cut_off = crowd.cut_off.into_inner();
    println!("{} leases, and {cut_off} calls cut off", history.len());
    assert!(cut_off >= 100, "the kills must catch calls under way");
    assert_eq!(violations(&history), [].into());
    // Each fence reached a client, so no grant was made twice or left behind.
    assert_eq!(history.iter().map(|tenure| tenure.fence).max(), Some(history.len() as u64));
    assert_eq!(server.read("/leases")["leases"], json!([]));
}

#[test]
fn a_server_that_loses_its_log_is_caught() {
    let mut server = server();
    // A clean stop moves what a new server has written from the log to the file.
    server.stop();
    server.restart();
    let lose_the_log = |server: &Server| {
        fs::remove_file(server.launch.path("state/lessor.db-wal")).unwrap();
    };
    let (history, _) = contend(&mut server, 4, 5, lose_the_log);
    assert!(violations(&history).contains(&Violation::FenceDidNotRise));
}
