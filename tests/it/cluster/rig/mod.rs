//! A cluster on loopback: etcd, and simulated machines named a, b, c and so on.

mod etcd;
mod relay;

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Index;

use serde_json::{Value, json};

pub use self::etcd::Etcd;
pub use self::relay::Relay;
use crate::support::{Api, Launch, Reply, Server, column, eventually, text, until};

pub struct Fleet {
    pub machines: Vec<Server>,
    pub etcd: Etcd,
}

/// An address that no other test has.
pub fn address() -> SocketAddr {
    let host = Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255));
    (host, 7460).into()
}

/// Two devices, so that two make a whole machine.
pub fn pair(model: &str, link: &str) -> Launch {
    let device = json!({"name": model, "memory_mib": 1000});
    Launch::simulating(json!({"devices": [device, device], "links": [["X", link], [link, "X"]]}))
}

pub fn plain() -> Launch {
    pair("H100", "NV4")
}

pub fn name(number: usize) -> String {
    char::from(b'a' + u8::try_from(number).unwrap()).into()
}

pub fn joining(launch: Launch, name: &str, etcd: &str) -> Launch {
    let listen = address().to_string();
    launch.listen(&listen).args(["--name", name, "--etcd", etcd, "--advertise", &listen])
}

/// A machine that the others reach only through a relay.
pub fn behind_relay(name: &str, etcd: &Etcd) -> (Server, Relay) {
    let listen = address();
    let relay = Relay::new(address(), listen);
    let args = ["--name", name, "--etcd", &etcd.url, "--advertise", &relay.address.to_string()];
    (plain().listen(&listen.to_string()).args(args).start(), relay)
}

impl Fleet {
    pub fn of(count: usize) -> Self {
        Self::new((0..count).map(|_| plain()))
    }

    pub fn new(launches: impl IntoIterator<Item = Launch>) -> Self {
        let etcd = Etcd::start();
        let join = |(number, launch)| joining(launch, &name(number), &etcd.url).start();
        let machines: Vec<_> = launches.into_iter().enumerate().map(join).collect();
        machines.iter().for_each(|machine| machine.await_reachable(machines.len()));
        Self { machines, etcd }
    }

    pub fn coordinator(&self) -> usize {
        self[0].coordinator()
    }

    pub fn await_all_free(&self) {
        self.machines.iter().for_each(|machine| machine.await_free());
    }
}

impl Index<usize> for Fleet {
    type Output = Server;

    fn index(&self, number: usize) -> &Server {
        &self.machines[number]
    }
}

/// A request that queues for whole machines.
pub fn whole(machines: usize) -> Value {
    json!({"machines": machines, "count": 2, "queue": true})
}

pub fn path(lease: &Value) -> String {
    format!("/cluster/leases/{}", text(&lease["id"]))
}

/// The members' names, run together.
pub fn members(lease: &Value) -> String {
    lease["members"].as_array().unwrap().iter().map(|member| text(&member["machine"])).collect()
}

impl Api {
    pub fn ask(&self, request: Value) -> Reply {
        self.post("/cluster/lease", request)
    }

    #[track_caller]
    pub fn take(&self, request: Value) -> Value {
        self.ask(request).expect(201)
    }

    pub fn renew_all(&self, lease: &Value) -> Reply {
        self.holding(lease).post(&format!("{}/renew", path(lease)), json!({}))
    }

    #[track_caller]
    pub fn release_all(&self, lease: &Value) -> Value {
        self.holding(lease).delete(&path(lease)).expect(200)
    }

    #[track_caller]
    pub fn await_state(&self, lease: &Value, state: &str) -> Value {
        eventually(&format!("the lease is {state}"), || {
            Some(self.get(&path(lease)).json).filter(|now| now["state"] == state)
        })
    }

    /// Until this machine sees so many, and a coordinator.
    #[track_caller]
    pub fn await_reachable(&self, count: usize) {
        until(&format!("{count} machines are reachable"), || {
            let reply = self.get("/cluster/machines").json;
            let all = || reply["machines"].as_array().into_iter().flatten();
            let reachable = || all().filter(|machine| machine["reachable"] == true);
            reachable().count() == count && reachable().any(|it| it["coordinator"] == true)
        });
    }

    pub fn coordinator(&self) -> usize {
        eventually("there is a coordinator", || {
            let marks = column(&self.read("/cluster/machines")["machines"], "coordinator");
            marks.as_array().unwrap().iter().position(|mark| mark == true)
        })
    }

    #[track_caller]
    pub fn await_free(&self) {
        until("nothing is held", || self.read("/leases")["leases"] == json!([]));
    }
}
