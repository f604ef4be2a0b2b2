//! The server beside etcd, Redis and bare axum, in one run and with one client.
//!
//! `cargo bench --bench service [-- NAME…]` needs `etcd` and `redis-server` on the PATH.

mod cluster;
mod crowd;
mod line;
mod load;
mod servers;

use std::env;
use std::time::Duration;

use anyhow::Result;
use uuid::Uuid;

use self::line::Line;
use self::load::{Work, quantile};
use self::servers::Server;

const DEVICES: usize = 128;
const CLIENTS: usize = 64;
const TURN: Duration = Duration::from_secs(2);
const TURNS: usize = 5;
const PLAIN: Work = Work::Lessor(None);
/// As our own clients do it.
const KEYED: Work = Work::Lessor(Some(Uuid::now_v7));

fn main() -> Result<()> {
    let mut names: Vec<String> = env::args().skip(1).collect();
    if let [flag, address] = &names[..]
        && flag == servers::BARE
    {
        return servers::serve_bare(address);
    }
    names.retain(|name| !name.starts_with('-'));
    let wanted = |name: &str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        if wanted("leases") {
            leases().await?;
        }
        if wanted("devices") {
            devices().await?;
        }
        if wanted("renewals") {
            crowd::renewals().await?;
        }
        if wanted("dashboards") {
            crowd::dashboards().await?;
        }
        if wanted("cluster") {
            cluster::cluster().await?;
        }
        if wanted("million") {
            million().await?;
        }
        Ok(())
    })
}

/// The median rate of each. They take turns, so that a slow spell of the machine hits all alike.
async fn race<const N: usize>(rivals: [(&Server, Work); N], clients: usize) -> Result<[f64; N]> {
    let mut rates = rivals.map(|_| Vec::new());
    for _ in 0..TURNS {
        for ((server, work), rates) in rivals.iter().zip(&mut rates) {
            rates.push(work.rate(server.address, clients, TURN).await?);
        }
    }
    Ok(rates.map(|rates| quantile(rates, 50)))
}

async fn leases() -> Result<()> {
    let (ours, etcd, redis) =
        (Server::lessor(DEVICES).await?, Server::etcd().await?, Server::redis().await?);
    for clients in [CLIENTS, 1] {
        let rivals = [(&ours, PLAIN), (&ours, KEYED), (&etcd, Work::Etcd), (&redis, Work::Redis)];
        let [plain, keyed, etcd, redis] = race(rivals, clients).await?;
        println!("Lease and release, {clients} at a time: etcd {etcd:.0}/s, Redis {redis:.0}/s");
        for (how, rate) in [("no key", plain), ("with a key", keyed)] {
            println!("  {how}: {rate:.0}/s, {:.1}× etcd, {:.2}× Redis", rate / etcd, rate / redis);
        }
    }
    Ok(())
}

async fn devices() -> Result<()> {
    let (ours, work) = (Server::lessor(8).await?, Work::Read("GET /devices"));
    let body = Line::open(ours.address).await?.http("GET /devices", "", "").await?.to_owned();
    let bare = Server::bare(&body).await?;
    let [ours, bare] = race([(&ours, work), (&bare, work)], CLIENTS).await?;
    let (bytes, ratio) = (body.len(), ours / bare);
    println!("GET /devices, {bytes} bytes: {ours:.0}/s, bare axum {bare:.0}/s, {ratio:.2}×");
    Ok(())
}

/// A server that has made a million leases, beside one that is new at each turn.
async fn million() -> Result<()> {
    let mut old = Server::lessor(DEVICES).await?;
    KEYED.repeat(old.address, CLIENTS, |rounds| rounds < 1_000_000 / CLIENTS).await?;
    println!("After a million leases with keys ({:.0} MiB on disk):", old.state_mib()?);
    let resident_mib = old.resident_mib()?;
    let mut turns = Vec::new();
    for _ in 0..TURNS {
        let mut new = Server::lessor(DEVICES).await?;
        let measure = async |server: &mut Server| {
            let rate = KEYED.rate(server.address, CLIENTS, TURN).await?;
            let mib = server.resident_mib()?;
            anyhow::Ok([rate, mib, server.restart().await?.as_secs_f64() * 1e3])
        };
        let [rate, _, start_ms] = measure(&mut old).await?;
        turns.push([measure(&mut new).await?, [rate, resident_mib, start_ms]]);
    }
    for (figure, name) in ["leases a second", "MiB resident", "ms to start"].iter().enumerate() {
        let [new, old] =
            [0, 1].map(|age| quantile(turns.iter().map(|turn| turn[age][figure]).collect(), 50));
        println!("  {name}: {old:.1}, at first {new:.1}, {:.2}×", old / new);
    }
    Ok(())
}
