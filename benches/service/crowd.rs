//! What a crowd of waiters, readers or dashboards costs everyone else.

use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::task::JoinSet;
use tokio::time::{interval, sleep};

use crate::line::Line;
use crate::load::{Work, lease, quantile};
use crate::servers::{Server, patiently};
use crate::{CLIENTS, DEVICES, PLAIN, TURN, TURNS};

const WAITERS: usize = 10_000;
/// Waiters that are sent together: fewer than the server takes before it says that it is overloaded.
const ARRIVALS: usize = 500;
const FLOOD: Duration = Duration::from_secs(8);
const DASHBOARDS: usize = 50;
/// What an open dashboard asks for, and every how many seconds.
const DASHBOARD: [(&str, u64); 9] = [
    ("GET /machine", 1),
    ("GET /devices", 1),
    ("GET /leases?state=active&limit=200", 1),
    ("GET /readyz", 5),
    ("GET /peers", 15),
    ("GET /leases?state=ended&order=newest&limit=300", 30),
    ("GET /usage", 60),
    ("GET /caller", 60),
    ("GET /readings", 300),
];

pub async fn renewals() -> Result<()> {
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let server = Server::lessor(DEVICES).await?;
    let address = server.address;
    let all = format!(r#"{{"count":{DEVICES}}}"#);
    let held = lease(&mut Line::open(address).await?, "", &all).await?;
    let idle_ms = quantile(renewal_times_ms(address, &held, TURN).await?, 50);
    println!("Renewal, idle: p50 {idle_ms:.2} ms");

    let mut waiters = Vec::new();
    while waiters.len() < WAITERS {
        for _ in 0..ARRIVALS {
            let waiter = waiters.push_mut(Line::open(address).await?);
            waiter.send("POST /lease", "", r#"{"wait_s":600}"#).await?;
        }
        let length = format!("\"queue_length\":{},", waiters.len());
        patiently(async || {
            let mut line = Line::open(address).await?;
            ensure!(
                line.http("GET /machine", "", "").await?.contains(&length),
                "some are not queued"
            );
            Ok(())
        })
        .await?;
    }
    for target in ["GET /devices", "GET /leases"] {
        // On a thread of their own, or the times would be those of this client.
        let readers = thread::spawn(move || flood(address, target));
        let times = renewal_times_ms(address, &held, FLOOD).await?;
        let reads = readers.join().expect("it returns its errors")?;
        let (p50, p99) = (quantile(times.clone(), 50), quantile(times, 99));
        println!(
            "  {WAITERS} waiting, {CLIENTS} readers of {target} ({reads:.0}/s): \
             p50 {p50:.2} ms, p99 {p99:.2} ms, {:.1}× the idle p50",
            p99 / idle_ms
        );
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn flood(address: SocketAddr, target: &'static str) -> Result<f64> {
    Work::Read(target).rate(address, CLIENTS, FLOOD).await
}

async fn renewal_times_ms(
    address: SocketAddr,
    (path, proof): &(String, String),
    time: Duration,
) -> Result<Vec<f64>> {
    let (mut line, target) = (Line::open(address).await?, format!("POST {path}/renew"));
    let (began, mut times) = (Instant::now(), Vec::new());
    while began.elapsed() < time {
        let sent = Instant::now();
        line.http(&target, proof, "").await?;
        times.push(sent.elapsed().as_secs_f64() * 1e3);
    }
    Ok(times)
}

pub async fn dashboards() -> Result<()> {
    let server = Server::lessor(DEVICES).await?;
    let (mut alone, mut watched) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        alone.push(PLAIN.rate(server.address, CLIENTS, TURN).await?);
        let pages = (0..DASHBOARDS).flat_map(|_| DASHBOARD);
        let mut polls: JoinSet<_> = pages.map(|request| poll(server.address, request)).collect();
        watched.push(PLAIN.rate(server.address, CLIENTS, TURN).await?);
        polls.try_join_next().transpose()?.transpose()?;
    }
    let (alone, watched) = (quantile(alone, 50), quantile(watched, 50));
    let ratio = watched / alone;
    println!(
        "Lease and release, {DASHBOARDS} dashboards open: {watched:.0}/s, none {alone:.0}/s, {ratio:.2}×"
    );
    Ok(())
}

/// Ends only on an error.
async fn poll(address: SocketAddr, (target, period_s): (&str, u64)) -> Result<()> {
    sleep(Duration::from_millis(fastrand::u64(..period_s * 1000))).await;
    let mut ticks = interval(Duration::from_secs(period_s));
    loop {
        ticks.tick().await;
        Line::open(address).await?.http(target, "", "").await?;
    }
}
