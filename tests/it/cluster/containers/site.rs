//! etcd and four machines in containers, on a network that leads nowhere else.
//!
//! All that they say to each other passes through relays on the host, which can stop one kind of call.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::Command;

use super::super::rig::{Relay, name};
use crate::support::Api;

pub const MACHINES: usize = 4;
/// Numbered after the machines.
pub const ETCD: usize = MACHINES;

pub struct Site {
    /// Of the network and the image, and the start of each container's.
    name: String,
    subnet: [u8; 3],
    pub relays: Vec<Relay>,
}

#[track_caller]
fn shell(script: &str) {
    let output = Command::new("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

impl Site {
    pub fn start() -> Self {
        let mut site = Self {
            name: format!("lessor-test-{:08x}", fastrand::u32(..)),
            // Set aside for tests of networks.
            subnet: [198, 18, fastrand::u8(..)],
            relays: Vec::new(),
        };
        let (own, network) = (site.name.clone(), site.host(0));
        let lessor = env!("CARGO_BIN_EXE_lessor");
        shell(&format!(
            r#"set -- '{lessor}' "$(command -v etcd)"
            tar -ch "$@" $(ldd "$@" | grep -o '/.* (' | tr -d '(' | sort -u) | docker import - {own}
            docker network create --internal --subnet {network}/24 {own}"#
        ));
        let relay = |number| Relay::new((site.host(1), 0).into(), site.address(number));
        site.relays = (0..=ETCD).map(relay).collect();

        let (url, etcd) = (format!("http://{}", site.address(ETCD)), site.relays[ETCD].address);
        site.run(ETCD, &format!("etcd --listen-client-urls {url} --advertise-client-urls {url}"));
        for number in 0..MACHINES {
            let (name, advertised) = (name(number), site.relays[number].address);
            site.run(
                number,
                &format!(
                    "'{lessor}' serve --simulate demo --state-dir /state --listen 0.0.0.0:7460 \
                     --anonymous admin --name {name} --etcd {etcd} --advertise {advertised}"
                ),
            );
        }
        site
    }

    pub fn api(&self, number: usize) -> Api {
        Api::new(format!("http://{}", self.address(number)))
    }

    /// `kill` or `start`.
    pub fn docker(&self, verb: &str, number: usize) {
        shell(&format!("docker {verb} {}-{number}", self.name));
    }

    pub fn cut_off(&self, number: usize) {
        shell(&format!("docker network disconnect {0} {0}-{number}", self.name));
    }

    pub fn reconnect(&self, number: usize) {
        let host = self.address(number).ip();
        shell(&format!("docker network connect --ip {host} {0} {0}-{number}", self.name));
    }

    fn run(&self, number: usize, command: &str) {
        let (own, host) = (&self.name, self.address(number).ip());
        shell(&format!(
            "docker run -d --name {own}-{number} --network {own} --ip {host} {own} {command}"
        ));
    }

    fn address(&self, number: usize) -> SocketAddr {
        (self.host(10 + u8::try_from(number).unwrap()), 7460).into()
    }

    fn host(&self, last: u8) -> IpAddr {
        let [a, b, c] = self.subnet;
        Ipv4Addr::new(a, b, c, last).into()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.relays.clear();
        let (own, logs) = (&self.name, if std::thread::panicking() { "docker" } else { ":" });
        let script = format!(
            "for n in $(seq 0 {ETCD}); do {logs} logs --tail 30 {own}-$n; docker rm -f {own}-$n >/dev/null; done
             docker network rm {own} >/dev/null; docker rmi {own} >/dev/null"
        );
        Command::new("sh").args(["-c", &script]).status().ok();
    }
}
