//! Careful clients, and what they can swear to.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Api, Reply, eventually, text};

pub struct Load {
    pub machines: Vec<Api>,
    /// Who is asked first for a cluster lease.
    pub asked: AtomicUsize,
    pub stop: AtomicBool,
    pub cluster_grants: AtomicUsize,
    pub tenures: Mutex<Vec<Tenure>>,
}

/// A time throughout which a lease surely had a device.
#[derive(Clone, Debug)]
pub struct Tenure {
    device: String,
    lease: String,
    from: Instant,
    to: Instant,
}

impl Load {
    pub fn new(machines: Vec<Api>) -> Self {
        let (asked, stop, cluster_grants, tenures) = Default::default();
        Self { machines, asked, stop, cluster_grants, tenures }
    }

    /// The TTL is an hour, so whatever the cluster loses track of is still there at the end.
    pub fn work(&self, is_local: bool) {
        while !self.stop.load(Relaxed) {
            let (machines, count) = (fastrand::usize(1..=3), fastrand::usize(2..=4));
            let (route, request, first) = match is_local {
                true => ("", json!({"count": 2}), fastrand::usize(..self.machines.len())),
                false => {
                    let request =
                        json!({"machines": machines, "count": count, "wait_s": fastrand::u8(..3)});
                    ("/cluster", request, self.asked.load(Relaxed))
                }
            };
            let insist = |header: (&str, &str), method, path: &str, body: &str| {
                let mut number = first;
                eventually(&format!("{method} {path} is answered"), || {
                    let machine = self.machines[number].with(header.0, header.1);
                    number = (number + usize::from(!is_local)) % self.machines.len();
                    let reply = machine.try_call(method, &format!("{route}{path}"), body).ok();
                    let reply = reply.filter(|reply: &Reply| reply.status != 503);
                    thread::sleep(Duration::from_millis(if reply.is_some() { 0 } else { 200 }));
                    reply
                })
            };
            let key = format!("{:x}", fastrand::u128(..));
            let reply = insist(("Idempotency-Key", &key), "POST", "/lease", &request.to_string());
            let from = Instant::now();
            thread::sleep(Duration::from_millis(fastrand::u64(50..300)));
            if reply.status == 409 {
                continue;
            }
            let lease = reply.expect(201);
            if !is_local && lease["state"] == "active" {
                assert_eq!(lease["members"].as_array().unwrap().len(), machines);
                self.cluster_grants.fetch_add(1, Relaxed);
            }
            let (path, to) = (format!("/leases/{}", text(&lease["id"])), Instant::now());
            let proof = ("Lease-Token", text(&lease["lease_token"]));
            self.note(&insist(proof, "GET", &path, "").expect(200), from, to);
            insist(proof, "DELETE", &path, "").expect(200);
        }
    }

    fn note(&self, lease: &Value, from: Instant, to: Instant) {
        let parts = lease["members"].as_array().map_or(std::slice::from_ref(lease), Vec::as_slice);
        let active = parts.iter().filter(|part| part["state"] == "active");
        for device in active.flat_map(|part| part["devices"].as_array().unwrap()) {
            let (device, lease) = (text(&device["uuid"]).into(), text(&lease["id"]).into());
            self.tenures.lock().unwrap().push(Tenure { device, lease, from, to });
        }
    }
}

pub fn clash(tenures: &[Tenure]) -> Option<(&Tenure, &Tenure)> {
    let mut pairs = tenures.iter().flat_map(|one| tenures.iter().map(move |other| (one, other)));
    pairs.find(|(one, other)| {
        one.from < other.to
            && other.from < one.to
            && one.device == other.device
            && one.lease != other.lease
    })
}

#[test]
fn a_device_in_two_leases_is_caught() {
    let began = Instant::now();
    let tenure = |lease: &str, from, to| {
        let [from, to] = [from, to].map(|seconds| began + Duration::from_secs(seconds));
        Tenure { device: "GPU-0".into(), lease: lease.into(), from, to }
    };
    assert!(clash(&[tenure("a", 0, 2), tenure("b", 3, 4)]).is_none());
    assert!(clash(&[tenure("a", 0, 2), tenure("b", 1, 4)]).is_some());
}
